"""Print the result of a table command."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Annotated

import typer

from judgelab.printing import Grid, Theirs, as_text, one_line, wrapped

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
    shown = table.drop(NOTE, strict=False)
    print(as_text([Grid(shown.columns, [list(map(_cell, row)) for row in shown.iter_rows()])]))
    if NOTE in table.columns:
        _print_notes(table)


def _print_notes(table: pl.DataFrame) -> None:
    """Each note once, after the first cells of the rows that have it."""
    rows_with: dict[str, list[str]] = {}
    for name, note in zip(table.to_series(0), table[NOTE], strict=True):
        if note:
            rows_with.setdefault(note, []).append(one_line(_cell(name)))
    for note, names in rows_with.items():
        whose = "" if len(names) == table.height else f"{', '.join(names)}: "
        print("\n" + wrapped(whose + note))


def _cell(value: object) -> str:
    if _finite(value) is None:
        return "-"
    return Theirs(value) if isinstance(value, str) else f"{value:.3f}" if isinstance(value, float) else str(value)


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
