"""Checks of a question set, whoever wrote it: size, coverage, duplicates, and questions that cannot stand alone."""

from collections.abc import Iterator

import polars as pl

from judgelab.evalsets.corpus import newer_editions
from judgelab.evalsets.duplicates import duplicate_questions, near_duplicates
from judgelab.stats.intervals import wilson
from judgelab.tables.schemas import Row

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
    """True where a question refers to "the passage", or names nothing and relies on "it" or "the town"."""
    nameless = question.str.contains(_POINTS_ELSEWHERE) & ~question.str.contains(_NAME)
    return nameless | question.str.contains(_POINTS_AT_SOURCE) | question.str.contains(_OPENS_WITH_PRONOUN)


def check_questions(questions: pl.DataFrame, documents: pl.DataFrame | None = None) -> pl.DataFrame:
    """CHECKS: one row per finding. Without documents or gold, the checks that need them are left out."""
    if questions.is_empty():
        return CHECKS.to_frame()
    rows = list(_sizes(questions))
    if documents is not None and len(documents) and questions["gold_doc_ids"].list.len().sum():
        rows += [*_coverage(questions, documents), *_positions(questions, documents)]
    # A turn of a conversation may refer to the turns before it, and repeat a turn of another.
    alone = questions.filter(pl.col("history").list.len() == 0) if "history" in questions.columns else questions
    if len(alone):
        vague = alone.filter(cannot_stand_alone(pl.col("question")))
        rows.append(_flagged("not_standalone", vague, len(alone), "These point at something that they do not name"))
        rows += _duplicates(alone)
    return pl.DataFrame(rows, CHECKS)


def _row(check: str, group: str, count: int, total: int, warns: bool = False, note: str | None = None) -> Row:
    row = {"check": check, "group": group, "count": count, "total": total, "warning": warns}
    return row | {"note": note} if warns else row


def _flagged(check: str, found: pl.DataFrame, total: int, cause: str, tolerated: float = TOLERATED_SHARE) -> Row:
    """Its note gives an example, even where there are too few for a warning."""
    note = f"{cause}, such as: {found['question'][0][:200]}" if len(found) else None
    return _row(check, "all", len(found), total, len(found) > tolerated * total) | {"note": note}


def _sizes(questions: pl.DataFrame) -> Iterator[Row]:
    total = len(questions)
    yield _size("size", "all", total, total)
    for column in ("slice", "split"):
        if questions[column].n_unique() > 1:
            yield from (_size(column, group, count, total) for group, count in _largest_groups(questions, column))
    if "writer" in questions.columns:
        yield from (_row("writer", group, count, total) for group, count in _largest_groups(questions, "writer"))


def _largest_groups(questions: pl.DataFrame, column: str) -> list[tuple[str, int]]:
    counts = questions.group_by(pl.col(column).cast(pl.String)).len().drop_nulls()
    return counts.sort("len", column, descending=[True, False]).head(MOST_SLICES).rows()


def _size(check: str, group: str, count: int, total: int) -> Row:
    margin = float(wilson(0.5, count).hi) - 0.5
    note = f"Too few questions to know a pass rate within {100 * WIDEST_MARGIN:.0f} points."
    return _row(check, group, count, total, margin > WIDEST_MARGIN, note) | {"margin": margin}


def _coverage(questions: pl.DataFrame, documents: pl.DataFrame) -> Iterator[Row]:
    """A small set cannot reach every document, so it must reach half as many as a uniform sample of its size would."""
    outdated = list(newer_editions(documents))
    gold = questions["gold_doc_ids"].explode().drop_nulls()
    total, reached = len(documents) - len(outdated), gold.filter(~gold.is_in(outdated)).n_unique()
    expected = total * (1 - (1 - 1 / total) ** len(gold))
    note = f"The questions crowd into few documents: as many drawn evenly would reach about {expected:,.0f}."
    yield _row("coverage", "documents", reached, total, 2 * reached < expected, note)
    if outdated:
        stale = questions.filter(pl.col("gold_doc_ids").list.eval(pl.element().is_in(outdated)).list.any())
        yield _flagged("outdated", stale, len(questions), "These rest on a document that a later one replaces", 0)


def _positions(questions: pl.DataFrame, documents: pl.DataFrame) -> Iterator[Row]:
    """Questions that are all answered at the top of a page favour a chunker that loses the page's subject."""
    lengths = documents.select("doc_id", length=pl.col("text").str.len_chars())
    spans = questions.select(pl.col("gold_spans").list.first()).unnest("gold_spans").drop_nulls()
    middle = (pl.col("start") + pl.col("end")) / 2 / pl.col("length").clip(1)
    placed = spans.join(lengths, on="doc_id").filter(2 * (pl.col("end") - pl.col("start")) < pl.col("length"))
    thirds = placed.select((3 * middle).cast(int).clip(0, 2)).to_series()
    note = "Nearly all answers lie in this part of their document, so the rest goes untested."
    for third, name in enumerate(THIRDS if len(thirds) >= FEWEST_SPANS else ()):
        count = int((thirds == third).sum())
        yield _row("position", name, count, len(thirds), count > CROWDED_SHARE * len(thirds), note)


def _duplicates(questions: pl.DataFrame) -> Iterator[Row]:
    """Questions that are only worded alike are not duplicates if their answers differ."""
    if len(questions) > MOST_COMPARED:
        # This sample keeps together the questions on one document, or failing that those in one wording.
        wording = pl.col("question").str.to_lowercase().str.replace_all(r"\W", "")
        group = pl.coalesce(pl.col("gold_doc_ids").list.first(), wording)
        questions = questions.bottom_k(MOST_COMPARED, by=[group.hash(), "question_id"]).sort("question_id")
    pairs, references = near_duplicates(questions["question"].to_list()), questions["references"]
    first, second = references.gather(pairs["first"]), references.gather(pairs["second"])
    same_answer = (first.list.set_intersection(second).list.len() > 0) | (first == second)
    repeats = questions[pairs.filter(same_answer | (pairs["kind"] == "string"))["second"].unique().sort()]
    yield _flagged("duplicates", repeats, len(questions), "These repeat an earlier question")
    held_out, dev = questions.filter(split="held_out"), questions.filter(split="dev")
    if len(held_out) and len(dev):
        shared = held_out[duplicate_questions(held_out, dev)["first"].unique().sort()]
        cause = "These held-out questions ask what a dev question asks"
        yield _flagged("shared_facts", shared, len(held_out), cause, 0)
