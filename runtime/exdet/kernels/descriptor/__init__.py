"""From a box in the pyramid to its descriptor."""
