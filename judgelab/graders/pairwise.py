"""Judges of two answers to one question, as they are shown: asking in both orders is the caller's work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import polars as pl

from judgelab.graders.base import Record, Verdict
from judgelab.graders.judge import Grade
from judgelab.graders.llm.calls import complete_groups, failure, method_of
from judgelab.graders.llm.prompting import TEXT, Block, context_blocks, fenced, instructions, question_blocks
from judgelab.graders.plain import plain_record
from judgelab.graders.records import record_hash
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema
from judgelab.statuses import NOT_APPLICABLE, OK, UNKNOWN

FIRST, TIE, SECOND = 1.0, 0.5, 0.0
NO_SCORES = "no_scores"
_UNANSWERABLE = "The sources do not answer this question. A right answer says so."


class Pair(NamedTuple):
    first: Record
    second: Record
    names: tuple[str, str] = ("A", "B")


class PairJudge(Protocol):
    def __call__(self, pairs: Sequence[Pair], /) -> list[Verdict]:
        """One verdict a pair. Its score is FIRST, TIE or SECOND."""


def by_lead(lead: float, margin: float) -> float:
    """The verdict when the first answer is ahead by `lead`, and it takes more than `margin` to win."""
    return FIRST if lead > margin else SECOND if lead < -margin else TIE


@dataclass(frozen=True)
class LlmPairJudge:
    settings: JudgeSettings
    criterion: str

    def __call__(self, pairs: Sequence[Pair], /) -> list[Verdict]:
        system = f"{instructions('pairwise')}\nCriterion: {self.criterion}"
        if self.settings.strip_style:
            pairs = [Pair(plain_record(first), plain_record(second), names) for first, second, names in pairs]
        requests = [[_request(system, pair, repeat) for repeat in range(self.settings.repeats)] for pair in pairs]
        replies = complete_groups(requests, self.settings, "pairs")
        return [
            _majority([self._verdict(pair, reply) for reply in own]) for pair, own in zip(pairs, replies, strict=True)
        ]

    def _verdict(self, pair: Pair, reply: Reply) -> Verdict:
        if failed := failure([reply], self.settings):
            return failed
        score = {pair.names[0]: FIRST, pair.names[1]: SECOND, "tie": TIE}.get(reply.value["verdict"])
        status = UNKNOWN if score is None else OK
        return Verdict(score, status, reply.value["reason"], method=method_of([reply], self.settings))


def _majority(verdicts: list[Verdict]) -> Verdict:
    """The median of the repeats that gave a verdict. An even split is a tie."""
    scored = sorted((verdict for verdict in verdicts if verdict.score is not None), key=lambda each: each.score or 0)
    if not scored:
        return verdicts[0]
    low, high = scored[(len(scored) - 1) // 2], scored[len(scored) // 2]
    return low if low.score == high.score else replace(low, score=TIE, reason="Its repeats disagree.")


def _request(system: str, pair: Pair, repeat: int) -> Request:
    first, second = pair.names
    answers = [Block(f"answer_{first}", pair.first.answer), Block(f"answer_{second}", pair.second.answer)]
    return Request(
        f"{system}\nVerdict: {first}, {second}, tie, or {UNKNOWN} if you cannot tell.",
        fenced([*question_blocks(pair.first), *_evidence(pair), *answers]),
        object_schema(reason=TEXT, verdict=choice_schema(first, second, "tie", UNKNOWN)),
        repeat,
    )


def _evidence(pair: Pair) -> list[Block]:
    """The references, or else both sides' contexts. They are sorted, so that they favour neither side."""
    if pair.first.answerable is False:
        return [Block("reference", _UNANSWERABLE)]
    references = [Block("reference", text) for text in {*pair.first.references, *pair.second.references}]
    contexts = {*context_blocks(pair.first), *context_blocks(pair.second)}
    shown = [block for block in references if block.text.strip()] or contexts
    return sorted(shown, key=lambda block: (block.text, block.date or ""))


@dataclass(frozen=True)
class ScorePairJudge:
    """Needs no key: the first of `metrics` that applies to both answers decides, by their pointwise scores."""

    grade: Grade
    metrics: Sequence[str]
    margin: float

    def __call__(self, pairs: Sequence[Pair], /) -> list[Verdict]:
        verdicts: dict[Pair, Verdict] = {}
        for metric in self.metrics:
            undecided = [pair for pair in pairs if pair not in verdicts]
            records = list(dict.fromkeys(record for pair in undecided for record in pair[:2]))
            graded = dict(zip(records, self.grade(metric, records), strict=True))
            for pair in undecided:
                first, second = graded[pair.first], graded[pair.second]
                if {first.status, second.status}.isdisjoint((*NOT_APPLICABLE, NO_SCORES)):
                    verdicts[pair] = self._compare(metric, first, second)
        lacking = Verdict(None, NO_SCORES, f"None of {', '.join(self.metrics)} was scored for both answers.")
        return [verdicts.get(pair, lacking) for pair in pairs]

    def _compare(self, metric: str, first: Verdict, second: Verdict) -> Verdict:
        if first.score is None or second.score is None:
            return first if first.score is None else second
        reason = f"{metric} {first.score:.2f} against {second.score:.2f}."
        return Verdict(by_lead(first.score - second.score, self.margin), reason=reason)


def recorded_grades(scores: pl.DataFrame) -> Grade:
    """Looks records up in a table of scores, where repeats are averaged."""

    def grade(metric: str, records: Sequence[Record]) -> list[Verdict]:
        means = scores.filter(metric=metric).group_by("record_hash").agg(pl.mean("score"), pl.first("status"))
        known = {hashed: Verdict(score, status if score is None else OK) for hashed, score, status in means.iter_rows()}
        return [known.get(record_hash(record), Verdict(None, NO_SCORES)) for record in records]

    return grade
