"""Pictures of a model or a data set. Each is a pure function, bounded in time, memory and size."""
