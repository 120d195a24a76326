"""The learned channels, a proposer. The other kernels call only its `plan`, `steps` and `validate`."""
