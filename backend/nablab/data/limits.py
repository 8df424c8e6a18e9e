"""How large a user's own data may be."""

from nablab.data.errors import Unreadable

MAX_BYTES = 100 << 20
MAX_TABLE_BYTES = 200 << 20  # of one that came zipped
MAX_UNPACKED_BYTES = 500 << 20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000
MAX_CHARACTERS = 10_000_000
MAX_IMAGES = 100_000
MAX_PIXELS = 64_000_000  # in one image
MAX_TOTAL_PIXELS = 16_000_000_000
MAX_KEPT_PIXELS = 20_000 * 64 * 64
MAX_CLASSES = 1_000
MAX_POINTS = 5_000
MAX_INPUT_NUMBERS = 100_000_000  # rows × inputs, once categories are spread out


def require_within(count: int, limit: int, what: str, holder: str = "The file") -> None:
    if count > limit:
        raise Unreadable(f"{holder} has {count:,} {what}, over the limit of {limit:,} {what}.")


def require_total(count: int, things: str, total: int, limit: int, what: str) -> None:
    """Of `count` things that have `total` in all."""
    if total > limit:
        raise Unreadable(
            f"These {things} are over the limit of {limit:,} {what} in all. "
            f"{count * limit // total:,} such {things} would fit."
        )


def require_table_size(rows: int, columns: int) -> None:
    """There may be more rows, which haven't been read."""
    require_within(columns, MAX_COLUMNS, "columns")
    if rows > MAX_ROWS:
        raise Unreadable(f"The table is over the limit of {MAX_ROWS:,} rows. Keep that many.")
    require_total(rows, "rows", rows * columns, MAX_CELLS, "cells")
