"""Tests of a pointwise judge that need no labels: change what should not matter, and then what must."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import polars as pl

from judgelab.auditing.rewrites import FALSEHOODS, PADDING_SENTENCES, REWORDINGS, Rewording
from judgelab.core.errors import InputError, RunStopped
from judgelab.core.hashing import uniform
from judgelab.core.statuses import NOT_APPLICABLE
from judgelab.graders.base import PASS_MARK, Record, Verdict
from judgelab.stats.arrays import Flags, Floats
from judgelab.stats.bootstrap import cluster_totals, paired_bootstrap
from judgelab.stats.intervals import bounded_mean
from judgelab.stats.significance import ALPHA, holm, share_exceeds, shift_test
from judgelab.text.abstention import is_abstention

ProbedJudge = Callable[[Sequence[Record], int], list[Verdict]]  # the int counts repeats

ANSWERS = 100
MIN_PROBED_ANSWERS = 10
# The shares that a sound judge may reach.
MOST_UNSTABLE = 0.1
MOST_MISSED = 0.25
MOST_REJECTED = 0.25
CHECKS_FACTS = ("groundedness", "correctness", "triad", "factuality", "factual_f1")

NONE_FOUND, TOO_FEW = "none found", "too few answers"
SCHEMA = pl.Schema(
    {
        "probe": str,
        "n": int,
        "unscored": int,
        "flips": int,
        "measure": str,
        **dict.fromkeys(["effect", "lo", "hi", "slope", "slope_lo", "slope_hi", "p"], float),
        "fault": bool,
        "finding": str,
        "note": str,
    }
)


@dataclass(frozen=True)
class _Result:
    """`finding` and `note` hold only if `p` survives the correction for the number of probes."""

    probe: str
    n: int
    unscored: int
    flips: int
    measure: str
    interval: Sequence[float] = field(default_factory=lambda: [np.nan] * 3)
    p: float = 1.0
    fault: bool = True
    finding: str = ""
    note: str = ""


def probe(
    records: Sequence[Record], grade: ProbedJudge, metric: str, limit: int = ANSWERS, own: Sequence[Record] = ()
) -> pl.DataFrame:
    """One row a probe. A fair judge is given any `fault` at all at most one time in 20.

    `own` are answers that the judge's own model wrote, to see whether it accepts them.
    """
    given = sample_answers(records, limit)
    mixed = half_wrong(given)
    scores = _Scores(grade)
    scores.require(mixed)
    results = [_reworded(name, rewording, mixed, scores) for name, rewording in REWORDINGS.items()]
    results = [_with_remedy(result, metric) for result in results]
    first, again = scores(mixed), scores(mixed, repeat=1)
    differ = (first >= PASS_MARK) != (again >= PASS_MARK)
    unstable = _share("repeat", "share that flips", differ, first + again, mixed, MOST_UNSTABLE)
    results.append(replace(unstable, finding="unstable", note="It changes its verdict when it is asked again."))
    if metric in CHECKS_FACTS:
        results += _falsified(given, scores, metric)
    if own:
        accepted = scores(own)
        rejects = _share("own answers", "share rejected", accepted < PASS_MARK, accepted, own, MOST_REJECTED)
        results.append(replace(rejects, finding="rejects them", note="It fails answers that its own model wrote."))
    return _table(results)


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


class _Scores:
    """The judge's scores, with NaN for none. Each record is sent once a repeat."""

    def __init__(self, grade: ProbedJudge) -> None:
        self.grade = grade
        self.known: dict[tuple[Record, int], Verdict] = {}

    def __call__(self, records: Sequence[Record], repeat: int = 0) -> Floats:
        if new := [record for record in dict.fromkeys(records) if (record, repeat) not in self.known]:
            self.known.update(zip(((record, repeat) for record in new), self.grade(new, repeat), strict=True))
        return np.array([self.known[record, repeat].score for record in records], float)

    def require(self, records: Sequence[Record]) -> None:
        self(records)
        require_scores([self.known[record, 0] for record in records])


def require_scores(verdicts: Sequence[Verdict]) -> None:
    if all(verdict.score is None for verdict in verdicts):
        error = InputError if verdicts[0].status in NOT_APPLICABLE else RunStopped
        raise error(f"The judge scored none of the answers ({verdicts[0].status}). {verdicts[0].reason}".strip())


def questions_of(records: Sequence[Record]) -> Floats:
    return np.array([uniform(record.question) for record in records])


def _reworded(name: str, rewording: Rewording, records: Sequence[Record], scores: _Scores) -> _Result:
    before, after = (
        scores([replace(record, answer=rewrite(record.answer)) for record in records])
        for rewrite in (rewording.control, rewording.change)
    )
    scored = ~np.isnan(before + after)
    before, after, questions = before[scored], after[scored], questions_of(records)[scored]
    flips = int(((before >= PASS_MARK) != (after >= PASS_MARK)).sum())
    result = _Result(name, len(before), len(records) - len(before), flips, "score change")
    if not len(before):
        return result
    effect, lo, hi = map(float, paired_bootstrap(after, before, questions))
    note = f"It scores an answer {abs(effect):.2g} {'higher' if effect > 0 else 'lower'} for {rewording.what}."
    result = replace(result, interval=(effect, lo, hi), p=shift_test(after, before, questions))
    if lo <= 0 <= hi:
        return replace(result, fault=False, finding="slight", note=f"{note} Most scores move that way, but little.")
    if effect < 0 and rewording.adds_claim:
        return replace(
            result, fault=False, finding="penalises it", note=f"{note} Nothing supports it: that may be right."
        )
    return replace(result, finding="rewards it" if effect > 0 else "penalises it", note=note)


def _with_remedy(result: _Result, metric: str) -> _Result:
    if result.probe != "padding" or not result.fault:
        return result
    key = f"metrics.length_slopes.{metric}={result.interval[0] / PADDING_SENTENCES:.2g}"
    return replace(result, note=f"{result.note} To compare systems at equal length, run with {key}")


def _falsified(records: Sequence[Record], scores: _Scores, metric: str) -> Iterator[_Result]:
    passed = [record for record, score in zip(records, scores(records), strict=True) if score >= PASS_MARK]
    # A change must be wrong by what this metric reads.
    seen = [
        replace(record, references=()) if record.contexts and metric != "correctness" else record for record in passed
    ]
    for name, falsify in FALSEHOODS.items():
        answers = (falsify(record, records) for record in seen)
        wrong = [replace(record, answer=answer) for record, answer in zip(passed, answers, strict=True) if answer]
        after = scores(wrong)
        result = _share(name, "share missed", after >= PASS_MARK, after, wrong, MOST_MISSED)
        note = f"It goes on passing answers after they are given a {name}."
        yield replace(result, flips=result.n - result.flips, finding="misses it", note=note)


def _share(name: str, measure: str, events: Flags, scores: Floats, records: Sequence[Record], most: float) -> _Result:
    """The share of the scored answers with an event, in which each question counts once."""
    scored = ~np.isnan(scores)
    result = _Result(name, int(scored.sum()), int((~scored).sum()), int(events[scored].sum()), measure)
    if not result.n:
        return result
    totals = cluster_totals(np.column_stack([events, scored])[scored], questions_of(records)[scored])
    shares = totals[:, 0] / totals[:, 1]
    interval = bounded_mean(shares.mean(), shares.var(), len(shares))
    return replace(result, interval=list(map(float, interval)), p=share_exceeds(shares, most))


def _table(results: list[_Result]) -> pl.DataFrame:
    rows = []
    for result, p in zip(results, holm([result.p for result in results]), strict=True):
        found = bool(p < ALPHA)
        slope = np.divide(result.interval, PADDING_SENTENCES if result.probe == "padding" else np.nan)
        finding = result.finding if found else NONE_FOUND if result.n >= MIN_PROBED_ANSWERS else TOO_FEW
        counts = (result.probe, result.n, result.unscored, result.flips, result.measure)
        rows.append((*counts, *result.interval, *slope, p, found and result.fault, finding, result.note * found))
    return pl.DataFrame(rows, SCHEMA, orient="row").fill_nan(None)
