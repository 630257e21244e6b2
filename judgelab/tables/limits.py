"""The most that a reader accepts. Each limit lies well above what real files hold."""

from itertools import chain
from typing import Any

import polars as pl

MAX_CELL = 20_000_000  # bytes: several times the longest prompt that a model takes
MAX_DEPTH = 100
MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384  # as in Excel
MAX_WORKBOOK = 500_000_000  # bytes, unpacked

LONG_CELL = f"a cell is longer than the limit of {MAX_CELL // 10**6} MB"
DEEP_NESTING = f"values are nested more than {MAX_DEPTH} deep, which is the limit"
MANY_ROWS = f"there are more than {MAX_ROWS:,} rows, which is the limit; split the file"
MANY_COLUMNS = f"there are more than {MAX_COLUMNS:,} columns, which is the limit"
LARGE_WORKBOOK = f"it unpacks to more than the limit of {MAX_WORKBOOK // 10**6} MB; save it as CSV or Parquet"

_CONTAINERS = {list, tuple, dict}


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if _CONTAINERS.isdisjoint(map(type, level)):
            return False
        inner = (item.values() if type(item) is dict else item for item in level if type(item) in _CONTAINERS)
        level = list(chain.from_iterable(inner))
    return True


def too_long(column: pl.Series) -> pl.Series:
    """Which cells are past the limit."""
    if column.dtype == pl.String:
        return column.str.len_bytes() > MAX_CELL
    if column.dtype == pl.List(pl.String):
        return column.list.eval(pl.element().str.len_bytes()).list.sum() > MAX_CELL
    return pl.Series(dtype=pl.Boolean)
