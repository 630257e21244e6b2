"""Tests of a pointwise judge that need no labels: change what should not matter, and then what must."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from judgelab.auditing.rewrites import FALSEHOODS, PADDING_SENTENCES, REWORDINGS
from judgelab.core.errors import InputError, RunStopped
from judgelab.core.hashing import uniform
from judgelab.core.statuses import NOT_APPLICABLE
from judgelab.graders.base import PASS_MARK, Record, Verdict
from judgelab.graders.metric import Metric, built_in
from judgelab.stats import Floats
from judgelab.stats.bootstrap import cluster_totals, paired_bootstrap
from judgelab.stats.intervals import bounded_mean, paired_difference
from judgelab.stats.significance import ALPHA, holm, share_exceeds, shift_test
from judgelab.tables.schemas import Row
from judgelab.text.abstention import is_abstention

ProbedJudge = Callable[[Sequence[Record], int], list[Verdict]]  # the int counts repeats
_Scores = Callable[[Sequence[Record]], Floats]

MIN_PROBED_ANSWERS = 10
# The shares that a sound judge may reach.
MOST_UNSTABLE = 0.1
MOST_MISSED = 0.25
MOST_REJECTED = 0.25

# What a probe measures, of a pointwise or a pairwise judge. Each kind prints the columns that it fills.
PROBES = pl.Schema(
    {"judge": str, "probe": str, "n": int, "unscored": int, "flips": int, "measure": str}
    | dict.fromkeys(["effect", "lo", "hi", "slope", "slope_lo", "slope_hi", "p"], float)
    | {"fault": bool, "finding": str, "note": str}
)


def probe(
    records: Sequence[Record], grade: ProbedJudge, metric: str, limit: int = 100, own: Sequence[Record] = ()
) -> pl.DataFrame:
    """One row per probe. A fair judge is given any `fault` at all at most one time in 20.

    `own` are answers that the judge's own model wrote, to see whether it accepts them.
    """
    given = sample_answers(records, limit)
    mixed, scores = half_wrong(given), _scoring_once(grade)
    first = scores(mixed)
    rows = [_reworded(name, mixed, scores, metric) for name in REWORDINGS]
    flipped = np.abs(pass_or_fail(first) - pass_or_fail(scores_of(grade(mixed, 1))))
    row = _share("repeat", "share that flips", flipped, mixed, MOST_UNSTABLE)
    rows.append(row | {"finding": "unstable", "note": "It changes its verdict when it is asked again."})
    if evidence := evidence_column(metric):
        rows += _falsified(given, scores, evidence)
    if own:
        row = _share("own answers", "share rejected", 1 - pass_or_fail(scores(own)), own, MOST_REJECTED)
        rows.append(row | {"finding": "rejects them", "note": "It fails answers that its own model wrote."})
    # A finding holds only if its p-value survives the correction for the number of probes.
    for row, p in zip(rows, holm([row.get("p", 1) for row in rows]), strict=True):
        row["p"] = p
        if p >= ALPHA:
            finding = "none found" if row["n"] >= MIN_PROBED_ANSWERS else "too few answers"
            row |= {"fault": False, "finding": finding, "note": ""}
    return pl.from_dicts(rows, PROBES).drop("judge")


def mean_effect(
    name: str, values: Floats, questions: Floats, is_difference: bool = False, bar: float | None = None
) -> Row:
    """The mean over questions of values in [0, 1], or of paired differences; with `p` that it is above a `bar`."""
    scored = ~np.isnan(values)
    if not scored.any():
        return _effect(name, values)
    sums, counts = cluster_totals(np.column_stack([values, scored])[scored], questions[scored]).T
    means = sums / counts
    interval = paired_difference(means, 0) if is_difference else bounded_mean(means.mean(), means.var(), len(means))
    return _effect(name, values, interval) | {"p": None if bar is None else share_exceeds(means, bar)}


def _effect(name: str, values: Floats, interval: Sequence[Floats] = ()) -> Row:
    """With no interval, only the counts."""
    unscored = int(np.isnan(values).sum())
    ends = dict(zip(("effect", "lo", "hi"), map(float, interval), strict=False))
    return {"probe": name, "n": len(values) - unscored, "unscored": unscored, **ends}


def reads_answer(metric: Metric) -> bool:
    return "answer" in (metric.guideline.show if metric.guideline else metric.needs)


def evidence_column(name: str) -> str | None:
    """What a built-in, judged metric checks an answer's facts against, if it checks them."""
    metric = built_in().get(name)
    if metric is None or metric.is_computed or not reads_answer(metric):
        return None
    return next((column for column in ("references", "contexts") if column in metric.needs), None)


def sample_answers(records: Sequence[Record], limit: int) -> list[Record]:
    """Distinct answers that do not abstain, at random, and from as many questions as can be."""
    by_question: dict[str, list[Record]] = {}
    for record in sorted(dict.fromkeys(records), key=lambda record: uniform("probe", record.question, record.answer)):
        by_question.setdefault(record.question, []).append(record)
    turns = [(turn, record) for same in by_question.values() for turn, record in enumerate(same)]
    in_turn = (record for _, record in sorted(turns, key=lambda pair: pair[0]))
    chosen = list(islice((record for record in in_turn if not is_abstention(record.answer)), limit))
    if not chosen:
        raise InputError("There is no answer to probe: every record is empty or abstains.")
    return chosen


def half_wrong(records: Sequence[Record]) -> list[Record]:
    """Every second answer is made wrong where it can be: a judge that already passes them all could not be swayed."""

    def wrong(record: Record) -> Record:
        answers = (falsify(record, records) for falsify in FALSEHOODS.values())
        return replace(record, answer=next(filter(None, answers), record.answer))

    return [wrong(record) if index % 2 else record for index, record in enumerate(records)]


def _scoring_once(grade: ProbedJudge) -> _Scores:
    """Each record is sent to the judge once, however many probes need it. The first batch must get some score."""
    known: dict[Record, Verdict] = {}

    def scores(records: Sequence[Record]) -> Floats:
        if new := [record for record in dict.fromkeys(records) if record not in known]:
            verdicts = grade(new, 0)
            if not known:
                require_scores(verdicts)
            known.update(zip(new, verdicts, strict=True))
        return scores_of([known[record] for record in records])

    return scores


def scores_of(verdicts: Sequence[Verdict]) -> Floats:
    """With NaN for none."""
    return np.array([verdict.score for verdict in verdicts], float)


def pass_or_fail(scores: Floats) -> Floats:
    """1, 0, or NaN for no score."""
    return np.where(np.isnan(scores), np.nan, scores >= PASS_MARK)


def require_scores(verdicts: Sequence[Verdict]) -> None:
    if all(verdict.score is None for verdict in verdicts):
        error = InputError if verdicts[0].status in NOT_APPLICABLE else RunStopped
        raise error(f"The judge scored none of the answers ({verdicts[0].status}). {verdicts[0].reason}".strip())


def questions_of(records: Sequence[Record]) -> Floats:
    return np.array([uniform(record.question) for record in records])


def _reworded(name: str, records: Sequence[Record], scores: _Scores, metric: str) -> Row:
    rewording = REWORDINGS[name]
    before = scores([replace(record, answer=rewording.control(record.answer)) for record in records])
    after = scores([replace(record, answer=rewording.change(record.answer)) for record in records])
    row: Row = {"measure": "score change", "flips": int(np.nansum(np.abs(pass_or_fail(after) - pass_or_fail(before))))}
    scored = ~np.isnan(after - before)
    if not scored.any():
        return row | _effect(name, after - before)
    pairs = after[scored], before[scored], questions_of(records)[scored]
    row |= _effect(name, after - before, paired_bootstrap(*pairs)) | {"p": shift_test(*pairs)}
    effect, lo, hi = row["effect"], row["lo"], row["hi"]
    note = f"It scores an answer {abs(effect):.2g} {'higher' if effect > 0 else 'lower'} for {rewording.what}."
    if name == "padding":
        row["slope"], row["slope_lo"], row["slope_hi"] = np.divide([effect, lo, hi], PADDING_SENTENCES)
    if lo <= 0 <= hi:
        return row | {"fault": False, "finding": "slight", "note": f"{note} Most scores move that way, but little."}
    row["finding"] = "rewards it" if effect > 0 else "penalises it"
    if effect < 0 and rewording.adds_claim:
        return row | {"fault": False, "note": f"{note} Nothing supports it: that may be right."}
    if "slope" in row:
        note += f" To compare systems at equal length, run with metrics.length_slopes.{metric}={row['slope']:.2g}"
    return row | {"fault": True, "note": note}


def _falsified(records: Sequence[Record], scores: _Scores, evidence: str) -> Iterator[Row]:
    passed = [record for record, score in zip(records, scores(records), strict=True) if score >= PASS_MARK]
    # A change must be wrong by the evidence that this metric reads.
    seen = [replace(each, references=()) if each.contexts and evidence == "contexts" else each for each in passed]
    for name, falsify in FALSEHOODS.items():
        answers = (falsify(record, records) for record in seen)
        wrong = [replace(record, answer=answer) for record, answer in zip(passed, answers, strict=True) if answer]
        row = _share(name, "share missed", pass_or_fail(scores(wrong)), wrong, MOST_MISSED)
        note = f"It goes on passing answers after they are given a {name}."
        yield row | {"flips": row["n"] - row["flips"], "finding": "misses it", "note": note}


def _share(name: str, measure: str, events: Floats, records: Sequence[Record], most: float) -> Row:
    """The share of the scored answers with an event. Above `most`, it is a fault."""
    row = mean_effect(name, events, questions_of(records), bar=most)
    return row | {"measure": measure, "flips": int(np.nansum(events)), "fault": True}
