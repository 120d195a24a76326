"""A network's forward and backward passes, in real numbers."""
