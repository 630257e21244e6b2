"""Options that several commands share."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judgelab.core.errors import InputError
from judgelab.core.printing import Grid, Theirs, as_text, one_line, wrapped

if TYPE_CHECKING:
    import polars as pl

Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="KEY=VALUE", help="Keys of params.yaml, or overlays in conf/.", show_default=False),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="OURS=THEIRS",
        help="Read one of your columns as one of ours, such as question, answer, contexts, references or system. "
        "May be repeated.",
    ),
]
Limit = Annotated[int | None, typer.Option(min=1, help="Use a random sample of this size.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the calls and tokens that the run would spend.")]
Resume = Annotated[
    bool,
    typer.Option("--resume", help="Keep what an application or judge with no `version` replied in a run that stopped."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print a list of objects, and nothing else.")]
NOTE = "note"


def column_map(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair:
            raise InputError(f"--column {pair}: write ours=theirs, such as answer=bot_reply.")
    return {ours.strip(): theirs for ours, _, theirs in (pair.partition("=") for pair in pairs or [])}


def file_argument(name: str, meaning: str) -> Any:
    return typer.Argument(metavar=f"{name}|KEY=VALUE", help=meaning, show_default=False)


def file_and_overrides(arguments: list[str] | None) -> tuple[Path | None, list[str]]:
    """For a command whose file may be left out before its key=value pairs."""
    first, *rest = arguments or ["="]
    return (Path(first), rest) if "=" not in first or Path(first).exists() else (None, arguments or [])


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
