"""Benchmarks. `python -m benchmarks` times training beside PyTorch and JAX."""
