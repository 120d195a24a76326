"""Train convolutional networks by gradient descent: the descriptor and the learned channels share this."""
