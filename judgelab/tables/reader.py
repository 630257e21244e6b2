"""The one way in for tables, whatever their container."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables import exports, traces
from judgelab.tables import files as limits
from judgelab.tables.batches import Spool, in_batches, in_lists
from judgelab.tables.files import must_exist
from judgelab.tables.grids import read_delimited, read_workbook
from judgelab.tables.objects import json_values, objects_table, python_values, series
from judgelab.tables.parquet import scan_table
from judgelab.tables.table import Table, named_columns, stacked, within_limits


class PandasFrame(Protocol):
    def reset_index(self, *, drop: bool) -> Any: ...

    @property
    def index(self) -> Any: ...


Source = Path | str | pl.DataFrame | PandasFrame | Sequence[Mapping[str, Any]] | Table


def read_table(source: Source) -> pl.DataFrame:
    """A table with lower-case column names, ids as text and numbers as numbers."""
    return pl.DataFrame(open_table(source).typed())


def open_table(source: Source) -> Table:
    """The table, for a caller that parses its cells and wants errors to name the file's own rows."""
    with _collector_paused():
        return stacked(list(_batches(source)))


def open_batches(source: Source) -> Iterator[Table]:
    """The table a batch at a time. Each has every column, also one that JSON Lines first names in its last line."""
    spool, emptied = Spool(), []
    with _collector_paused():
        for batch in _batches(source):
            spool.add(batch.frame)
            emptied.append(replace(batch, frame=batch.frame.clear()))
    names = dict.fromkeys(name for batch in emptied for name in batch.frame.columns)
    for batch, frame in zip(emptied, spool, strict=True):
        yield replace(batch, frame=pl.DataFrame(list(map(replace(batch, frame=frame).optional, names))))


def _batches(source: Source) -> Iterator[Table]:
    """At least one."""
    if isinstance(source, Table):
        yield source
        return
    if isinstance(source, Path | str):
        read = _read_file(Path(source))
    elif isinstance(source, Sequence):
        read = _read_objects("The table", python_values("The table", source), "item")
    else:
        read = _read_frame(source)
    rows = 0
    for batch in read:
        if not rows and traces.are_spans([dict.fromkeys(batch.frame.columns)]):
            spans = stacked([batch, *read]).frame.to_dicts()  # the spans of one trace can lie anywhere
            yield within_limits(_unpacked(batch.source, spans, "OpenInference", traces.trace_records))
        else:
            yield within_limits(batch, rows)
        rows += batch.frame.height


def _read_frame(frame: pl.DataFrame | PandasFrame) -> Iterator[Table]:
    columns = frame.get_columns() if isinstance(frame, pl.DataFrame) else _from_pandas(frame)
    yield _frame_table("The table", columns, first_row=0)


def _read_file(path: Path) -> Iterator[Table]:
    must_exist(path)
    reader = READERS.get(path.suffix.lower())
    if reader is None or path.is_dir():
        raise InputError(f"{path} is not a table. A table's name ends in one of: {', '.join(READERS)}.")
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


def _read_parquet(path: Path) -> Iterator[Table]:
    first_row = 1
    for frame in _parquet_frames(path):
        within_limits(Table(frame, str(path), range(first_row, first_row + len(frame))))  # before a huge cell is copied
        yield _frame_table(str(path), frame.get_columns(), first_row)
        first_row += len(frame)


def _parquet_frames(path: Path) -> Iterator[pl.DataFrame]:
    try:
        # Each read decodes from the start of a row group, and pandas puts a million rows in one. So reads are few.
        for frame in in_batches(scan_table(path), times=5):
            yield from in_batches(frame.lazy())
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None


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
        raise InputError(
            f"Expected a path, a list of dicts, or a Polars or pandas DataFrame, not a {type(frame).__name__}."
        )
    columns = []
    for name, column in frame.reset_index(drop=not any(frame.index.names)).items():
        if column.dtype == object:
            values = [item.tolist() if hasattr(item, "tolist") else item for item in column.where(column.notna(), None)]
            columns.append(series(str(name), values))
        else:
            columns.append(pl.Series(pl.from_pandas(column)).alias(str(name)))
    return columns


def _read_json(path: Path) -> Iterator[Table]:
    return _read_objects(str(path), json_values(path), "line")


def _read_objects(source: str, found: Iterator[tuple[Any, int]], unit: str) -> Iterator[Table]:
    first = list(islice(found, traces.SPANS_SAMPLED))
    values = [value for value, _ in first]
    rows = exports.unwrapped(values[0]) if len(values) == 1 else None
    for items in (values, rows or []):
        if export := _export(items):
            yield _unpacked(source, [*items, *(value for value, _ in found)], *export)
            return
    if rows is not None:
        yield objects_table(source, rows)
        return
    for batch in in_lists(chain(first, found)):
        yield objects_table(source, [value for value, _ in batch], [line for _, line in batch], unit)


def _export(items: list[Any]) -> tuple[str, exports.Unpack] | None:
    if export := exports.recognise(items):
        return export
    is_spans = not limits.too_deep(items[: traces.SPANS_SAMPLED]) and traces.are_spans(items)
    return ("OpenInference", traces.trace_records) if is_spans else None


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


READERS: dict[str, Callable[[Path], Iterator[Table]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".json": _read_json,
    ".jsonl": _read_json,
    ".ndjson": _read_json,
    ".parquet": _read_parquet,
    ".xlsx": read_workbook,
}
