"""What a page is made of: paragraphs, tables and plots. templates/page.html renders them as HTML."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from string import Formatter
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from judgelab.core.printing import Block, Grid, Theirs, points
from judgelab.graders.registry import get_metric
from judgelab.report.charts import Chart
from judgelab.tables.schemas import Row

TableColumns = Mapping[str, str | Callable[[Row], str]]  # by header: a format for `cell`, or a function of the row
RATE = "{estimate:.1%}\n{lo:points} to {hi:points}"


class Finding(NamedTuple):
    """An answer on the first screen."""

    question: str
    headline: str
    detail: str


class Heading(NamedTuple):
    text: str
    link: str = ""  # its name in the page's navigation
    level: int = 2


class Plot(NamedTuple):
    name: str  # of its file in figures/
    description: str
    draw: Callable[[], Chart]


class Collapsed(NamedTuple):
    summary: str
    blocks: "Blocks"
    is_open: bool = False


class Layout(NamedTuple):
    """A file in templates/, for what the other blocks cannot show. It appears only in HTML."""

    template: str
    values: Mapping[str, object]


Blocks = Iterable[Block | Heading | Plot | Collapsed | Layout]


class _TextCell(Markup, Theirs):
    """Text is aligned left, and numbers right."""


class _Escaping(Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        if spec.endswith("points"):
            value = points(value, signed=spec == "+points")
        elif spec == "metric":
            value = get_metric(value).title
        elif spec and not isinstance(value, str):
            value = format(value, spec)
        elif spec and len(value) > int(spec[1:]):
            value = value[: int(spec[1:]) - 3].rsplit(" ", 1)[0] + "..."
        return escape(value)


def markup(form: str, row: Mapping[str, Any] = {}) -> Markup:
    """Our own HTML, with the row's values escaped and filled in as by `str.format`. Empty if a value is missing.

    `{x:points}` and `{x:+points}` give percentage points, `{x:metric}` a metric's title, and `{x:.200}` shortened text.
    """
    if any(row.get(name) is None for name in _fields(form)):
        return Markup()
    return Markup(_Escaping().vformat(form, (), row))


def cell(form: str, row: Row) -> Markup:
    """The lines after the first are small print. A line with a missing value is left out, or if first is a dash."""
    first, *rest = (markup(line, row) for line in form.split("\n"))
    return Markup(" ").join([first or "–", *(Markup("<small>{}</small>").format(line) for line in rest if line)])


def difference_format(name: str) -> str:
    return f"{{{name}:+points}}\n{{{name}_lo:points}} to {{{name}_hi:points}}"


def grid(rows: Sequence[Row], columns: TableColumns) -> Grid:
    def cells(form: str | Callable[[Row], str]) -> list[str]:
        if callable(form):
            return [form(row) for row in rows]
        is_text = any(isinstance(row.get(_fields(form)[0]), str) for row in rows)
        return [_TextCell(cell(form, row)) if is_text else cell(form, row) for row in rows]

    return Grid(list(columns), list(zip(*map(cells, columns.values()), strict=True)))


def with_values(rows: Sequence[Row], columns: Mapping[str, str]) -> TableColumns:
    """The columns in which some row has a value."""
    return {name: form for name, form in columns.items() if any(row.get(_fields(form)[0]) is not None for row in rows)}


def _fields(form: str) -> list[str]:
    return [name for _, name, _, _ in Formatter().parse(form) if name]
