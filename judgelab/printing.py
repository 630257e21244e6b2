"""Sentences and tables, for a terminal or for a pull request."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

LONGEST = 160


class Theirs(str):
    """A cell that holds a user's text."""


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = str | Grid


def one_line(text: str, most: int = LONGEST) -> str:
    line = " ".join("".join(character if character.isprintable() else " " for character in text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def literal(text: str) -> str:
    """A Markdown code span, inside which nothing is HTML, a link or a mention."""
    line = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    space = " " * ("`" in line)
    return f"{fence}{space}{line or '–'}{space}{fence}"


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block if isinstance(block, str) else _aligned(block) for block in blocks)


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block if isinstance(block, str) else _piped(block) for block in blocks)


def _aligned(grid: Grid) -> str:
    rows = [[one_line(cell) for cell in row] for row in (grid.header, *grid.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)


def _piped(grid: Grid) -> str:
    rows = (grid.header, ["---"] * len(grid.header), *grid.rows)
    return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)


def _cell(text: str) -> str:
    # Renderers disagree on whether a second backslash undoes the escape of a bar, so the two are kept apart.
    return literal(text).replace("\\|", "\\ |").replace("|", "\\|") if isinstance(text, Theirs) else text
