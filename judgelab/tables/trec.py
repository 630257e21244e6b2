"""Relevance judgements (qrels) and ranked runs, as TREC and BEIR write them."""

from pathlib import Path

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables import cells
from judgelab.tables.files import open_text
from judgelab.tables.table import Table, shown

TREC_QRELS = ("question_id", "iteration", "doc_id", "grade")
BEIR_QRELS = ("question_id", "doc_id", "grade")
RUN = ("question_id", "iteration", "doc_id", "rank", "score", "system")


def open_qrels(path: Path) -> Table:
    """question_id, doc_id and grade."""
    table = _fields(path, "grade", [TREC_QRELS, BEIR_QRELS])
    return table.with_columns(table.numbers("grade")).drop("iteration")


def read_run(path: Path, doc_ids: pl.Series) -> dict[str, list[str]]:
    """Each question's documents, best first. As in trec_eval, the score sets the order, and then the id."""
    table = _fields(path, "score", [RUN])
    ids, systems = table.frame["doc_id"], table.frame["system"]
    table.refuse(~ids.is_in(doc_ids.implode()), lambda at: f"{shown(ids[at])} names no document that has text")
    table.refuse(systems != systems[0], lambda at: f"a second run, {shown(systems[at])}, starts. Give it its own file")
    run = table.frame.with_columns(table.numbers("score")).sort("score", "doc_id", descending=True)
    return dict(run.group_by("question_id").agg(pl.col("doc_id").unique(maintain_order=True)).iter_rows())


def _fields(path: Path, number: str, layouts: list[tuple[str, ...]]) -> Table:
    with open_text(path) as file:
        rows = {at: _split(line, layouts) for at, line in enumerate(file, start=1) if line.strip()}
    if not rows:
        raise InputError(f"{path} is empty.")
    first = min(rows)
    names = next((names for names in layouts if len(names) == len(rows[first])), layouts[0])
    for at, row in rows.items():
        if len(row) != len(names):
            raise InputError(f"{path}, line {at}: expected {len(names)} fields ({', '.join(names)}), not {len(row)}.")
    if cells.numbers(pl.Series([rows[first][names.index(number)]])).has_nulls():
        del rows[first]  # a header
    frame = pl.DataFrame(list(rows.values()), dict.fromkeys(names, pl.String), orient="row")
    return Table(frame, str(path), list(rows), "line")


def _split(line: str, layouts: list[tuple[str, ...]]) -> list[str]:
    """Fields are parted by any white space, but BEIR's ids may hold spaces between its tabs."""
    by_tabs = [field.strip() for field in line.strip().split("\t")]
    return by_tabs if len(by_tabs) in map(len, layouts) else line.split()
