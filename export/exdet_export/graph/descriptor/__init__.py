"""From boxes in the pyramid to their descriptors."""
