"""Training on Dask workers. Only `commands` and `errors` load without the `cluster` extra."""
