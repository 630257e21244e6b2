"""Relevance judgements (qrels) and ranked runs, as TREC and BEIR write them, and checking gold document ids."""

from pathlib import Path

import polars as pl

from judgelab.core.errors import InputError, did_you_mean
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
    """Fields are separated by any white space, but BEIR's ids may hold spaces between its tabs."""
    by_tabs = [field.strip() for field in line.strip().split("\t")]
    return by_tabs if len(by_tabs) in map(len, layouts) else line.split()


def check_gold(table: Table, gold: pl.Series, documents: pl.DataFrame) -> None:
    known = documents["doc_id"]
    unknown = gold.list.eval(pl.element().filter(~pl.element().is_in(known.implode())))

    def cause(index: int) -> str:
        doc_id = unknown[index][0]
        return f"the gold id {shown(doc_id)} names no document. {_nearest(doc_id, known)}"

    table.refuse(unknown.list.len() > 0, cause)


def _nearest(doc_id: str, known: pl.Series) -> str:
    """A hint, drawn from the ids that share most letter pairs with this one, since a corpus can hold millions."""
    pairs = list({doc_id[at : at + 2] for at in range(min(len(doc_id), 200))})
    shared = known.str.extract_many(pairs, overlapping=True).list.n_unique()
    candidates = known.to_frame().top_k(200, by=[shared, known.str.len_chars()], reverse=[False, True]).to_series()
    hint = did_you_mean(doc_id[:200], candidates)
    return hint if hint.endswith("?") else f"Ids look like {shown(known[0])}."
