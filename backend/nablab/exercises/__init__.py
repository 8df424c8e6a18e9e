"""Exercises: a student fills in a skeleton, and it is compared with the engine."""
