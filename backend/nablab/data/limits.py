"""How large a user's own data may be."""

from nablab.data.errors import Unreadable

MAX_BYTES = 100 << 20
MAX_UNPACKED_BYTES = 500 << 20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000
MAX_CHARACTERS = 10_000_000
MAX_IMAGES = 20_000
MAX_PIXELS = 64_000_000  # in one image
MAX_TOTAL_PIXELS = 2_000_000_000
MAX_CLASSES = 1_000
MAX_POINTS = 5_000
MAX_INPUT_NUMBERS = 100_000_000  # rows × inputs, once categories are spread out


def require_within(count: int, limit: int, what: str, holder: str = "The file") -> None:
    if count > limit:
        raise Unreadable(f"{holder} is over the limit of {limit:,} {what}. Use a smaller one.")


def require_table_size(rows: int, columns: int) -> None:
    require_within(columns, MAX_COLUMNS, "columns")
    require_within(rows, MAX_ROWS, "rows")
    require_within(rows * columns, MAX_CELLS, "cells")
