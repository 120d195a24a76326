"""Learn a detector from labelled photos."""
