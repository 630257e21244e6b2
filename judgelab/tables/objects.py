"""Tables from JSON values, Python values and data frames. Nested fields become columns such as metadata.topic."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from types import NoneType
from typing import Any

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables import cells
from judgelab.tables import files as limits
from judgelab.tables.batches import in_lists
from judgelab.tables.lists import list_series
from judgelab.tables.registry import ExportFormat, formats
from judgelab.tables.table import Table, column_name, named_columns

Object = dict[str, Any]
Numbered = tuple[int, Any]  # a value, after the number of its line or item

SAMPLE_ITEMS = 50
MOST_FLATTENED_KEYS = 100  # an object with more is a look-up table, not a set of fields
WRAPPERS = ("data", "records", "rows", "items", "results", "examples", "samples", "questions", "goldens", "spans")


def dig(value: Any, *keys: str) -> Any:
    """value[a][b]..., or None if a key is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def python_values(source: str, items: Iterable[Any]) -> Iterator[Numbered]:
    """Each item as it would come back from a JSON Lines file."""
    for number, item in enumerate(items, start=1):
        try:
            yield number, json.loads(json.dumps(item, default=cells.plain_value, check_circular=False))
        except (RecursionError, TypeError, ValueError) as error:
            cause = limits.DEEP_NESTING if isinstance(error, RecursionError) else error
            raise InputError(f"{source}, item {number}: {cause}.") from None


def object_batches(source: str, values: Iterator[Numbered], unit: str) -> Iterator[Table]:
    """JSON values as a table. They are a tool's export, or one document that holds the rows, or else the rows."""
    sample = list(islice(values, SAMPLE_ITEMS))
    if not sample:
        raise InputError(f"{source} is empty.")
    items = [item for _, item in sample]
    rows = _rows_within(items[0]) if len(items) == 1 else None
    if export := export_format(items):
        yield export_table(source, export, items + [item for _, item in values])
    elif rows and (export := export_format(rows)):
        yield export_table(source, export, rows)
    elif rows is not None:
        yield objects_table(source, list(enumerate(rows, start=1)), "item")
    else:
        yield from (objects_table(source, batch, unit) for batch in in_lists(chain(sample, values)))


def _rows_within(document: Any) -> list[Any] | None:
    """The rows of a JSON document: a list, an object around a list, or an object of columns as pandas writes it."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if not document.keys().isdisjoint(("messages", "trace", "trajectory")):
        return None  # one run of an agent
    columns = list(document.values())
    for key, rows in document.items():
        if (key in WRAPPERS or len(columns) == 1) and isinstance(rows, list) and all(isinstance(r, dict) for r in rows):
            return rows
    if all(isinstance(column, dict) and all(map(str.isdigit, column)) for column in columns):
        columns = [list(column.values()) for column in columns]
    if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def export_format(items: list[Any]) -> ExportFormat | None:
    return next((export for export in formats(ExportFormat) if export.recognises(items[:SAMPLE_ITEMS])), None)


def export_table(source: str, export: ExportFormat, items: list[Any]) -> Table:
    if limits.too_deep(items):
        raise InputError(f"{source}: {limits.DEEP_NESTING}.")
    return extracted_table(source, export.tool, export.rows(items), "record")


def extracted_table(source: str, tool: str, rows: Iterator[Object], unit: str) -> Table:
    """The rows that a format's generator extracts. It may assume the tool's shape: if it fails, the row is named."""
    numbered: list[Numbered] = []
    try:
        for row in rows:
            numbered.append((len(numbered) + 1, row))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a value has an unexpected form"
        place = f"{source}, {unit} {len(numbered) + 1}"
        raise InputError(f"{place}: this looks like a file of {tool}, but {cause}.") from None
    return objects_table(source, numbered, unit)


def objects_table(source: str, numbered: Sequence[Numbered], unit: str) -> Table:
    """One row for each object."""
    table = Table(pl.DataFrame(), source, [number for number, _ in numbered], unit)
    objects = [item for _, item in numbered]
    for index, item in enumerate(objects):
        if not isinstance(item, dict):
            raise table.error(index, 'expected an object such as {"question": "..."}')
    columns: dict[str, list[Any]] = {}
    _gather(table, objects, "", columns)
    return replace(table, frame=pl.DataFrame([series(name, values) for name, values in columns.items()]))


def _gather(table: Table, objects: Sequence[Object], prefix: str, columns: dict[str, list[Any]]) -> None:
    keys = dict.fromkeys(chain.from_iterable(objects))
    if len(keys) + len(columns) > limits.MAX_COLUMNS:
        raise InputError(f"{table.source}: {limits.MANY_COLUMNS}.")
    for key in keys:
        name, values = prefix + column_name(cells.whole_characters(key)), [item.get(key) for item in objects]
        kinds = _types(values)
        if not prefix and kinds & {list, dict} and limits.too_deep(values):
            index = next(index for index, value in enumerate(values) if limits.too_deep([value]))
            raise table.error(index, limits.DEEP_NESTING)
        if kinds == {dict} and len(set(chain.from_iterable(filter(None, values)))) <= MOST_FLATTENED_KEYS:
            _gather(table, [value or {} for value in values], f"{name}.", columns)
        elif name in columns:  # the same key, written in another case in some rows
            columns[name] = [new if old is None else old for old, new in zip(columns[name], values, strict=True)]
        else:
            columns[name] = values


def series(name: str, values: list[Any]) -> pl.Series:
    """A column that Parquet can hold. Values of mixed or nested types become text, as JSON."""
    kinds = _types(values)
    with suppress(TypeError, OverflowError, UnicodeEncodeError):
        if kinds == {list} and _types(chain.from_iterable(filter(None, values))) <= {str}:
            return list_series(name, values)
        if kinds == {int, float}:
            return pl.Series(name, values, pl.Float64)
        if kinds in ({str}, {bool}, {int}, {float}):
            return pl.Series(name, values, pl.DataType.from_python(kinds.pop()))
    return pl.Series(name, map(cells.cell_text, values), pl.String)


def _types(values: Iterable[Any]) -> set[type]:
    return set(map(type, values)) - {NoneType}


def frame_table(source: str, columns: list[pl.Series], first_row: int = 0) -> Table:
    flat = [field for column in columns for field in _fields(column)]
    frame = named_columns(source, [column.name for column in flat], flat)
    return Table(frame, source, range(first_row, first_row + frame.height))


def _fields(column: pl.Series) -> Iterator[pl.Series]:
    if column.dtype == pl.Struct:
        for field in column.struct.unnest():
            yield from _fields(field.alias(f"{column.name}.{field.name}"))
    else:
        yield series(column.name, column.to_list()) if column.dtype == pl.Object else column
