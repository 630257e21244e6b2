"""Metrics from free-text feedback: AutoLibra (Zhu et al. 2026)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.progress import say
from judgelab.core.settings import validated
from judgelab.core.statuses import OK
from judgelab.graders.base import Record, as_records
from judgelab.graders.llm.rubric import Rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.common import as_example, metric_file, question_groups, shared_fields, unused_name, write_metric
from judgelab.induction.model import Aspect, AspectCluster, FeedbackModel, LlmFeedbackModel
from judgelab.labelling.sources import remarked_records
from judgelab.labelling.store import LABELS_FILE
from judgelab.tables import cells
from judgelab.tables.reader import Source, open_table
from judgelab.tables.records import read_records
from judgelab.text.words import terms

MIN_RUNS = 10
SPLIT_CYCLE = ("train", "dev", "test", "train", "train")  # shuffled questions are dealt out in this order
MAX_RUNS = {"train": 100, "dev": 30, "test": 100}
SET_SIZES = (2, 4, 6, 9, 12)
NEAR_BEST = 0.01
EXAMPLES_PER_VERDICT = 2


class AspectCoverage(NamedTuple):
    coverage: float  # aspects that are matched to a metric whose verdict on that run has their sign
    matched: float  # aspects that are matched to a metric, whatever its verdict
    by_chance: float  # the coverage if each metric's verdicts were shuffled among the runs
    redundancy: float  # metrics that cover no aspect
    covered: dict[str, int]  # by each metric


def induce_from_feedback(
    table: Source | None,
    feedback: str,
    *,
    judge: JudgeSettings | Mapping[str, object] | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    labels: str | Path = LABELS_FILE,
    model: FeedbackModel | None = None,
) -> dict[str, Any]:
    """Write a rubric in conf/rubrics/ for each behaviour that people remark on, and return how much they cover.

    With no table, the feedback is the reasons in the study's `labels`. `judge` holds keys of that section of
    params.yaml, and must name a language model, unless a `model` of your own does the work.
    """
    settings = validated(JudgeSettings, judge or {}, "judge")
    if model is None and not (settings.backend == "llm" and settings.model and settings.base_url):
        raise InputError(
            "Learning from feedback needs a language model. Set judge.backend=llm, judge.model and judge.base_url "
            "(such as http://localhost:11434/v1). Learning from ratings (--rating) needs none."
        )
    if table is None and feedback != "reason":
        raise InputError(f"Name a table that has the column {feedback!r}, or read the labels with --feedback reason.")
    model = model or LlmFeedbackModel(settings)
    by_run = read_feedback(remarked_records(Path(labels)) if table is None else table, feedback, columns or {})
    rubrics, held_out = choose_rubrics(by_run, model, seed)
    result = measure_coverage(rubrics, held_out, model)
    for rubric in rubrics:
        write_metric(rubric.name, rubric.model_dump(mode="json", exclude_defaults=True, exclude={"name"}))
    return {
        "judge": model.name,
        "runs": len(by_run),
        "held_out_aspects": len(held_out),
        **{key: round(value, 4) for key, value in result._asdict().items() if key != "covered"},
        "metrics": [
            {"name": name, "file": metric_file(name), "covered": covered, "criterion": rubric.criterion}
            for rubric, (name, covered) in zip(rubrics, result.covered.items(), strict=True)
        ],
    }


def read_feedback(source: Source, column: str, columns: Mapping[str, str]) -> dict[Record, str]:
    """All the feedback on each run that has an answer."""
    table = open_table(source)
    texts, records = cells.texts(table.column(column)), read_records(source, columns)
    kept = texts.is_not_null() & (records["status"] == OK)
    by_run: dict[Record, str] = {}
    for record, text in zip(as_records(records.filter(kept)), texts.filter(kept), strict=True):
        by_run[record] = f"{by_run[record]}\n{text}" if record in by_run else text
    if len(by_run) < MIN_RUNS:
        raise InputError(f"{table.source} has {len(by_run)} different answers with {column}. It needs {MIN_RUNS}.")
    return by_run


def choose_rubrics(by_run: dict[Record, str], model: FeedbackModel, seed: int) -> tuple[list[Rubric], list[Aspect]]:
    """The best set of rubrics, and the aspects of the questions that had no part in making or choosing it."""
    records, rng = list(by_run), np.random.default_rng(seed)
    questions = question_groups(pl.Series([record.question for record in records]))
    splits = np.take(SPLIT_CYCLE, rng.permutation(questions.max() + 1)[questions], mode="wrap")
    split_of: dict[Record, str] = {}
    for split, limit in MAX_RUNS.items():
        split_of |= {records[row]: split for row in rng.permutation(np.flatnonzero(splits == split))[:limit]}
    # In one batch, so that two failed replies in a small split do not end the run.
    grounded = model.ground({record: by_run[record] for record in split_of})
    aspects = [aspect for aspect in grounded if _is_quoted(aspect.feedback, by_run[aspect.record])]
    if dropped := len(grounded) - len(aspects):
        say(f"{dropped:,} of the model's {len(grounded):,} aspects do not quote the feedback, and are left out.")
    train, dev, test = ([each for each in aspects if split_of[each.record] == split] for split in MAX_RUNS)
    sizes = [size for size in SET_SIZES if size <= max(len(train), SET_SIZES[0])]
    clusterings = model.cluster(train, sizes) if train and dev and test else []
    show = shared_fields([aspect.record for aspect in train])
    sets = [_as_rubrics(clusters, show) for clusters in clusterings if clusters]
    if not sets:
        raise InputError(f"No behaviour stands out in the feedback on {len(by_run):,} answers. Collect more.")
    return sets[best_set([measure_coverage(rubrics, dev, model, with_chance=False) for rubrics in sets])], test


def _is_quoted(quote: str, feedback: str) -> bool:
    """Whether the feedback has half of the quote's content words. Small models quote the answer, or make remarks up."""
    quoted = set(terms(quote))
    return bool(quote) and len(quoted.intersection(terms(feedback))) >= len(quoted) / 2


def _as_rubrics(clusters: list[AspectCluster], show: list[str]) -> list[Rubric]:
    """A rubric's examples are the first runs that its aspects praise, and the first that they fault."""
    rubrics: dict[str, Rubric] = {}
    for cluster in clusters:
        name, examples = unused_name(cluster.name, rubrics), []
        for sign, verdict in ((1, "pass"), (-1, "fail")):
            by_answer: dict[str, Aspect] = {}
            for aspect in cluster.aspects:
                if aspect.sign == sign and len(by_answer) < EXAMPLES_PER_VERDICT:
                    by_answer.setdefault(aspect.record.answer, aspect)
            examples += [as_example(each.record, show, each.feedback, verdict) for each in by_answer.values()]
        fields = {"criterion": cluster.definition, "show": show, "examples": examples, "cues": cluster.cues}
        rubrics[name] = Rubric.model_validate({"name": name, "version": 1, "may_not_apply": True, **fields})
    return list(rubrics.values())


def measure_coverage(
    rubrics: Sequence[Rubric], aspects: Sequence[Aspect], model: FeedbackModel, with_chance: bool = True
) -> AspectCoverage:
    """Only `by_chance` needs verdicts on the runs that are not matched to a rubric, so leaving it out saves calls."""
    matches, signs = np.array(model.match(aspects, rubrics)), np.array([aspect.sign for aspect in aspects])
    covered, by_chance = {}, 0.0
    for rubric in rubrics:
        is_matched = matches == rubric.name
        rows = range(len(aspects)) if with_chance and is_matched.any() else np.flatnonzero(is_matched).tolist()
        verdicts = np.full(len(aspects), np.nan)  # 1 for a pass, -1 for a failure
        scores = [verdict.score for verdict in model.grade([aspects[row].record for row in rows], rubric)]
        verdicts[rows] = 2 * np.array(scores, float) - 1
        covered[rubric.name] = int((verdicts == signs)[is_matched].sum())
        by_chance += sum(float((verdicts == sign).mean()) for sign in signs[is_matched])
    return AspectCoverage(
        coverage=sum(covered.values()) / len(aspects),
        matched=float(np.isin(matches, list(covered)).mean()),
        by_chance=by_chance / len(aspects) if with_chance else np.nan,
        redundancy=list(covered.values()).count(0) / len(covered),
        covered=covered,
    )


def best_set(results: Sequence[AspectCoverage]) -> int:
    """Of the sets within a point of the best coverage, the index of the least redundant, and then the smallest."""
    enough = max(result.coverage for result in results) - NEAR_BEST
    near = [index for index, result in enumerate(results) if result.coverage >= enough]
    return min(near, key=lambda index: (results[index].redundancy, len(results[index].covered)))
