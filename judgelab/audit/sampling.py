"""Choose the rows that people should label."""

from collections.abc import Sequence

import polars as pl

from judgelab.audit.plan import Plan
from judgelab.tables.reader import Source, open_table
from judgelab.tables.table import Table, column_name
from judgelab.tables.verdicts import column_names


def sample(
    source: Source,
    *,
    judge: str,
    n: int | None = None,
    by: str | Sequence[str] | None = None,
    human: str | None = None,
    width: float | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """The table, with `chosen` true on n more rows to label, and the design that `estimate` reads.

    Without `n`, as many are chosen as an interval of `width` needs in every group. A table that has a design gets a
    further round, which is allotted by the labels in `human`.
    """
    table = open_table(source)
    plan = Plan.of(table, judge, human, column_names(by), seed)
    return _as_given(source, table).with_columns(plan.choose(n, width).columns())


def _as_given(source: Source, table: Table) -> pl.DataFrame:
    """A frame keeps its own headers."""
    if isinstance(source, pl.DataFrame):
        return source
    headers = {column_name(str(header)): str(header) for header in getattr(source, "columns", [])}
    return table.frame.rename(headers, strict=False)
