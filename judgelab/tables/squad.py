"""SQuAD 1.1 and 2.0 files: one document a paragraph, and the questions asked of it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from judgelab.core.errors import InputError
from judgelab.tables.files import open_text
from judgelab.tables.objects import Object, objects_table, read_json
from judgelab.tables.schemas import SPANS
from judgelab.tables.splits import split_of
from judgelab.tables.table import Table

_PEEK = 200_000
_SHAPE = re.compile(r'"data"\s*:\s*\[.*?"paragraphs"\s*:\s*\[', re.DOTALL)
_QUESTION_WORD = re.compile(r"\b(what|which|who|when|where|why|how)(?:m|se)?\b", re.IGNORECASE)


def is_squad(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with open_text(path) as file:
        return _SHAPE.search(file.read(_PEEK)) is not None


def squad_tables(path: Path) -> tuple[Table, Table]:
    """The documents and the questions."""
    documents, questions = [], []
    try:
        for doc_id, title, paragraph in _paragraphs(read_json(path)[0][0]["data"]):
            documents.append({"doc_id": doc_id, "title": title, "text": paragraph["context"]})
            questions += [_question(asked, doc_id, paragraph["context"]) for asked in paragraph["qas"]]
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a value has the wrong type"
        raise InputError(f"{path} is not a whole SQuAD file: near paragraph {len(documents) or 1}, {cause}.") from None
    spans = pl.Series("gold_spans", [question.pop("gold_spans") for question in questions], SPANS)
    asked = objects_table(str(path), questions, unit="question")
    return objects_table(str(path), documents, unit="paragraph"), replace(asked, frame=asked.frame.hstack([spans]))


def _paragraphs(articles: list[Object]) -> Iterator[tuple[str, str | None, Object]]:
    seen: Counter[str] = Counter()
    for article in articles:
        title = article.get("title") or ""
        for paragraph in article["paragraphs"]:
            yield f"{title.strip() or 'paragraph'}#{seen[title]}", title.replace("_", " ") or None, paragraph
            seen[title] += 1


def _question(asked: Object, doc_id: str, context: str) -> Object:
    answers = [] if asked.get("is_impossible") else asked["answers"]
    spans = dict.fromkeys(_span(answer, context) for answer in answers)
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
        if not starts:
            return None
        start = min(starts, key=lambda found: abs(found - start))
    return (start, start + len(text)) if text else None
