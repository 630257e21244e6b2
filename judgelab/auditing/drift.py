"""Whether a judge still judges as it did: a fixed set of answers is judged again, and tested against its record."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field

from judgelab.auditing.probes import ProbedJudge, half_wrong, pass_or_fail, questions_of, require_scores, scores_of
from judgelab.core.disk import write_bytes
from judgelab.core.errors import InputError, RunStopped
from judgelab.core.settings import Settings
from judgelab.core.statuses import OUTAGES
from judgelab.graders.base import Record
from judgelab.stats import Floats
from judgelab.stats.bootstrap import paired_bootstrap
from judgelab.stats.significance import ALPHA, holm, mcnemar, shift_test

SENTINELS_FORMAT = 1
RECORDED, STEADY, DRIFTED, VOID = "recorded", "steady", "drifted", "void"
SERVED = "served version"


class Sentinel(Settings):
    record: Record
    scores: tuple[float | None, float | None]  # of two runs, which show how much the judge varies by itself


class Sentinels(Settings):
    format: int = SENTINELS_FORMAT
    judge: dict[str, str]
    sentinels: list[Sentinel] = Field(min_length=1)


def check_drift(
    path: Path, grade: ProbedJudge, identity: Mapping[str, str], answers: Callable[[], Sequence[Record]]
) -> pl.DataFrame:
    """Test the judge against the file; or, where there is none yet, write it from `answers()`.

    `identity` is all that should stay the same, such as the model and each prompt's digest. Returns one row, whose
    `status` is recorded, steady, drifted, or void for a judge that is no longer the recorded one.
    """
    if path.exists():
        return _compare(_read(path), grade, identity, path)
    records = half_wrong(answers())
    (first, served), (second, _) = (_judge_afresh(records, grade, repeat) for repeat in (0, 1))
    runs = pl.DataFrame({"first": first, "second": second}, nan_to_null=True).rows()
    sentinels = [Sentinel(record=record, scores=scores) for record, scores in zip(records, runs, strict=True)]
    saved = Sentinels(judge={**identity, SERVED: served}, sentinels=sentinels)
    write_bytes(path, saved.model_dump_json(indent=1).encode())
    note = f"Recorded the judge's verdicts in {path}. Commit it, and run this again to test for drift."
    return pl.DataFrame([{"status": RECORDED, "n": len(records), "note": note}])


def _compare(saved: Sentinels, grade: ProbedJudge, identity: Mapping[str, str], path: Path) -> pl.DataFrame:
    records = [sentinel.record for sentinel in saved.sentinels]
    first, second = np.array([sentinel.scores for sentinel in saved.sentinels], float).T
    now, served = _judge_afresh(records, grade, repeat=2)
    current, questions = {**identity, SERVED: served}, questions_of(records)
    outcomes = np.nan_to_num(pass_or_fail(np.array([first, now, second])), nan=-1)  # losing a verdict is a flip too
    flips, own_flips = outcomes[1:] != outcomes[0]
    p_flips = mcnemar(flips, own_flips, questions) if flips.sum() > own_flips.sum() else 1.0
    scored = ~np.isnan(now + first)
    pairs = now[scored], first[scored], questions[scored]
    shift, lo, hi = map(float, paired_bootstrap(*pairs)) if scored.any() else (0.0, -1.0, 1.0)
    p = float(holm([p_flips, 1.0 if lo <= 0 <= hi else shift_test(*pairs)]).min())
    note = f"{flips.sum()} of {len(records)} verdicts differ from the record; a repeat then changed {own_flips.sum()}."
    status = DRIFTED if p < ALPHA else STEADY
    if changed := sorted(key for key in {*current, *saved.judge} if current.get(key) != saved.judge.get(key)):
        changes = (f"{key} was {saved.judge.get(key, 'unset')} and is {current.get(key, 'unset')}" for key in changed)
        status, note = VOID, f"This is another judge: {'; '.join(changes)}. {note}"
    if status != STEADY:
        note += f" The calibration is void: score and audit again, then delete {path} to record this judge."
    counts = {"status": status, "n": len(records), "flips": int(flips.sum()), "repeat_flips": int(own_flips.sum())}
    return pl.DataFrame([{**counts, "shift": shift, "lo": lo, "hi": hi, "p": p, "note": note}])


def _judge_afresh(records: Sequence[Record], grade: ProbedJudge, repeat: int) -> tuple[Floats, str]:
    """The scores, and the names under which the judge answered."""
    with _empty_caches():
        verdicts = grade(records, repeat)
    require_scores(verdicts)
    outages = [verdict for verdict in verdicts if verdict.status in OUTAGES]
    if len(outages) > len(verdicts) / 20:
        raise RunStopped(f"{len(outages)} calls to the judge failed, so drift cannot be told: {outages[0].reason}")
    served = {verdict.method for verdict in verdicts if verdict.score is not None}
    return scores_of(verdicts), ", ".join(sorted(served - {""}))


@contextmanager
def _empty_caches() -> Iterator[None]:
    """Every back end finds its cache through this variable."""
    before = os.environ.get("JUDGELAB_CACHE", "")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["JUDGELAB_CACHE"] = folder
        try:
            yield
        finally:
            os.environ["JUDGELAB_CACHE"] = before


def _read(path: Path) -> Sentinels:
    advice = "Restore it from git, or delete it to record the judge again."
    try:
        saved = Sentinels.model_validate_json(path.read_text("utf-8-sig"))
    except ValueError:
        raise InputError(f"{path} is damaged, or was written by a newer judgelab. {advice}") from None
    if saved.format > SENTINELS_FORMAT:
        raise InputError(f"{path} was written by a newer judgelab (format {saved.format}). Upgrade judgelab.")
    return saved
