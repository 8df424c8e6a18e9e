"""A whole class on one server: `python -m benchmarks.classroom`."""
