"""Data sets that hold both documents and questions: SQuAD 1.1 and 2.0 files, and BEIR folders."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables.files import MAX_ROWS, open_text
from judgelab.tables.formats.json import json_values
from judgelab.tables.objects import Object, extracted_table, objects_table
from judgelab.tables.registry import DatasetFormat
from judgelab.tables.splits import split_of
from judgelab.tables.table import Table, shown
from judgelab.tables.trec import check_gold, open_qrels

PREFERRED_QRELS = ("test", "dev", "train")
_PEEK = 200_000
_SHAPE = re.compile(r'"data"\s*:\s*\[.*?"paragraphs"\s*:\s*\[', re.DOTALL)
_QUESTION_WORD = re.compile(r"\b(what|which|who|when|where|why|how)(?:m|se)?\b", re.IGNORECASE)


def is_beir(path: Path) -> bool:
    return (path / "corpus.jsonl").is_file() and (path / "queries.jsonl").is_file()


def _is_squad(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with open_text(path) as file:
        return _SHAPE.search(file.read(_PEEK)) is not None


def _squad_documents(path: Path) -> Table:
    return extracted_table(str(path), "SQuAD", (document for document, _ in _paragraphs(path)), "paragraph")


def _squad_questions(path: Path, _documents: object) -> Table:
    rows = (_question(asked, document) for document, paragraph in _paragraphs(path) for asked in paragraph["qas"])
    return extracted_table(str(path), "SQuAD", rows, "question")


def _paragraphs(path: Path) -> Iterator[tuple[Object, Object]]:
    """Each paragraph as a document, and as the file has it."""
    (_, content), *_ = json_values(path)
    seen: Counter[str] = Counter()
    for article in content["data"]:
        title = article.get("title") or ""
        for paragraph in article["paragraphs"]:
            doc_id = f"{title.strip() or 'paragraph'}#{seen[title]}"
            yield {"doc_id": doc_id, "title": title.replace("_", " "), "text": paragraph["context"]}, paragraph
            seen[title] += 1


def _question(asked: Object, document: Object) -> Object:
    doc_id = document["doc_id"]
    answers = [] if asked.get("is_impossible") else asked["answers"]
    spans = dict.fromkeys(_span(answer, document["text"]) for answer in answers)
    word = _QUESTION_WORD.search(asked["question"])
    return {
        "question_id": asked.get("id"),
        "question": asked["question"],
        "references": [answer["text"] for answer in answers],
        "gold_doc_ids": [doc_id] if answers else [],
        "gold_spans": [{"doc_id": doc_id, "start": start, "end": end} for start, end in filter(None, spans)],
        "answerable": bool(answers),
        "slice": (word[1].lower() if word else "other") if answers else "unanswerable",
        "split": split_of(doc_id),  # a paragraph's questions often share a fact
    }


def _span(answer: Object, context: str) -> tuple[int, int] | None:
    """Where the answer lies. Translated and hand-edited files often have a start that is a little off."""
    text, given = answer["text"], str(answer.get("answer_start")).strip().removesuffix(".0")
    start = int(given) if given.isdecimal() else 0
    if not context.startswith(text, start):
        starts = [match.start() for match in re.finditer(re.escape(text), context)]
        start = min(starts, key=lambda found: abs(found - start), default=-1)
    return (start, start + len(text)) if text and start >= 0 else None


def _beir_questions(folder: Path, documents: pl.DataFrame | None) -> Table:
    """The queries that have been judged. A document of grade 0 was judged not to be relevant."""
    qrels, relevant = open_qrels(_qrels_file(folder)), pl.col("grade") > 0
    if documents is not None:
        check_gold(qrels, qrels.frame.select(pl.concat_list(pl.when(relevant).then("doc_id"))).to_series(), documents)
    queries = _without_metadata(folder / "queries.jsonl").renamed({"question_id": ["_id"], "question": ["text"]})
    queries.require("question_id", "question")
    ids, judged = queries.names("question_id"), qrels.frame["question_id"]
    qrels.refuse(~judged.is_in(ids.implode()), lambda at: f"query {shown(judged[at])} is not in {queries.source}")
    latest = qrels.frame.unique(["question_id", "doc_id"], keep="last", maintain_order=True)
    gold = latest.filter(relevant).group_by("question_id").agg(gold_doc_ids="doc_id", gold_grades="grade")
    kept = ids.is_in(judged.implode())
    frame = queries.frame.with_columns(ids).filter(kept).join(gold, "question_id", how="left", maintain_order="left")
    return replace(queries, frame=frame, rows=[queries.rows[index] for index in kept.arg_true()])


def _qrels_file(folder: Path) -> Path:
    found = sorted(path for path in [*folder.glob("qrels/[!.]*"), *folder.glob("*qrels*")] if path.is_file())
    if not found:
        raise InputError(f"{folder} has no relevance judgements. Put them in qrels/test.tsv.")
    return next((path for split in PREFERRED_QRELS for path in found if split in path.name.lower()), found[0])


def _without_metadata(path: Path) -> Table:
    """BEIR's metadata is free-form: in some sets its keys are document ids."""
    lines = list(islice(json_values(path), MAX_ROWS + 1))
    if not lines:
        raise InputError(f"{path} is empty.")
    for _, item in lines:
        if isinstance(item, dict):
            item.pop("metadata", None)
    return objects_table(str(path), lines, "line")


FORMATS = [
    DatasetFormat(is_beir, lambda folder: _without_metadata(folder / "corpus.jsonl"), _beir_questions),
    DatasetFormat(_is_squad, _squad_documents, _squad_questions),
]
