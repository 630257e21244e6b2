"""Sentences and tables, for a terminal or for a pull request."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

LONGEST = 160
WIDTH = 100
_FIGURE = re.compile(r"[-+–]?[\d,.]*%?")


class Theirs(str):
    """A cell that holds a user's text: it is aligned left, and escaped in Markdown."""


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    highlighted: Sequence[bool] = ()  # for each row; shown only in HTML


Block = str | Grid


def one_line(text: str, most: int = LONGEST) -> str:
    line = " ".join(_printable(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def wrapped(text: str, indent: int = 0) -> str:
    return textwrap.fill(
        _printable(text), WIDTH, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )


def literal(text: str) -> str:
    """A Markdown code span, inside which nothing is HTML, a link or a mention."""
    line = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    space = " " if "`" in line else ""
    return f"{fence}{space}{line or '–'}{space}{fence}"


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block if isinstance(block, str) else _aligned(block) for block in blocks)


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block if isinstance(block, str) else _piped(block) for block in blocks)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _aligned(grid: Grid) -> str:
    columns = map(_padded, zip(grid.header, *grid.rows, strict=True))
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _padded(column: Sequence[str]) -> list[str]:
    """Figures line up on the right. Chinese characters are two cells wide."""
    are_figures = all(not isinstance(cell, Theirs) and _FIGURE.fullmatch(cell) for cell in column[1:])
    lines = [one_line(cell) for cell in column]
    width = max(map(cell_len, lines))
    return [line.rjust(width) if are_figures else set_cell_size(line, width) for line in lines]


def _piped(grid: Grid) -> str:
    rows = (grid.header, ["---"] * len(grid.header), *grid.rows)
    return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)


def _cell(text: str) -> str:
    # Renderers disagree on whether a second backslash undoes the escape of a bar, so the two are kept apart.
    return literal(text).replace("\\|", "\\ |").replace("|", "\\|") if isinstance(text, Theirs) else text


def percent(value: float | None) -> str:
    return "–" if value is None else f"{100 * value:.1f}%"


def points(value: float, signed: bool = False) -> str:
    return f"{round(100 * value, 1) + 0:{'+' if signed else ''}.1f}"


def interval(lo: float, hi: float) -> str:
    return f"{points(lo)} to {points(hi)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: list[str], most: int = 3) -> str:
    shown = names if len(names) <= most else [*names[:most], counted(len(names) - most, "other")]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
