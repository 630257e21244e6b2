"""The pairwise judge of each back end: a language model, pointwise scores, or the user's own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl
from pydantic import Field

from judgelab.core.hashing import digest
from judgelab.core.settings import Probability, Settings
from judgelab.core.statuses import NOT_APPLICABLE, OK, UNKNOWN
from judgelab.graders.base import Record, Verdict, record_hash
from judgelab.graders.custom import custom_version
from judgelab.graders.judge import Grade, Judge
from judgelab.graders.llm.prompting import (
    TEXT,
    Fenced,
    attributed,
    complete_groups,
    context_blocks,
    failure,
    fenced,
    instructions,
    question_blocks,
)
from judgelab.graders.metric import CODE
from judgelab.graders.plain import plain_record
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema
from judgelab.models.endpoint.retry import CallError
from judgelab.models.target import Call, Result, Target, TargetSettings, call_target
from judgelab.tables.battles import TIE, WINNERS
from judgelab.tables.cells import whole_characters

Order = Literal["both", "average", "random"]
FIRST, SECOND = 1.0, 0.0
NO_SCORES = "no_scores"
_UNANSWERABLE = "The sources do not answer this question. A right answer says so."


class ArenaSettings(Settings):
    pairs: Literal["none", "all", "baseline"] = "none"
    budget: int | None = Field(None, ge=1)  # battles in all, shared evenly among the pairs of systems
    order: Order = "both"
    criterion: str = Field("The answer is true, and gives what the question asks for.", min_length=1)
    style: bool = True
    judge: TargetSettings = Field(default_factory=TargetSettings)  # the user's own, in place of the judge section's
    # For a judge that is no language model: the first metric that both answers have decides, by more than the margin.
    metrics: list[str] = Field(default_factory=lambda: ["correctness", "triad", "answer_relevance"], min_length=1)
    margin: Probability = 0.25


class AnswerPair(NamedTuple):
    first: Record
    second: Record
    names: tuple[str, str] = ("A", "B")


PairJudge = Callable[[Sequence[AnswerPair]], list[Verdict]]  # one verdict per pair, scored FIRST, TIE or SECOND


def by_lead(lead: float, margin: float) -> float:
    """The verdict when the first answer is ahead by `lead`, and it takes more than `margin` to win."""
    return FIRST if lead > margin else SECOND if lead < -margin else TIE


def _by_llm(settings: JudgeSettings, criterion: str, pairs: Sequence[AnswerPair]) -> list[Verdict]:
    def verdict(pair: AnswerPair, reply: Reply) -> Verdict:
        if failed := failure([reply], settings):
            return failed
        score = {pair.names[0]: FIRST, pair.names[1]: SECOND, "tie": TIE}.get(reply.value["verdict"])
        status = UNKNOWN if score is None else OK
        return attributed(Verdict(score, status, reply.value["reason"]), [reply], settings)

    system = f"{instructions('pairwise')}\nCriterion: {criterion}"
    if settings.strip_style:
        pairs = [AnswerPair(plain_record(first), plain_record(second), names) for first, second, names in pairs]
    requests = [[_request(system, pair, repeat) for repeat in range(settings.repeats)] for pair in pairs]
    replies = complete_groups(requests, settings, "pairs")
    return [_majority([verdict(pair, reply) for reply in own]) for pair, own in zip(pairs, replies, strict=True)]


def _majority(verdicts: list[Verdict]) -> Verdict:
    """The median of the repeats that gave a verdict. An even split is a tie."""
    scored = sorted((verdict for verdict in verdicts if verdict.score is not None), key=lambda each: each.score or 0)
    if not scored:
        return verdicts[0]
    low, high = scored[(len(scored) - 1) // 2], scored[len(scored) // 2]
    return low if low.score == high.score else replace(low, score=TIE, reason="Its repeats disagree.")


def _request(system: str, pair: AnswerPair, repeat: int) -> Request:
    first, second = pair.names
    answers = [Fenced(f"answer_{first}", pair.first.answer), Fenced(f"answer_{second}", pair.second.answer)]
    return Request(
        f"{system}\nVerdict: {first}, {second}, tie, or {UNKNOWN} if you cannot tell.",
        fenced([*question_blocks(pair.first), *_evidence(pair), *answers]),
        object_schema(reason=TEXT, verdict=choice_schema(first, second, "tie", UNKNOWN)),
        repeat,
    )


def _evidence(pair: AnswerPair) -> list[Fenced]:
    """The references, or else both sides' contexts. They are sorted, so that they favour neither side."""
    if pair.first.answerable is False:
        return [Fenced("reference", _UNANSWERABLE)]
    references = [Fenced("reference", text) for text in {*pair.first.references, *pair.second.references}]
    contexts = {*context_blocks(pair.first), *context_blocks(pair.second)}
    shown = [block for block in references if block.text.strip()] or contexts
    return sorted(shown, key=lambda block: (block.text, block.date or ""))


def _by_scores(grade: Grade, settings: ArenaSettings, pairs: Sequence[AnswerPair]) -> list[Verdict]:
    """The first of `settings.metrics` that applies to both answers decides, by their pointwise scores."""
    verdicts: dict[AnswerPair, Verdict] = {}
    for metric in settings.metrics:
        undecided = [pair for pair in pairs if pair not in verdicts]
        records = list(dict.fromkeys(record for pair in undecided for record in pair[:2]))
        graded = dict(zip(records, grade(metric, records), strict=True))
        for pair in undecided:
            first, second = graded[pair.first], graded[pair.second]
            if {first.status, second.status} & {*NOT_APPLICABLE, NO_SCORES}:
                continue
            if first.score is None or second.score is None:
                verdicts[pair] = first if first.score is None else second
            else:
                reason = f"{metric} {first.score:.2f} against {second.score:.2f}."
                verdicts[pair] = Verdict(by_lead(first.score - second.score, settings.margin), reason=reason)
    lacking = Verdict(None, NO_SCORES, f"None of {', '.join(settings.metrics)} was scored for both answers.")
    return [verdicts.get(pair, lacking) for pair in pairs]


def _recorded_grades(scores: pl.DataFrame, metric: str, records: Sequence[Record]) -> list[Verdict]:
    """Look the records up in a table of scores. Repeats are averaged."""
    means = scores.filter(metric=metric).group_by("record_hash").agg(pl.mean("score"), pl.first("status"))
    known = {hashed: Verdict(score, status if score is None else OK) for hashed, score, status in means.iter_rows()}
    return [known.get(record_hash(record), Verdict(None, NO_SCORES)) for record in records]


def _by_custom_judge(settings: TargetSettings, criterion: str, pairs: Sequence[AnswerPair]) -> list[Verdict]:
    """Sends one object per pair, in which side a is the one shown first. An endpoint is cached only under a version."""

    def make_calls(name: str, sources: Sequence[Path]) -> list[Call]:
        identity = (name, settings.headers_env, custom_version(settings, sources))
        objects = (_fields(pair, criterion) for pair in pairs)
        return [Call(digest("pair", identity, fields), (fields,), fields) for fields in objects]

    cached = bool(not settings.is_http or settings.version)
    target = Target("custom judge of pairs", "arena.judge", settings, _read, cached)
    return list(map(_verdict, call_target(make_calls, target)))


def _fields(pair: AnswerPair, criterion: str) -> dict[str, Any]:
    a, b, _ = pair
    lists = {"history": a.history, "references": a.references, "contexts_a": a.contexts, "contexts_b": b.contexts}
    texts = {"criterion": criterion, "question": a.question, "answer_a": a.answer, "answer_b": b.answer}
    return texts | {name: list(values) for name, values in lists.items()}


def _read(reply: Any) -> dict[str, Any]:
    winner, reason = (reply.get("winner"), reply.get("reason")) if isinstance(reply, Mapping) else (reply, "")
    word = "".join(filter(str.isalnum, str(winner).lower()))
    if word not in (*WINNERS, UNKNOWN):
        raise ValueError(f"Expected a, b, tie or unknown, alone or as `winner` in an object, and got {reply!r}.")
    return {"score": WINNERS.get(word), "reason": whole_characters(str(reason or ""))}


def _verdict(reply: Result) -> Verdict:
    if isinstance(reply, CallError):
        return Verdict(None, reply.status, reply.detail)
    return Verdict(reply["score"], UNKNOWN if reply["score"] is None else OK, reply["reason"], method="custom")


def pair_judges(
    judges: Mapping[str, JudgeSettings],
    settings: ArenaSettings,
    scores: pl.DataFrame | None,
    supplied: Mapping[str, PairJudge] = {},
) -> dict[str, PairJudge]:
    """A pairwise judge for each pointwise one. Without `scores`, a judge that compares scores makes new ones."""
    if settings.judge.target:
        return {"custom": partial(_by_custom_judge, settings.judge, settings.criterion)}

    def pair_judge(name: str, judge: JudgeSettings) -> PairJudge:
        if judge.backend == "llm":
            return partial(_by_llm, judge, settings.criterion)
        if name in supplied:
            return supplied[name]
        own = pl.col("judge").is_in([name, CODE])
        grade: Grade = Judge(judge).grade if scores is None else partial(_recorded_grades, scores.filter(own))
        return partial(_by_scores, grade, settings)

    return {name: pair_judge(name, judge) for name, judge in judges.items()}
