"""Groundedness: whether the contexts support every claim of the answer. The methods with no LLM are in grounding/."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from judgelab.core.statuses import UNKNOWN
from judgelab.graders.base import Part, Record, Verdict
from judgelab.graders.claims import Claim, combine, split_claims
from judgelab.graders.grounding.calibration import grade
from judgelab.graders.grounding.findings import Method
from judgelab.graders.llm import prompting
from judgelab.graders.llm.prompting import ENTRIES_PER_CALL, TEXT, Entry, Fenced, Listing, fenced
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.metric import REFUSED, Grader, Guideline, Metric
from judgelab.graders.settings import GroundingSettings
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema
from judgelab.text.abstention import is_abstention

_CLAIMS = object_schema(claims={"type": "array", "items": object_schema(quote=TEXT, claim=TEXT)})
_RANKS = ("unsupported", UNKNOWN, "supported")
_ENTRY = object_schema(evidence=TEXT, reason=TEXT, verdict=choice_schema("supported", "unsupported", UNKNOWN))
_NO_CONTEXT: Entry = {"evidence": "", "reason": "There is no context.", "verdict": "unsupported"}


def groundedness(
    records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0, grounding: GroundingSettings | None = None
) -> list[Verdict]:
    """One call for all of a record's claims. Over several windows of context, a claim keeps its best verdict."""
    splits = _ask_for_claims(records, settings)
    claims = list(map(_claims, records, splits))
    listings = [
        list(_listings(record, own, settings.window_chars)) if prompting.can_follow(split) else []
        for record, own, split in zip(records, claims, splits, strict=True)
    ]
    judged = prompting.judge_listings("groundedness", listings, _ENTRY, _RANKS, settings, repeat)
    verdicts = []
    for record, own, split, (replies, best) in zip(records, claims, splits, judged, strict=True):
        if failed := prompting.failure(split + replies, settings):
            verdicts.append(failed)
        else:
            verdict = _verdict(record, own, best or [_NO_CONTEXT] * len(own), grounding or GroundingSettings())
            verdicts.append(prompting.attributed(verdict, split + replies, settings))
    return verdicts


def _ask_for_claims(records: Sequence[Record], settings: LlmJudgeSettings) -> list[list[Reply]]:
    """Every repeat of a judge shares one split. Without a context nothing is supported, so no model is asked."""
    if settings.claims_by == "code":
        return [[] for _ in records]
    system = prompting.instructions("claims")
    requests = [
        [Request(system, fenced(_exchange(record)), _CLAIMS)] if prompting.context_blocks(record) else []
        for record in records
    ]
    return prompting.complete_groups(requests, settings, "claims")


def _exchange(record: Record) -> list[Fenced]:
    return [*prompting.question_blocks(record), Fenced("answer", record.answer)]


def _claims(record: Record, split: list[Reply]) -> list[Claim]:
    """The model's claims, if it gave any. One that finds none must not excuse the answer from the check."""
    claims = []
    for entry in split[0].value["claims"] if split and split[0].ok else []:
        text, quote = entry["claim"].strip(), entry["quote"].strip()
        if not quote or quote not in record.answer:
            quote = record.answer
        if text:
            start = record.answer.index(quote)
            claims.append(Claim(text, start, start + len(quote)))
    return claims or split_claims(record)


def _listings(record: Record, claims: list[Claim], window_chars: int) -> Iterator[Listing]:
    for window in prompting.windows(prompting.context_blocks(record), window_chars):
        for start in range(0, len(claims), ENTRIES_PER_CALL):
            batch = range(start, min(start + ENTRIES_PER_CALL, len(claims)))
            blocks = prompting.numbered([Fenced("claim", claims[index].text) for index in batch])
            yield Listing(batch, [*(piece for _, piece in window), *_exchange(record), *blocks])


def _verdict(record: Record, claims: list[Claim], best: list[Entry], grounding: GroundingSettings) -> Verdict:
    """A claim that the judge cannot decide leaves the answer unknown, unless the score is the same either way."""
    judged = list(zip(claims, best, strict=True))
    parts = [_part(record, claim, entry) for claim, entry in judged if entry["verdict"] != UNKNOWN]
    undecided = len(claims) - len(parts)
    worst, best_case = (combine([*parts, *[Part("", score)] * undecided], grounding) for score in (0.0, 1.0))
    doubts = [f'"{claim.text}" is {e["verdict"]}: {e["reason"]}' for claim, e in judged if e["verdict"] != "supported"]
    verdict = replace(worst, parts=tuple(parts), reason=" ".join(doubts) or worst.reason)
    return verdict if worst.score == best_case.score else replace(verdict, score=None, status=UNKNOWN)


def _part(record: Record, claim: Claim, entry: Entry) -> Part:
    """Evidence is kept only if a context really says it."""
    quote = " ".join(entry["evidence"].split()).strip('"“”')
    is_real = any(quote in context or quote in " ".join(context.split()) for context in record.contexts)
    return Part(claim.text, float(entry["verdict"] == "supported"), claim.start, claim.end, quote if is_real else "")


def _without_llm(method: Method) -> Grader:
    return lambda records, judge: grade(method, records, judge.settings.grounding)


METRICS = [
    Metric(
        "groundedness",
        needs=("answer", "contexts"),
        pass_or_fail=True,
        in_auto=True,
        has_claims=True,
        guideline=Guideline(
            "The contexts support everything that the answer claims. A true claim that they do not support fails.",
            ("question", "contexts", "answer"),
            tells_unanswerable=False,
        ),
        settled=lambda record: Verdict(None, "abstained", REFUSED) if is_abstention(record.answer) else None,
        methods={
            **{method: _without_llm(method) for method in get_args(Method)},
            "llm": lambda records, judge: groundedness(records, judge.settings, judge.repeat, judge.settings.grounding),
        },
    )
]
