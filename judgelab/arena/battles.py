"""From a table of records to a table of battles, by one judge or a jury."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import polars as pl

from judgelab.arena.judges import FIRST, SECOND, AnswerPair, ArenaSettings, Order, PairJudge
from judgelab.arena.ranking import STYLE_FEATURES, style_of
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.hashing import uniform
from judgelab.core.statuses import OK
from judgelab.graders.base import Verdict, as_records, hashes_of
from judgelab.tables.battles import TIE


class BattleOutcome(NamedTuple):
    # Each order's verdict is a, b or tie. It names the answer, not its position, and is None where none was given.
    a_shown_first: str | None
    b_shown_first: str | None
    score_a: float | None
    status: str
    reason: str


OUTCOME = pl.Schema(dict.fromkeys(BattleOutcome._fields, str) | {"score_a": float})
BATTLES = pl.Schema(
    {"question_id": pl.String(), "trial": pl.Int32()}
    | dict.fromkeys(("model_a", "model_b", "record_hash_a", "record_hash_b", "judge"), pl.String())
    | dict(OUTCOME)
    | {f"{feature}_{side}": pl.Int64() for feature in STYLE_FEATURES for side in "ab"}
)
SCORE_OF = {"a": FIRST, "tie": TIE, "b": SECOND}
NAME_OF: dict[float | None, str] = {score: name for name, score in SCORE_OF.items()}


def judge_battles(
    records: pl.DataFrame, settings: ArenaSettings, judges: Mapping[str, PairJudge], baseline: str | None, seed: int
) -> pl.DataFrame:
    """One row for each battle and judge. Two systems battle on each question and trial that both of them have."""
    chosen = choose_battles(records, settings, baseline, seed)
    if chosen.is_empty():
        return BATTLES.to_frame()
    answers = as_records(records)
    rows = chosen.select("row_a", "row_b").rows()
    unanswered = [
        None if status == OK else BattleOutcome(None, None, None, status, f"{system} gave no answer.")
        for system, status in records.select("system", "status").iter_rows()
    ]
    blocked = [unanswered[a] or unanswered[b] for a, b in rows]
    pairs = [AnswerPair(answers[a], answers[b]) for (a, b), why in zip(rows, blocked, strict=True) if not why]
    described = style_of(records["answer"]).with_columns(hashes_of(answers))
    for side in "ab":
        chosen = chosen.hstack(described[chosen[f"row_{side}"]].select(pl.all().name.suffix(f"_{side}")))
    tables = []
    for name, judge in judges.items():
        judged = iter(judge_pairs(pairs, judge, settings.order, seed))
        outcomes = pl.DataFrame([tuple(why or next(judged)) for why in blocked], OUTCOME, orient="row")
        tables.append(chosen.hstack(outcomes).with_columns(judge=pl.lit(name)).select(BATTLES.names()))
    return pl.concat(tables).cast(BATTLES)


def choose_battles(records: pl.DataFrame, settings: ArenaSettings, baseline: str | None, seed: int) -> pl.DataFrame:
    """The battles' keys, with each side's row in `records`. A larger budget keeps the battles of a smaller one."""
    key = ["question_id", "trial"]
    rows = records.select("system", *key).with_row_index("row")
    a, b = (rows.rename({"system": f"model_{side}", "row": f"row_{side}"}) for side in "ab")
    pairs = _pairs_of_systems(sorted(rows["system"].unique()), settings, baseline)
    battles = pl.DataFrame(pairs, {"model_a": str, "model_b": str}, orient="row").with_row_index("pair")
    battles = battles.join(a, on="model_a").join(b, on=["model_b", *key])
    if settings.budget and battles.height > settings.budget:
        draws = [uniform(seed, *battle) for battle in battles.select(*key, "model_a", "model_b").iter_rows()]
        turn = pl.col("draw").rank("ordinal").over("pair")
        battles = battles.with_columns(draw=pl.Series(draws)).sort(turn, "pair").head(settings.budget)
    return battles.sort(*key, "model_a", "model_b").select(*key, "model_a", "model_b", "row_a", "row_b")


def _pairs_of_systems(systems: list[str], settings: ArenaSettings, baseline: str | None) -> list[tuple[str, str]]:
    if settings.pairs == "none" or len(systems) < 2:
        return []
    if settings.pairs == "baseline":
        if baseline not in systems:
            hint = did_you_mean(baseline or "", systems)
            raise InputError(f"arena.pairs is baseline, so metrics.baseline must name a system. {hint}")
        return [(system, baseline) for system in systems if system != baseline]
    # Neighbours on a ring come first, so that even the smallest budget links every system.
    places = sorted(combinations(range(len(systems)), 2), key=lambda p: min(p[1] - p[0], len(systems) - p[1] + p[0]))
    return [(systems[a], systems[b]) for a, b in places]


def judge_pairs(
    pairs: Sequence[AnswerPair], judge: PairJudge, order: Order = "both", seed: int = 0
) -> list[BattleOutcome]:
    """The outcome of each pair, whose first record is side a. Identical answers tie without being judged."""
    plans = [_showings(pair, order, seed) for pair in pairs]
    asked = list(dict.fromkeys(shown for plan in plans for shown in plan if shown))
    verdicts: dict[AnswerPair | None, Verdict] = dict(zip(asked, judge(asked), strict=True)) if asked else {}
    return [_outcome(verdicts.get(forward), verdicts.get(backward), order) for forward, backward in plans]


def _showings(pair: AnswerPair, order: Order, seed: int) -> tuple[AnswerPair | None, AnswerPair | None]:
    """What the judge sees with a first, and with b first. None is an order that it is not asked."""
    a, b, names = pair
    if a.answer.strip() == b.answer.strip():
        return None, None
    if order != "random":
        return pair, AnswerPair(b, a, names)
    return (pair, None) if uniform(seed, a.question, a.answer, b.answer) < 0.5 else (None, AnswerPair(b, a, names))


def _outcome(forward: Verdict | None, backward: Verdict | None, order: Order) -> BattleOutcome:
    given = [verdict for verdict in (forward, backward) if verdict]
    if not given:
        return BattleOutcome(None, None, TIE, OK, "The answers are the same.")
    a_first = forward.score if forward else None
    b_first = 1 - backward.score if backward and backward.score is not None else None
    named = NAME_OF.get(a_first), NAME_OF.get(b_first)
    if failed := next((verdict for verdict in given if verdict.score is None), None):
        return BattleOutcome(*named, None, failed.status, failed.reason)
    scores = [score for score in (a_first, b_first) if score is not None]
    score = TIE if order == "both" and a_first != b_first else sum(scores) / len(scores)
    reasons = [f"With {side} first: {v.reason}" for side, v in (("a", forward), ("b", backward)) if v and v.reason]
    return BattleOutcome(*named, score, OK, "\n".join(reasons))
