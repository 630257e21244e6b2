"""JSON and JSON Lines, and Python values as columns."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from types import NoneType
from typing import Any

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables import cells
from judgelab.tables import files as limits
from judgelab.tables.files import open_text
from judgelab.tables.lists import list_series
from judgelab.tables.table import Table, column_name

Object = dict[str, Any]

MOST_FLATTENED_KEYS = 100  # an object with more is a look-up table, not a set of fields
_SCALARS: list[tuple[set[type], type[pl.DataType]]] = [
    ({str}, pl.String),
    ({bool}, pl.Boolean),
    ({int}, pl.Int64),
    ({int, float}, pl.Float64),
]
_DECODER = json.JSONDecoder(strict=False)
_BLOCK = 2**20  # characters
_skip_space = json.decoder.WHITESPACE.match  # type: ignore[attr-defined]


def read_json(path: Path) -> tuple[list[Any], list[int]]:
    """Every top-level value, and the line on which each starts."""
    values, lines = zip(*islice(json_values(path), limits.MAX_ROWS + 1), strict=True)
    return list(values), list(lines)


def json_values(path: Path) -> Iterator[tuple[Any, int]]:
    """Each top-level value, with the line on which it starts: one for JSON, and one a line for JSON Lines."""
    line, is_empty = 1, True
    with open_text(path) as file:
        while text := file.read(_BLOCK) + file.readline():
            previous = end = 0
            while (start := _skip_space(text, end).end()) < len(text):
                line += text.count("\n", previous, start)
                try:
                    value, end = _DECODER.raw_decode(text, previous := start)
                except (ValueError, RecursionError) as error:
                    if not (rest := file.read()):
                        raise _fault(path, line, start, error) from None
                    text += rest  # the value may only go on past this block
                else:
                    is_empty = False
                    yield value, line
            line += text.count("\n", previous)
    if is_empty:
        raise InputError(f"{path} is empty.")


def python_values(source: str, items: Sequence[Any]) -> Iterator[tuple[Any, int]]:
    """Each item as it would come back from a JSON Lines file, with its number."""
    if not items:
        raise InputError(f"{source} is empty.")
    for number, item in enumerate(items, start=1):
        try:
            yield json.loads(json.dumps(item, default=cells.plain_value, check_circular=False)), number
        except RecursionError:
            raise InputError(f"{source}, item {number}: {limits.DEEP_NESTING}.") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"{source}, item {number}: {error}.") from None


def _fault(path: Path, line: int, start: int, error: Exception) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        further = error.doc.count("\n", start, error.pos)
        within = f" The value starts on line {line}." if further else ""
        return InputError(f"{path}, line {line + further}: not valid JSON ({error.msg}: column {error.colno}).{within}")
    if isinstance(error, RecursionError):
        return InputError(f"{path}, line {line}: {limits.DEEP_NESTING}.")
    return InputError(f"{path}, line {line}: a number has too many digits. Put it in quotes.")


def objects_table(source: str, objects: Sequence[Any], rows: Sequence[int] | None = None, unit: str = "item") -> Table:
    """One row an object. The fields of an inner object become columns such as metadata.topic."""
    places = Table(pl.DataFrame(), source, rows or range(1, len(objects) + 1), unit)
    for index, item in enumerate(objects):
        if not isinstance(item, dict):
            raise places.error(index, 'expected an object such as {"question": "..."}')
    columns: dict[str, list[Any]] = {}
    _gather(places, objects, "", columns)
    frame = pl.DataFrame([series(name, values) for name, values in columns.items()])
    return Table(frame, source, places.rows, unit)


def _gather(places: Table, objects: Sequence[Object], prefix: str, columns: dict[str, list[Any]]) -> None:
    keys = dict.fromkeys(chain.from_iterable(objects))
    if len(keys) + len(columns) > limits.MAX_COLUMNS:
        raise InputError(f"{places.source}: {limits.MANY_COLUMNS}.")
    for key in keys:
        name, values = prefix + column_name(cells.whole_characters(key)), [item.get(key) for item in objects]
        kinds = set(map(type, values)) - {NoneType}
        if not prefix and kinds & {list, dict} and limits.too_deep(values):
            index = next(index for index, value in enumerate(values) if limits.too_deep([value]))
            raise places.error(index, limits.DEEP_NESTING)
        if kinds == {dict} and len(set(chain.from_iterable(filter(None, values)))) <= MOST_FLATTENED_KEYS:
            _gather(places, [value or {} for value in values], f"{name}.", columns)
        elif name in columns:  # the same key, written in another case in some rows
            columns[name] = [new if old is None else old for old, new in zip(columns[name], values, strict=True)]
        else:
            columns[name] = values


def series(name: str, values: list[Any]) -> pl.Series:
    """A column that Parquet can hold. Values of mixed or nested types become text, as JSON."""
    try:
        return _uniform(name, values)
    except (TypeError, OverflowError, UnicodeEncodeError):
        texts = map(cells.cell_text, values)
        return pl.Series(name, [text and cells.whole_characters(text) for text in texts], pl.String)


def _uniform(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {NoneType}
    if kinds == {list}:
        inner = set(map(type, chain.from_iterable(filter(None, values)))) - {NoneType}
        if inner <= {str}:
            return list_series(name, values)
    for allowed, dtype in _SCALARS:
        if kinds <= allowed:
            return pl.Series(name, values, dtype)
    raise TypeError(name)
