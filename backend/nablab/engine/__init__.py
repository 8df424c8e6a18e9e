"""The engine: NumPy arrays in and out. Start reading at `graph.py`, then `ops/`."""
