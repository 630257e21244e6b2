"""A table's column of chat messages as the columns of a record, and what the user expects of each run."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import polars as pl

from judgelab.tables import cells, lists
from judgelab.tables.messages import Step, read_call, read_steps
from judgelab.tables.schemas import CALLS, RUNS, STEPS, TEXTS
from judgelab.tables.table import Aliases, Table

RUN_NAMES: Aliases = {
    "messages": [],
    "tools": ["available_tools"],
    "expected_calls": ["expected_tool_calls", "reference_tool_calls"],
}
_LISTS_MESSAGES = r"""(?s)^\s*\[\s*\{.*['"]role['"]"""
_PROSE = r"(\S+\s+){7}|\s\S+[.!]\s*$|^\["


def with_runs(table: Table) -> Table:
    """Add the columns of RUNS, and fill the question, answer, history and contexts where the table gives none."""
    names = [name for name in ("messages", "trace", "trajectory") if name in table.frame.columns]
    traced = [name for name in names if cells.texts(table.column(name)).str.contains(_LISTS_MESSAGES).any()]
    if traced:
        table = _with_steps(_without_system_prompt(table), _parsed(table, traced[0], read_steps))
    if table.optional("steps").dtype != STEPS:
        return table.set_aside(RUNS)
    tools = [[call.tool for call in calls] for calls in _parsed(table, "tools", _calls)]
    expected = [[(call.tool, call.arguments) for call in calls] for calls in _parsed(table, "expected_calls", _calls)]
    return table.with_columns(_series("tools", tools, TEXTS), _series("expected_calls", expected, CALLS))


def _without_system_prompt(table: Table) -> Table:
    """Beside Anthropic's messages, `system` holds the prompt and not the name of a system."""
    return table.set_aside(["system"]) if cells.texts(table.optional("system")).str.contains(_PROSE).any() else table


def _with_steps(table: Table, runs: list[list[Step]]) -> Table:
    questions, answers, histories = zip(*map(_exchange, runs), strict=True)
    columns = [
        cells.texts(table.optional(name)).fill_null(pl.Series(values, dtype=pl.String))
        for name, values in (("question", questions), ("answer", answers))
    ]
    listed: dict[str, Sequence[Sequence[str]]] = {"history": histories}
    if any(step.kind == "call" for steps in runs for step in steps):
        listed["contexts"] = [[step.result for step in steps if step.result] for steps in runs]
    for name, rows in listed.items():
        given = table.lists(name)
        columns.append(given.zip_with(given.list.len() > 0, lists.list_series(name, rows)))
    if table.optional("steps").dtype != STEPS:
        table = table.set_aside(["steps"])
    return table.with_columns(*columns, _series("steps", runs, STEPS))


def _exchange(steps: list[Step]) -> tuple[str | None, str | None, list[str]]:
    """The user's last turn, the reply that ends the run, and the turns before that of the user."""
    turns = [(kind, "\n".join(step.text or "" for step in same)) for kind, same in groupby(steps, lambda s: s.kind)]
    last = max((place for place, (kind, _) in enumerate(turns) if kind == "user"), default=None)
    answer = turns[-1][1] if turns and turns[-1][0] == "assistant" else None
    history = [f"{kind}: {text}" for kind, text in turns[: last or 0] if kind in ("user", "assistant")]
    return None if last is None else turns[last][1], answer, history


def _parsed(table: Table, name: str, read: Callable[[list[Any]], list[Step]]) -> list[list[Step]]:
    rows = []
    for index, cell in enumerate(cells.texts(table.optional(name))):
        try:
            rows.append(read(_items(cell)))
        except ValueError as error:
            raise table.error(index, f"{name}: {error}") from None
    return rows


def _items(cell: str | None) -> list[Any]:
    """A list; or, as typed in a sheet, one object or names parted by commas."""
    text = (cell or "").strip()
    if text.startswith(("[", "{")):
        return lists.parse_objects(text if text[0] == "[" else f"[{text}]")
    return [name.strip() for name in text.split(",") if name.strip()]


def _calls(items: list[Any]) -> list[Step]:
    try:
        return list(map(read_call, items))
    except (KeyError, AttributeError, TypeError):
        raise ValueError('each item must be a tool\'s name, or like {"name": "search", "arguments": {}}') from None


def _series(name: str, rows: Sequence[Sequence[Any]], dtype: pl.DataType) -> pl.Series:
    import pyarrow as pa  # many times faster than Polars at reading Python's lists

    return pl.Series(name, pa.array(rows, pl.Series(dtype=dtype).to_arrow().type))
