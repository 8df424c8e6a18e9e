"""A web playground for training neural networks."""
