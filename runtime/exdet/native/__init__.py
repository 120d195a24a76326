"""From kernels to machine code, and from machine code to Python calls."""
