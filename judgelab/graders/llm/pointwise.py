"""Judging each answer by a rubric. Answer relevance and correctness are two such rubrics."""

import json
import math
from collections.abc import Mapping, Sequence

from judgelab.core.paths import conf_file
from judgelab.core.statuses import DOES_NOT_APPLY, UNKNOWN
from judgelab.graders.base import Record, Verdict
from judgelab.graders.llm.prompting import (
    TEXT,
    Fenced,
    can_follow,
    complete_groups,
    context_blocks,
    failure,
    fenced,
    instructions,
    method_of,
    question_blocks,
)
from judgelab.graders.llm.rubric import Example, Rubric, load_rubric
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.models.endpoint.messages import Reply, Request, TokenLogprobs, choice_schema, object_schema


def answer_relevance(records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0) -> list[Verdict]:
    return grade_by_rubric(records, load_rubric(conf_file("rubrics/answer_relevance.yaml")), settings, repeat)


def grade_correctness(records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0) -> list[Verdict]:
    return grade_by_rubric(records, load_rubric(conf_file("rubrics/correctness.yaml")), settings, repeat)


def grade_by_rubric(
    records: Sequence[Record], rubric: Rubric, settings: LlmJudgeSettings, repeat: int = 0
) -> list[Verdict]:
    """One call a record, and with `solve_first` one more for each question."""
    lacking = [_lacking(record, rubric) for record in records]
    ready = [record for record, lack in zip(records, lacking, strict=True) if not lack]
    solutions = _solve(ready, rubric, settings, repeat)
    system = _system(rubric)
    schema = object_schema(reason=TEXT, verdict=choice_schema(*rubric.verdicts))

    def request(record: Record, solved: list[Reply]) -> Request:
        blocks = [*(Fenced("your_solution", reply.text) for reply in solved), *record_blocks(record, rubric.show)]
        return Request(system, fenced(blocks), schema, repeat, logprobs=rubric.weighted)

    groups = [[request(r, solved)] if can_follow(solved) else [] for r, solved in zip(ready, solutions, strict=True)]
    replies = complete_groups(groups, settings, rubric.name)
    verdicts = (_verdict([*solved, *own], rubric, settings) for solved, own in zip(solutions, replies, strict=True))
    return [lack or next(verdicts) for lack in lacking]


def _lacking(record: Record, rubric: Rubric) -> Verdict | None:
    if "references" in rubric.show and not record_blocks(record, ["references"]):
        return Verdict(None, "no_reference", f"The rubric {rubric.name} needs a reference answer.")
    if "contexts" in rubric.show and not context_blocks(record):
        return Verdict(None, "no_contexts", f"The rubric {rubric.name} needs a context.")
    return None


def record_blocks(record: Record, show: Sequence[str]) -> list[Fenced]:
    fields = {
        "question": question_blocks(record),
        "contexts": context_blocks(record),
        "references": [Fenced("reference", text) for text in record.references if text.strip()],
        "steps": [Fenced("step", text) for text in record.steps],
        "answer": [Fenced("answer", record.answer)],
    }
    return [block for name, blocks in fields.items() if name in show for block in blocks]


def _solve(records: list[Record], rubric: Rubric, settings: LlmJudgeSettings, repeat: int) -> list[list[Reply]]:
    """The judge's own solution comes from a call that does not show the answer, whose errors it would copy."""
    if not rubric.solve_first:
        return [[] for _ in records]
    system = instructions("solve")
    shown = [name for name in rubric.show if name in ("question", "contexts")]
    requests = [[Request(system, fenced(record_blocks(record, shown)), trial=repeat)] for record in records]
    return complete_groups(requests, settings, f"{rubric.name} solutions")


def _system(rubric: Rubric) -> str:
    lines = [instructions("rubric"), f"Criterion: {rubric.criterion}"]
    if rubric.scale is None:
        lines.append(f"Verdict: pass, fail, or {UNKNOWN} if you cannot tell.")
    else:
        lines.append(f"Verdict: {min(rubric.scale)} to {max(rubric.scale)}, or {UNKNOWN} if you cannot tell.")
        lines += [f"{level}: {meaning}" for level, meaning in sorted(rubric.scale.items())]
    if rubric.may_not_apply:
        lines.append(f"If the criterion has no bearing on this case, the verdict is {DOES_NOT_APPLY}.")
    if rubric.solve_first:
        lines.append("You solved the question before you saw the answer. Compare the two; either may be wrong.")
    return "\n".join([*lines, *(_example(example, rubric.show) for example in rubric.examples)])


def _example(example: Example, show: Sequence[str]) -> str:
    record = Record(example.question, example.answer, example.contexts, example.references, steps=example.steps)
    reply = json.dumps({"reason": example.reason, "verdict": example.verdict}, ensure_ascii=False)
    return f"\nExample:\n{fenced([block for block in record_blocks(record, show) if block.text])}\n{reply}"


def _verdict(replies: list[Reply], rubric: Rubric, settings: LlmJudgeSettings) -> Verdict:
    if failed := failure(replies, settings):
        return failed
    reason, verdict = (replies[-1].value[key] for key in ("reason", "verdict"))
    details = [f"rubric {rubric.name} {rubric.version}"]
    if verdict not in rubric.levels:
        return Verdict(None, verdict, reason, method=method_of(replies, settings, *details))
    weighted = weighted_score(replies[-1].last_tokens, verdict, rubric.levels) if rubric.weighted else None
    if rubric.weighted:
        details.append("not weighted" if weighted is None else "weighted")
    score = rubric.levels[verdict] if weighted is None else weighted
    return Verdict(score, reason=reason, method=method_of(replies, settings, *details))


def weighted_score(tokens: Sequence[TokenLogprobs], verdict: str, levels: Mapping[str, float]) -> float | None:
    """sum(p s) / sum(p) over the levels that were likely in the verdict's place. None if the server gave none."""
    written = [(_word(token), likely) for token, likely in tokens if _word(token)]
    if not written or written[-1][0] != verdict:
        return None
    likely = [(levels[_word(token)], logprob) for token, logprob in written[-1][1].items() if _word(token) in levels]
    total = sum(math.exp(logprob) for _, logprob in likely)
    return sum(score * math.exp(logprob) for score, logprob in likely) / total if total else None


def _word(token: str) -> str:
    """A token without the punctuation that JSON puts around a value. An end-of-turn token is no word."""
    return "" if token.startswith("<") else token.strip(" \t\r\n\"'`:,.{}[]*").casefold()
