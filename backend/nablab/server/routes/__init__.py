"""One thin router for each topic."""
