"""The steps of training, in order."""
