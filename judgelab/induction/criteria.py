"""Candidate criteria that a language model writes, from a few rated answers."""

from collections.abc import Sequence

import numpy as np

from judgelab.graders.base import Record
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.llm.prompting import TEXT, Fenced
from judgelab.graders.llm.rubric import Rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.common import array_of, ask, example_of, excerpt_blocks, free_name
from judgelab.models.endpoint.messages import object_schema
from judgelab.stats.arrays import Floats

SINGLE, SCALED, EXAMPLES, REWRITES = 10, 5, 4, 2
LEVELS = range(1, 6)

_NAMED = {"name": TEXT, "criterion": TEXT}
_SCHEMA = object_schema(
    single=array_of(object_schema(**_NAMED)),
    scaled=array_of(object_schema(**_NAMED, **{str(level): TEXT for level in LEVELS})),
    overall=TEXT,
)
_ENDS = {1: "Among the worst.", 5: "Among the best."}


def write_criteria(records: Sequence[Record], ratings: Floats, show: list[str], judge: JudgeSettings) -> list[Rubric]:
    """Pass-or-fail criteria, rubrics with a scale, a judge with examples and an optimised one. Ratings are 0 to 1."""
    levels = [str(round(1 + 4 * rating)) for rating in ratings]
    cases = [[*excerpt_blocks(r, show), Fenced("rating", level)] for r, level in zip(records, levels, strict=True)]
    (reply,) = ask("criteria", [([block for case in cases for block in case], _SCHEMA)], judge)
    rubrics: dict[str, Rubric] = {}

    def add(name: str, criterion: str, **more: object) -> Rubric:
        name = free_name(name, rubrics)
        rubrics[name] = Rubric.model_validate({"name": name, "version": 1, "criterion": criterion, "show": show} | more)
        return rubrics[name]

    for entry in [*reply["single"][:SINGLE], *reply["scaled"][:SCALED]]:
        if entry["criterion"].strip():
            add(entry["name"], entry["criterion"], scale={n: entry[str(n)] for n in LEVELS} if "1" in entry else None)
    overall = reply["overall"].strip() or "How would people rate the answer?"
    spread = np.argsort(ratings)[np.linspace(0, len(ratings) - 1, EXAMPLES).astype(int)]
    examples = [example_of(records[row], show, "A person rated it so.", levels[row]) for row in spread]
    add("like_the_examples", overall, scale=_ENDS, examples=examples)
    first = add("optimised", overall, scale=_ENDS)
    rubrics[first.name] = _optimised(first, records, ratings, cases, judge)
    return list(rubrics.values())


def _optimised(
    rubric: Rubric, records: Sequence[Record], ratings: Floats, cases: list[list[Fenced]], judge: JudgeSettings
) -> Rubric:
    """The model rewrites the criterion in view of its worst errors. The wording with the least error is kept."""
    tried = []
    for rewrites_left in range(REWRITES, -1, -1):
        verdicts = grade_by_rubric(records, rubric, judge)
        errors = np.nan_to_num(np.abs(np.array([verdict.score for verdict in verdicts], float) - ratings), nan=1)
        tried.append((errors.mean(), rubric))
        if rewrites_left:
            blocks = [Fenced("criterion", rubric.criterion)]
            for row in np.argsort(-errors)[:EXAMPLES]:
                blocks += [
                    *cases[row],
                    Fenced("judged", f"{1 + 4 * (verdicts[row].score or 0):g}: {verdicts[row].reason}"),
                ]
            (reply,) = ask("rewrite", [(blocks, object_schema(criterion=TEXT))], judge)
            rubric = rubric.model_copy(update={"criterion": reply["criterion"].strip() or rubric.criterion})
    return min(tried, key=lambda trial: trial[0])[1]
