"""Print the result of a table command."""

from __future__ import annotations

import json
import math
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import polars as pl

AsJson = Annotated[bool, typer.Option("--json", help="Print a list of objects, and nothing else.")]

NOTE = "note"


def show(table: pl.DataFrame, as_json: bool) -> None:
    """Print aligned columns, with the `note` column as sentences below them; or a list of objects."""
    if as_json:
        rows = [{name: _finite(value) for name, value in row.items()} for row in table.iter_rows(named=True)]
        print(json.dumps(rows, indent=2, ensure_ascii=False, default=str))
        return
    columns = [_aligned(column) for column in table.drop(NOTE, strict=False)]
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())
    if NOTE in table.columns:
        _print_notes(table)


def _print_notes(table: pl.DataFrame) -> None:
    """Each note once, after the first cells of the rows that have it."""
    rows_with: dict[str, list[str]] = {}
    for name, note in zip(table.to_series(0), table[NOTE], strict=True):
        if note:
            rows_with.setdefault(note, []).append(_cell(name))
    for note, names in rows_with.items():
        whose = "" if len(names) == table.height else f"{', '.join(names)}: "
        print("\n" + textwrap.fill(whose + _cell(note), width=100))


def _aligned(column: pl.Series) -> list[str]:
    cells = [_cell(value) for value in (column.name, *column.to_list())]
    width = max(map(len, cells))
    return [cell.rjust(width) if column.dtype.is_numeric() else cell.ljust(width) for cell in cells]


def _cell(value: object) -> str:
    if _finite(value) is None:
        return "-"
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return "".join(character if character.isprintable() else " " for character in text)


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
