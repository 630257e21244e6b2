"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from judgelab.errors import InputError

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
