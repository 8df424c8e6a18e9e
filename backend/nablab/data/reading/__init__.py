"""Tables as people save them: from a file's bytes to cells, and from cells to values."""
