"""Judges of two answers to one question, as they are shown: asking in both orders is the caller's work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import polars as pl

from judgelab.graders.base import Record, Verdict
from judgelab.graders.judge import Grade
from judgelab.graders.llm.calls import failure, method_of
from judgelab.graders.llm.prompting import TEXT, Block, context_blocks, fenced, instructions, question_blocks
from judgelab.graders.records import record_hash
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema
from judgelab.models.endpoint.settings import EndpointSettings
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
    settings: EndpointSettings
    criterion: str

    def __call__(self, pairs: Sequence[Pair], /) -> list[Verdict]:
        system = f"{instructions('pairwise')}\nCriterion: {self.criterion}"
        replies = complete([_request(system, pair) for pair in pairs], self.settings, "pairs")
        return list(map(self._verdict, pairs, replies))

    def _verdict(self, pair: Pair, reply: Reply) -> Verdict:
        if failed := failure([reply], self.settings):
            return failed
        score = {pair.names[0]: FIRST, pair.names[1]: SECOND, "tie": TIE}.get(reply.value["verdict"])
        status = UNKNOWN if score is None else OK
        return Verdict(score, status, reply.value["reason"], method=method_of([reply], self.settings))


def _request(system: str, pair: Pair) -> Request:
    first, second = pair.names
    answers = [Block(f"answer_{first}", pair.first.answer), Block(f"answer_{second}", pair.second.answer)]
    return Request(
        f"{system}\nVerdict: {first}, {second}, tie, or {UNKNOWN} if you cannot tell.",
        fenced([*question_blocks(pair.first), *_evidence(pair), *answers]),
        object_schema(reason=TEXT, verdict=choice_schema(first, second, "tie", UNKNOWN)),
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
