"""BEIR folders: corpus.jsonl, queries.jsonl and qrels."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables.objects import objects_table, read_json
from judgelab.tables.table import Table, shown
from judgelab.tables.trec import open_qrels

PREFERRED_QRELS = ("test", "dev", "train")


def is_beir(path: Path) -> bool:
    return (path / "corpus.jsonl").is_file() and (path / "queries.jsonl").is_file()


def beir_documents(folder: Path) -> Table:
    return _without_metadata(folder / "corpus.jsonl")


def beir_qrels(folder: Path) -> Table:
    found = sorted(path for path in [*folder.glob("qrels/[!.]*"), *folder.glob("*qrels*")] if path.is_file())
    if not found:
        raise InputError(f"{folder} has no relevance judgements. Put them in qrels/test.tsv.")
    preferred = (path for split in PREFERRED_QRELS for path in found if split in path.name.lower())
    return open_qrels(next(preferred, found[0]))


def beir_questions(folder: Path, qrels: Table) -> Table:
    """The queries that have been judged. A document of grade 0 was judged not to be relevant."""
    queries = _without_metadata(folder / "queries.jsonl").renamed({"question_id": ["_id"], "question": ["text"]})
    queries.require("question_id", "question")
    ids, judged = queries.names("question_id"), qrels.frame["question_id"]
    qrels.refuse(~judged.is_in(ids.implode()), lambda at: f"query {shown(judged[at])} is not in {queries.source}")
    gold = (
        qrels.frame.unique(["question_id", "doc_id"], keep="last", maintain_order=True)
        .filter(pl.col("grade") > 0)
        .group_by("question_id")
        .agg(gold_doc_ids="doc_id", gold_grades="grade")
    )
    kept = ids.is_in(judged.implode())
    frame = queries.frame.with_columns(ids).filter(kept).join(gold, "question_id", how="left", maintain_order="left")
    return replace(queries, frame=frame, rows=[queries.rows[index] for index in kept.arg_true()])


def _without_metadata(path: Path) -> Table:
    """BEIR's metadata is free-form: in some sets its keys are document ids."""
    objects, lines = read_json(path)
    for item in objects:
        if isinstance(item, dict):
            item.pop("metadata", None)
    return objects_table(str(path), objects, lines, "line")
