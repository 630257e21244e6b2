"""The one way in for tables, whatever their container."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from judgelab.errors import InputError
from judgelab.tables import exports, limits, traces
from judgelab.tables.files import must_exist
from judgelab.tables.grids import read_delimited, read_workbook
from judgelab.tables.objects import objects_table, read_json, series
from judgelab.tables.table import Table, named_columns, within_limits


class PandasFrame(Protocol):
    def reset_index(self, *, drop: bool) -> Any: ...

    @property
    def index(self) -> Any: ...


Source = Path | str | pl.DataFrame | PandasFrame


def read_table(source: Source) -> pl.DataFrame:
    """A table with lower-case column names, ids as text and numbers as numbers."""
    return pl.DataFrame(open_table(source).typed())


def open_table(source: Source) -> Table:
    """The table, for a caller that parses its cells and wants errors to name the file's own rows."""
    if isinstance(source, Path | str):
        table = _read_file(Path(source))
    else:
        columns = source.get_columns() if isinstance(source, pl.DataFrame) else _from_pandas(source)
        table = _frame_table("The table", columns, first_row=0)
    if traces.are_spans([dict.fromkeys(table.frame.columns)]):
        table = _unpacked(table.source, table.frame.to_dicts(), "OpenInference", traces.trace_records)
    return within_limits(table)


def _read_file(path: Path) -> Table:
    must_exist(path)
    reader = READERS.get(path.suffix.lower())
    if reader is None or path.is_dir():
        raise InputError(f"{path} is not a table. A table's name ends in one of: {', '.join(READERS)}.")
    with _collector_paused():
        return reader(path)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes millions of lists and no cycles, and searching them for cycles would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _read_parquet(path: Path) -> Table:
    try:
        frame = pl.read_parquet(path, n_rows=limits.MAX_ROWS + 1, glob=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
    within_limits(Table(frame, str(path), range(1, frame.height + 1)))  # before a huge cell is copied
    return _frame_table(str(path), frame.get_columns(), first_row=1)


def _frame_table(source: str, columns: list[pl.Series], first_row: int) -> Table:
    flat = [field for column in columns for field in _fields(column)]
    frame = named_columns(source, [column.name for column in flat], flat)
    return Table(frame, source, range(first_row, first_row + frame.height))


def _fields(column: pl.Series) -> Iterator[pl.Series]:
    """A struct's fields become columns such as metadata.topic, as in JSON."""
    if column.dtype == pl.Struct:
        for field in column.struct.unnest():
            yield from _fields(field.alias(f"{column.name}.{field.name}"))
    else:
        yield series(column.name, column.to_list()) if column.dtype == pl.Object else column


def _from_pandas(frame: PandasFrame) -> list[pl.Series]:
    if not hasattr(frame, "reset_index"):
        raise InputError(f"Expected a path, or a Polars or pandas DataFrame, not a {type(frame).__name__}.")
    columns = []
    for name, column in frame.reset_index(drop=not any(frame.index.names)).items():
        if column.dtype == object:
            values = [item.tolist() if hasattr(item, "tolist") else item for item in column.where(column.notna(), None)]
            columns.append(series(str(name), values))
        else:
            columns.append(pl.Series(pl.from_pandas(column)).alias(str(name)))
    return columns


def _read_objects(path: Path) -> Table:
    values, lines = read_json(path)
    rows = exports.unwrapped(values[0]) if len(values) == 1 else None
    for items in (values, rows or []):
        if export := exports.recognise(items):
            return _unpacked(str(path), items, *export)
        if not limits.too_deep(items[:50]) and traces.are_spans(items):
            return _unpacked(str(path), items, "OpenInference", traces.trace_records)
    return objects_table(str(path), values, lines, "line") if rows is None else objects_table(str(path), rows)


def _unpacked(source: str, items: list[Any], tool: str, unpack: exports.Unpack) -> Table:
    if limits.too_deep(items):
        raise InputError(f"{source}: {limits.DEEP_NESTING}.")
    rows = []
    try:
        for row in unpack(items):
            rows.append(row)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a value has an unexpected form"
        raise InputError(f"{source}, record {len(rows) + 1}: this looks like a file of {tool}, but {cause}.") from None
    return objects_table(source, rows, unit="record")


READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".json": _read_objects,
    ".jsonl": _read_objects,
    ".ndjson": _read_objects,
    ".parquet": _read_parquet,
    ".xlsx": read_workbook,
}
