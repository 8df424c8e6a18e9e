"""A run's net and results, in files that other programs read. `formats.py` lists them."""
