"""The detector's arithmetic, in numba. Only the compiler imports this package; callers use its machine code.

Kernels allocate nothing, touch no Python object and use integers, so every device gives the same boxes.
"""
