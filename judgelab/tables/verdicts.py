"""The columns that a user names on a table of verdicts, which `reader.open_table` has opened."""

from collections.abc import Sequence

import polars as pl

from judgelab.tables import cells
from judgelab.tables.table import Table

ALL = "all"
BLANK = "(blank)"
_NAMES = ("system", "model", "variant", "annotator", "rater", "labeller", "labeler")  # in an id, case may matter


def verdicts(table: Table, name: str) -> pl.Series:
    """Float64, from numbers or from true/false, yes/no or pass/fail as 1 and 0. A blank is null."""
    column = table.column(name)
    values = cells.numbers(column, table.decimal_comma)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        unread = values.is_infinite()
    else:
        values = values.fill_null(cells.labels(column).cast(pl.Float64))
        unread = cells.unread(column, values) | values.is_infinite()
    table.refuse_cells(column, unread, "is not a verdict. Write a number, true/false, yes/no or pass/fail")
    return values


def groups(table: Table, *names: str) -> pl.Series:
    """Each row's group, as text: its cells in these columns, or "all" when none is named."""
    if not names:
        return pl.repeat(ALL, table.frame.height, eager=True).alias("group")
    parts = [cells.stripped(table.column(name)).fill_null(BLANK) for name in names]
    parts = [cells.one_spelling(part) if part.name in _NAMES else part for part in parts]
    return pl.select(group=pl.concat_str(map(pl.lit, parts), separator=" / ")).to_series()


def column_names(by: str | Sequence[str] | None) -> list[str]:
    return [by] if isinstance(by, str) else list(by or [])
