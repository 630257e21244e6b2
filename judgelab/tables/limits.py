"""The most that a reader accepts. Each limit lies well above what real files hold."""

import polars as pl

MAX_CELL = 20_000_000  # characters: several times the longest prompt that a model takes
MAX_DEPTH = 100
MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384  # as in Excel

LONG_CELL = f"a cell is longer than the limit of {MAX_CELL:,} characters"
DEEP_NESTING = f"values are nested more than {MAX_DEPTH} deep, which is the limit"
MANY_ROWS = f"there are more than {MAX_ROWS:,} rows, which is the limit; split the file"
MANY_COLUMNS = f"there are more than {MAX_COLUMNS:,} columns, which is the limit"


def too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, list | tuple | dict)]
        if not containers:
            return False
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return True


def too_long(column: pl.Series) -> pl.Series:
    """Which cells are past the limit."""
    if column.dtype == pl.String:
        return column.str.len_chars() > MAX_CELL
    if column.dtype == pl.List(pl.String):
        return column.list.eval(pl.element().str.len_chars()).list.sum() > MAX_CELL
    return pl.Series(dtype=pl.Boolean)
