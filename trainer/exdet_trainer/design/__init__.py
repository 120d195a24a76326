"""What follows from the labelled boxes: shapes, sizes and the augmentations that are safe."""
