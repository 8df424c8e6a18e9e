"""Ways of mistreating a real server. Each module is a script, and the tests run it at a small size.

A broken promise is an AssertionError. docs/reliability.md has the figures.
"""
