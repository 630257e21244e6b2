"""The one reader of tables: from a file of any registered format, a data frame, or a list of dicts."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables.batches import Spool
from judgelab.tables.objects import export_format, export_table, frame_table, object_batches, python_values, series
from judgelab.tables.registry import TableFormat, by_suffix
from judgelab.tables.table import Table, stacked, within_limits

_IN_MEMORY = "The table"


class PandasFrame(Protocol):
    def reset_index(self, *, drop: bool) -> Any: ...


Source = Path | str | pl.DataFrame | PandasFrame | Sequence[Mapping[str, Any]] | Table


def open_table(source: Source) -> Table:
    """The table, for a caller that parses its cells and wants errors to name the file's own rows."""
    with _garbage_collector_paused():
        return stacked(list(_batches(source)))


def open_batches(source: Source) -> Iterator[Table]:
    """The table a batch at a time. Each has every column, even one that JSON Lines first names in its last line."""
    spool, emptied = Spool(), []
    with _garbage_collector_paused():
        for batch in _batches(source):
            spool.add(batch.frame)
            emptied.append(replace(batch, frame=batch.frame.clear()))
    names = dict.fromkeys(name for batch in emptied for name in batch.frame.columns)
    for batch, frame in zip(emptied, spool, strict=True):
        yield replace(batch, frame=pl.DataFrame(list(map(replace(batch, frame=frame).optional, names))))


def _batches(source: Source) -> Iterator[Table]:
    if isinstance(source, Table):
        yield source
        return
    batches, earlier_rows = _read(source), 0
    for batch in batches:
        if not earlier_rows and (export := export_format([dict.fromkeys(batch.frame.columns)])):
            items = stacked([batch, *batches]).frame.to_dicts()  # the parts of one record can lie anywhere
            batch = export_table(batch.source, export, items)
        yield within_limits(batch, earlier_rows)
        earlier_rows += batch.frame.height


def _read(source: Any) -> Iterator[Table]:
    if isinstance(source, Path | str):
        yield from _read_file(Path(source))
    elif isinstance(source, Sequence):
        yield from object_batches(_IN_MEMORY, python_values(_IN_MEMORY, source), "item")
    elif isinstance(source, pl.DataFrame):
        yield frame_table(_IN_MEMORY, source.get_columns())
    elif hasattr(source, "reset_index") and hasattr(source, "columns"):
        columns = source.reset_index(drop=not any(source.index.names)).items()
        yield frame_table(_IN_MEMORY, [_from_pandas(str(name), column) for name, column in columns])
    else:
        raise InputError(f"Expected a path, a list of dicts or a Polars or pandas frame, not {type(source).__name__}.")


def _read_file(path: Path) -> Iterator[Table]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    known = by_suffix(TableFormat)
    suffixes = [suffix for suffix in known if path.name.lower().endswith(suffix)]
    if not suffixes or path.is_dir():
        raise InputError(f"{path} is not a table. A table's name ends in one of: {', '.join(known)}.")
    return known[max(suffixes, key=len)].read(path)


def _from_pandas(name: str, column: Any) -> pl.Series:
    if column.dtype != object:
        return pl.Series(pl.from_pandas(column)).alias(name)
    values = column.where(column.notna(), None)
    return series(name, [value.tolist() if hasattr(value, "tolist") else value for value in values])


@contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    """Parsing makes millions of lists and no cycles, and searching them for cycles would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
