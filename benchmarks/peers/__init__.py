"""The same nets in PyTorch and JAX, each as a bare loop at its best settings."""
