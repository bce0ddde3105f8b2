"""The boards that trainers play: in NumPy for SB3 and the CPU, and in tensors for a GPU."""
