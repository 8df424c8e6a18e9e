"""The operations, one family to a file, each with its backward pass under its forward pass.

Arrays hold the batch on their last axis, as in the course: (features, N) or (H, W, C, N).
"""
