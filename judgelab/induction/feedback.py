"""Metrics from free-text feedback: AutoLibra (Zhu et al. 2026)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.statuses import OK
from judgelab.graders.base import Record, as_records
from judgelab.graders.own_metrics import grade_rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.induction import by_cues, by_model, remarks
from judgelab.induction.aspects import Aspect, Coverage, Proposal, best_set, coverage_of
from judgelab.induction.common import JudgeGiven, judge_settings, question_groups, write_metric
from judgelab.labelling.sources import remarked_records
from judgelab.labelling.store import LABELS_FILE
from judgelab.stats.arrays import Floats
from judgelab.tables import cells
from judgelab.tables.reader import Source, open_table
from judgelab.tables.records import read_records

FEWEST_RUNS = 10
PARTS = (0, 1, 2, 0, 0)  # of five questions, three are to learn from, one to choose a set on, and one to test it on

Feedback = dict[Record, str]


def induce_from_feedback(
    table: Source | None,
    feedback: str,
    *,
    judge: JudgeGiven = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    labels: str | Path = LABELS_FILE,
) -> dict[str, Any]:
    """Write a rubric in conf/rubrics/ for each behaviour that people remark on, and return how much they cover.

    With no table, the feedback is the reasons of the study's `labels`. `judge` holds keys of that section of
    params.yaml: any back end but `llm` gives the plain form, which uses no model.
    """
    if table is None and feedback != "reason":
        raise InputError(f"Name a table that has the column {feedback!r}, or read the labels with --feedback reason.")
    settings = judge_settings(judge)
    said = read_feedback(remarked_records(Path(labels)) if table is None else table, feedback, columns or {})
    proposal, held_out = choose_metrics(said, settings, seed)
    (result,) = measure([proposal], held_out, settings)
    metrics = []
    for rubric in proposal.rubrics:
        path = write_metric(rubric.name, rubric.model_dump(mode="json", exclude_defaults=True, exclude={"name"}))
        covered = result.covered[rubric.name]
        metrics.append(
            {"name": rubric.name, "file": path.as_posix(), "covered": covered, "criterion": rubric.criterion}
        )
    shares = {key: round(value, 4) for key, value in result._asdict().items() if key != "covered"}
    counts = {"runs": len(said), "held_out_aspects": len(held_out)}
    return {"judge": settings.name if settings.backend == "llm" else "cues", **counts, **shares, "metrics": metrics}


def read_feedback(source: Source, column: str, columns: Mapping[str, str]) -> Feedback:
    """All that was said of each run that has an answer."""
    table = open_table(source)
    texts, records = cells.texts(table.column(column)), read_records(source, columns)
    kept = texts.is_not_null() & (records["status"] == OK)
    said: Feedback = {}
    for record, text in zip(as_records(records.filter(kept)), texts.filter(kept), strict=True):
        said[record] = f"{said[record]}\n{text}" if record in said else text
    if len(said) < FEWEST_RUNS:
        raise InputError(
            f"{table.source} has {len(said)} different answers with {column}. {FEWEST_RUNS} are the fewest."
        )
    return said


def choose_metrics(said: Feedback, judge: JudgeSettings, seed: int = 0) -> tuple[Proposal, list[Aspect]]:
    """The best set of metrics, and the aspects of the questions that had no part in making or choosing it."""
    has_model = judge.backend == "llm"
    parts = _split(said, by_model.MOST_RUNS if has_model else by_cues.MOST_RUNS, seed)
    learning, choosing, held_out = (by_model.ground(p, judge) if has_model else remarks.ground(p) for p in parts)
    proposals = []
    if learning and choosing and held_out:
        proposals = by_model.propose(learning, judge) if has_model else by_cues.propose(learning, choosing)
    if not proposals:
        advice = "" if has_model else ", or let a model read it: judge.backend=llm"
        raise InputError(f"No behaviour stands out in the feedback on {len(said):,} answers. Collect more{advice}.")
    return proposals[best_set(measure(proposals, choosing, judge))], held_out


def _split(said: Feedback, most: Sequence[int], seed: int) -> list[Feedback]:
    records, rng = list(said), np.random.default_rng(seed)
    questions = question_groups(pl.Series([record.question for record in records]))
    part = np.take(PARTS, rng.permutation(questions.max() + 1)[questions], mode="wrap")
    rows = (rng.permutation(np.flatnonzero(part == number))[:limit] for number, limit in enumerate(most))
    return [{records[row]: said[records[row]] for row in some} for some in rows]


def measure(proposals: list[Proposal], aspects: list[Aspect], judge: JudgeSettings) -> list[Coverage]:
    records = list(dict.fromkeys(aspect.record for aspect in aspects))
    signs: dict[object, Floats] = {}
    for rubric in (rubric for proposal in proposals for rubric in proposal.rubrics):
        if (key := rubric.cues or rubric) not in signs:
            verdicts = dict(zip(records, grade_rubric(records, rubric, judge), strict=True))
            signs[key] = 2 * np.array([verdicts[aspect.record].score for aspect in aspects], float) - 1
    return [
        coverage_of(match(aspects), {rubric.name: signs[rubric.cues or rubric] for rubric in rubrics})
        for rubrics, match in proposals
    ]
