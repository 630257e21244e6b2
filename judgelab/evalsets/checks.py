"""What is wrong with a set of questions, whoever wrote it."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from judgelab.evalsets.corpus import newer_editions
from judgelab.evalsets.duplicates import duplicate_questions, near_duplicates
from judgelab.stats.intervals import wilson

_SOURCE = "passage|excerpt|paragraph|sentence|text|article|document|context"
_POINTS_AT_SOURCE = (
    rf"(?i)\b(?:in|to|from|on) (?:the|this) (?:(?:given|provided|above) )?(?:{_SOURCE})\s*(?:[,?:]|$)"
    rf"|\b(?:the|this) (?:{_SOURCE}) (?:say|state|mention|describe|discuss|suggest|about|is about)"
    r"|\b(?:mentioned|described|discussed|stated) (?:above|here|earlier)\b|\baforementioned\b"
    r"|(?:本|上|原)文(?:中|提|说|的)|(?:^|在)文中|这(?:段话|篇文章|句话)|上述"
)
_PLACEHOLDERS = (
    "town|city|village|country|company|organi[sz]ation|author|study|paper|product|film|book|team|project|person|event"
)
# Only an early pronoun counts: a later one usually stands for something that the question has named.
_POINTS_ELSEWHERE = (
    r"(?i)^(?:\S+ ){0,3}(?:he|she|they|his|her|its|their)\b|^it\b"
    r"|\b(?:does|did) it (?:have|contain|mean)\b|\bit\s*\?|\b(?:this|these) (?:\w+ ?){1,2}\?"
    rf"|\b(?:the|this) (?:{_PLACEHOLDERS})(?:'s .*| \w+)?\s*\?"
)
_NAME = r"""\s["“(]?\p{Lu}|\d|^\p{Lu}\w+'s\b"""
_OPENS_WITH_PRONOUN = r"^(?:[他她它]|该[镇市国公产])"
CHECKS = pl.Schema(
    {
        "check": pl.String(),
        "group": pl.String(),
        "count": pl.Int64(),
        "total": pl.Int64(),
        "margin": pl.Float64(),  # half the width of the 95% interval of a pass rate of 50% on `count` questions
        "warning": pl.Boolean(),
        "note": pl.String(),
    }
)
WIDEST_MARGIN = 0.15
MOST_SLICES = 20
MOST_COMPARED = 10_000  # questions searched for duplicates
TOLERATED_SHARE = 0.02
FEWEST_SPANS, CROWDED_SHARE = 20, 0.8
THIRDS = ("first third", "middle third", "last third")


def cannot_stand_alone(question: pl.Expr) -> pl.Expr:
    """True where a question refers to "the passage", or names nothing and leans on "it" or "the town"."""
    nameless = question.str.contains(_POINTS_ELSEWHERE) & ~question.str.contains(_NAME)
    return nameless | question.str.contains(_POINTS_AT_SOURCE) | question.str.contains(_OPENS_WITH_PRONOUN)


class SetCheck(NamedTuple):
    check: str
    group: str
    number: int
    total: int
    margin: float | None = None
    warning: bool = False
    note: str | None = None


def check_questions(questions: pl.DataFrame, documents: pl.DataFrame | None = None) -> pl.DataFrame:
    """CHECKS: one row a finding. Without documents or gold, the checks that need them are left out."""
    if questions.is_empty():
        return CHECKS.to_frame()
    findings = list(_sizes(questions))
    if documents is not None and len(documents) and questions["gold_doc_ids"].list.len().sum():
        findings += [*_coverage(questions, documents), *_positions(questions, documents)]
    # A turn of a conversation may lean on the turns before it, and repeat a turn of another.
    alone = questions.filter(pl.col("history").list.len() == 0) if "history" in questions.columns else questions
    if len(alone):
        compared = _neighbours(alone)
        findings += [_leaning(alone), _duplicates(compared), *_shared_facts(compared)]
    return pl.DataFrame([tuple(finding) for finding in findings], CHECKS, orient="row")


def _sizes(questions: pl.DataFrame) -> Iterator[SetCheck]:
    yield _size("size", "all", len(questions), len(questions))
    for column in ("slice", "split", "writer"):
        if column in questions.columns and (column == "writer" or questions[column].n_unique() > 1):
            counts = questions.group_by(pl.col(column).cast(pl.String)).len().drop_nulls()
            for group, count in counts.sort("len", column, descending=[True, False]).head(MOST_SLICES).iter_rows():
                is_sample = column != "writer"
                yield (
                    _size(column, group, count, len(questions))
                    if is_sample
                    else SetCheck(column, group, count, len(questions))
                )


def _size(check: str, group: str, count: int, total: int) -> SetCheck:
    margin = float(wilson(0.5, count).hi) - 0.5
    note = f"Too few questions to know a pass rate within {100 * WIDEST_MARGIN:.0f} points."
    return SetCheck(
        check, group, count, total, margin, margin > WIDEST_MARGIN, note if margin > WIDEST_MARGIN else None
    )


def _coverage(questions: pl.DataFrame, documents: pl.DataFrame) -> Iterator[SetCheck]:
    """A small set cannot reach every document, so it is held to half of what an even draw of its size would reach."""
    outdated = list(newer_editions(documents))
    gold = questions["gold_doc_ids"].explode().drop_nulls()
    total, reached = len(documents) - len(outdated), gold.filter(~gold.is_in(outdated)).n_unique()
    even = total * (1 - (1 - 1 / total) ** len(gold))
    note = f"The questions crowd into few documents: as many drawn evenly would reach about {even:,.0f}."
    yield SetCheck(
        "coverage", "documents", reached, total, None, 2 * reached < even, note if 2 * reached < even else None
    )
    if outdated:
        stale = questions["gold_doc_ids"].list.eval(pl.element().is_in(outdated)).list.any()
        yield _flagged("outdated", questions, stale, "These rest on a document that a later one replaces", 0)


def _positions(questions: pl.DataFrame, documents: pl.DataFrame) -> Iterator[SetCheck]:
    """Questions that are all answered at the top of a page flatter a chunker that loses the page's subject."""
    lengths = documents.select("doc_id", length=pl.col("text").str.len_chars())
    spans = questions.select(pl.col("gold_spans").list.first()).unnest("gold_spans").drop_nulls()
    middle = (pl.col("start") + pl.col("end")) / 2 / pl.col("length").clip(1)
    placed = spans.join(lengths, on="doc_id").filter(2 * (pl.col("end") - pl.col("start")) < pl.col("length"))
    thirds = placed.select((3 * middle).cast(int).clip(0, 2)).to_series()
    for third, name in enumerate(THIRDS if len(thirds) >= FEWEST_SPANS else ()):
        count = int((thirds == third).sum())
        crowded = count > CROWDED_SHARE * len(thirds)
        note = "Nearly all answers lie in this part of their document, so the rest goes untested."
        yield SetCheck("position", name, count, len(thirds), None, crowded, note if crowded else None)


def _neighbours(questions: pl.DataFrame) -> pl.DataFrame:
    """Of a large set, a sample that keeps together the questions on one document, or failing that in one wording."""
    if len(questions) <= MOST_COMPARED:
        return questions
    wording = pl.col("question").str.to_lowercase().str.replace_all(r"\W", "")
    return questions.bottom_k(
        MOST_COMPARED, by=[pl.coalesce(pl.col("gold_doc_ids").list.first(), wording).hash(), "question_id"]
    ).sort("question_id")


def _leaning(questions: pl.DataFrame) -> SetCheck:
    leans = questions.select(cannot_stand_alone(pl.col("question"))).to_series()
    return _flagged("not_standalone", questions, leans, "These point at something that they do not name")


def _duplicates(questions: pl.DataFrame) -> SetCheck:
    """Questions that are only worded alike are not duplicates if their answers differ."""
    pairs, references = near_duplicates(questions["question"].to_list()), questions["references"]
    first, second = references.gather(pairs["first"]), references.gather(pairs["second"])
    same_answer = (first.list.set_intersection(second).list.len() > 0) | (first == second)
    repeats = pairs.filter(same_answer | (pairs["kind"] == "string"))["second"]
    return _flagged("duplicates", questions, _at(questions, repeats), "These repeat an earlier question")


def _shared_facts(questions: pl.DataFrame) -> Iterator[SetCheck]:
    held_out, dev = questions.filter(split="held_out"), questions.filter(split="dev")
    if len(held_out) and len(dev):
        shared = _at(held_out, duplicate_questions(held_out, dev)["first"])
        yield _flagged("shared_facts", held_out, shared, "These held-out questions ask what a dev question asks", 0)


def _at(questions: pl.DataFrame, positions: pl.Series) -> pl.Series:
    return pl.int_range(len(questions), eager=True).is_in(positions.implode())


def _flagged(
    check: str, questions: pl.DataFrame, flags: pl.Series, cause: str, tolerated: float = TOLERATED_SHARE
) -> SetCheck:
    found = questions["question"].filter(flags)
    note = f"{cause}, such as: {found[0][:200]}" if len(found) else None
    return SetCheck(check, "all", len(found), len(questions), None, len(found) > tolerated * len(questions), note)
