"""Run a proposer on augmented images, and gather its proposals as labelled samples."""
