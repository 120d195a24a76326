"""Integer convolution layers, which the descriptor and the learned channels share."""
