"""Questions about the island, in slices that each stress one weakness."""

from collections.abc import Iterator
from itertools import chain, product

import polars as pl

from judgelab.core.hashing import uniform
from judgelab.tables.batches import in_lists
from judgelab.tables.schemas import QUESTIONS, Row, conform
from judgelab.tables.splits import split_of
from judgelab.worlds.varn.vocabulary import COMPARISONS, FACTS, UNRECORDED, wins_comparison

# The chance that a question was published. Benchmarks favour plain questions, so the public set is the easier one.
PUBLISHED = {"simple": 0.6, "confusable": 0.4, "stale": 0.15, "paraphrase": 0.15, "unanswerable": 0.2, "comparison": 0}
SELDOM_PUBLISHED = {"mayor": 0.2, "festival": 0.2}  # times that chance


def build_questions(facts: pl.DataFrame, comparisons: bool) -> pl.DataFrame:
    rows = chain(_about_facts(facts), _unanswerable(facts), _comparing(facts) if comparisons else ())
    tables = (pl.DataFrame(batch, {**QUESTIONS, "public": pl.Boolean}) for batch in in_lists(rows))
    return conform(pl.concat(tables, rechunk=True), QUESTIONS)


def public_questions(facts: pl.DataFrame) -> list[str]:
    """Those that were published with an answer."""
    return [row["question"] for row in _about_facts(facts) if row["public"]]


def _about_facts(facts: pl.DataFrame) -> Iterator[Row]:
    for fact in facts.iter_rows(named=True):
        slices = ("confusable" if fact["has_namesake"] else "simple", "paraphrase")
        topic = _topic(fact)
        for number, (wording, kind) in enumerate(zip(FACTS[fact["attribute"]].questions, slices, strict=True), 1):
            question = wording.format(town=fact["town"])
            yield _row(topic, number, question, "stale" if fact["archived"] else kind, [fact["value"]], [fact])


def _unanswerable(facts: pl.DataFrame) -> Iterator[Row]:
    for town, doc_id in facts.select("town", "doc_id").unique(maintain_order=True).iter_rows():
        for name, attribute in UNRECORDED.items():
            yield _row(f"{doc_id}/{name}", 1, attribute.questions[0].format(town=town), "unanswerable", [], [])


def _comparing(facts: pl.DataFrame) -> Iterator[Row]:
    """Both facts come from one split, which the question then shares."""
    for (attribute, wording), split in product(COMPARISONS.items(), ("dev", "held_out")):
        rows = [fact for fact in facts.filter(attribute=attribute).to_dicts() if split_of(_topic(fact)) == split]
        for pair in zip(rows[: len(rows) // 2], reversed(rows), strict=False):
            first, second = pair
            if first["value"] != second["value"]:
                winner = wins_comparison(attribute, {fact["town"]: fact["value"] for fact in pair})
                question = wording.format(first=first["town"], second=second["town"])
                topic = f"{first['doc_id']}+{second['doc_id']}/{attribute}"
                yield _row(topic, 1, question, "comparison", [winner], list(pair)) | {"split": split}


def _topic(fact: Row) -> str:
    return f"{fact['doc_id']}/{fact['attribute']}"


def _row(topic: str, number: int, question: str, kind: str, references: list[str], gold: list[Row]) -> Row:
    published = PUBLISHED[kind] * SELDOM_PUBLISHED.get(topic.rpartition("/")[2], 1)
    return {
        "question_id": f"{topic}/{number}",
        "question": question,
        "references": references,
        "gold_doc_ids": [fact["doc_id"] for fact in gold],
        "gold_spans": [{key: fact[key] for key in ("doc_id", "start", "end")} for fact in gold],
        "answerable": bool(references),
        "slice": kind,
        # Both wordings of a fact share a split, or the held-out questions would repeat the dev ones.
        "split": split_of(topic),
        "public": uniform("public", topic, number) < published,
    }
