"""Aspects of feedback, and how well a set of metrics explains them."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from judgelab.graders.base import Record
from judgelab.graders.llm.rubric import Rubric
from judgelab.induction.common import example_of
from judgelab.stats.arrays import Floats

NEAR_BEST = 0.01
EXAMPLES_PER_VERDICT = 2  # of each verdict


class Aspect(NamedTuple):
    """One remark on one behaviour of a run."""

    record: Record
    feedback: str
    sign: int  # 1 for praise, -1 for a complaint, 0 where the words do not tell
    behaviour: str = ""
    metric: str | None = None  # that it has been matched to


class Proposal(NamedTuple):
    rubrics: list[Rubric]
    match: Callable[[list[Aspect]], list[Aspect]]


class Coverage(NamedTuple):
    coverage: float  # aspects that are matched to a metric whose verdict on that run has their sign
    matched: float  # aspects that are matched to a metric, whatever its verdict
    by_chance: float  # the coverage if each metric's verdicts were dealt to the runs at random
    redundancy: float  # metrics that cover no aspect
    covered: dict[str, int]  # by each metric


def coverage_of(aspects: Sequence[Aspect], signs: Mapping[str, Floats]) -> Coverage:
    """`signs` has each metric's verdict on the run of each aspect: 1, -1, or NaN for none."""
    wanted = np.array([aspect.sign for aspect in aspects])
    covered, matched, by_chance = {}, 0, 0.0
    for name, verdicts in signs.items():
        own = np.array([aspect.metric == name for aspect in aspects])
        covered[name] = int((own & (verdicts == wanted)).sum())
        matched += int(own.sum())
        by_chance += sum(float((own & (wanted == sign)).sum() * (verdicts == sign).mean()) for sign in (1, -1))
    shares = (count / len(aspects) for count in (sum(covered.values()), matched, by_chance))
    return Coverage(next(shares), next(shares), next(shares), list(covered.values()).count(0) / len(covered), covered)


def best_set(results: Sequence[Coverage]) -> int:
    """Of the sets within a point of the best coverage, the place of the least redundant, and then the smallest."""
    enough = max(result.coverage for result in results) - NEAR_BEST
    near = [place for place, result in enumerate(results) if result.coverage >= enough]
    return min(near, key=lambda place: (results[place].redundancy, len(results[place].covered)))


def rubric_of(name: str, criterion: str, show: Sequence[str], aspects: Sequence[Aspect], **more: object) -> Rubric:
    """Its good and bad examples are the first runs that these aspects praise and fault."""
    examples = []
    for sign, verdict in ((1, "pass"), (-1, "fail")):
        runs: dict[str, Aspect] = {}
        for aspect in aspects:
            if aspect.sign == sign:
                runs.setdefault(aspect.record.answer, aspect)
        examples += [
            example_of(each.record, show, each.feedback, verdict) for each in list(runs.values())[:EXAMPLES_PER_VERDICT]
        ]
    values = {"name": name, "version": 1, "criterion": criterion, "show": show, "examples": examples}
    return Rubric.model_validate(values | {"may_not_apply": True} | more)
