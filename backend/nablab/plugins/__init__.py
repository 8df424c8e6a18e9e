"""A user's own activations, layers, losses and optimizers, written in plain NumPy."""
