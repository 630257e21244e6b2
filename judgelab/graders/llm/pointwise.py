"""Judging each answer by a rubric. Several built-in metrics are such rubrics."""

import json
import math
from collections.abc import Mapping, Sequence

from judgelab.core.paths import conf_file
from judgelab.core.statuses import DOES_NOT_APPLY, UNKNOWN
from judgelab.graders.base import Record, Verdict, grade_rest
from judgelab.graders.llm import prompting
from judgelab.graders.llm.prompting import TEXT, Fenced, attributed, context_blocks, fenced, instructions
from judgelab.graders.llm.rubric import Example, Rubric, load_rubric
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.metric import Grader
from judgelab.models.endpoint.messages import Reply, Request, TokenLogprobs, choice_schema, object_schema


def shipped_rubric(name: str) -> Grader:
    """The `llm` method of a built-in metric that is one rubric, conf/rubrics/NAME.yaml."""
    file = f"rubrics/{name}.yaml"
    return lambda records, judge: grade_by_rubric(records, load_rubric(conf_file(file)), judge.settings, judge.repeat)


def grade_by_rubric(
    records: Sequence[Record], rubric: Rubric, settings: LlmJudgeSettings, repeat: int = 0
) -> list[Verdict]:
    """One call per record, and with `solve_first` one more for each question."""
    system, schema = _system(rubric), object_schema(reason=TEXT, verdict=choice_schema(*rubric.verdicts))

    def requests(record: Record, solved: list[Reply]) -> list[Request]:
        if not prompting.can_follow(solved):
            return []
        blocks = [*(Fenced("your_solution", reply.text) for reply in solved), *record_blocks(record, rubric.show)]
        return [Request(system, fenced(blocks), schema, repeat, logprobs=rubric.weighted)]

    def grade(ready: list[Record]) -> list[Verdict]:
        solutions = _solve(ready, rubric, settings, repeat)
        replies = prompting.complete_groups(list(map(requests, ready, solutions)), settings, rubric.name)
        return [_verdict(solved + own, rubric, settings) for solved, own in zip(solutions, replies, strict=True)]

    return grade_rest(records, [_lacking(record, rubric) for record in records], grade)


def _lacking(record: Record, rubric: Rubric) -> Verdict | None:
    if "references" in rubric.show and not record_blocks(record, ["references"]):
        return Verdict(None, "no_reference", f"The rubric {rubric.name} needs a reference answer.")
    if "contexts" in rubric.show and not context_blocks(record):
        return Verdict(None, "no_contexts", f"The rubric {rubric.name} needs a context.")
    return None


def record_blocks(record: Record, show: Sequence[str]) -> list[Fenced]:
    fields = {
        "question": prompting.question_blocks(record),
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
    return prompting.complete_groups(requests, settings, f"{rubric.name} solutions")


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
    if failed := prompting.failure(replies, settings):
        return failed
    reason, verdict = (replies[-1].value[key] for key in ("reason", "verdict"))
    details = [f"rubric {rubric.name} {rubric.version}"]
    if verdict not in rubric.levels:
        return attributed(Verdict(None, verdict, reason), replies, settings, *details)
    weighted = weighted_score(replies[-1].last_tokens, verdict, rubric.levels) if rubric.weighted else None
    if rubric.weighted:
        details.append("not weighted" if weighted is None else "weighted")
    score = rubric.levels[verdict] if weighted is None else weighted
    return attributed(Verdict(score, reason=reason), replies, settings, *details)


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
