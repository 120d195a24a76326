"""The stump cascade, a proposer. The other kernels call only its `plan`, `steps` and `validate`."""
