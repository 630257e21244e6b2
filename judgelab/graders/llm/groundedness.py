"""Groundedness: a judge checks each claim of the answer against the contexts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from judgelab.core.statuses import UNKNOWN
from judgelab.graders.aggregation import combine
from judgelab.graders.base import Part, Record, Verdict
from judgelab.graders.claims import Claim, split_claims
from judgelab.graders.llm.prompting import (
    ENTRIES_A_CALL,
    TEXT,
    Fenced,
    can_follow,
    complete_groups,
    context_blocks,
    entries,
    entries_schema,
    failure,
    fenced,
    instructions,
    method_of,
    numbered,
    question_blocks,
    windows,
)
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.settings import GroundingSettings
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema

_SCHEMA = object_schema(claims={"type": "array", "items": object_schema(quote=TEXT, claim=TEXT)})
_Entry = dict[str, Any]
_RANKS = ("unsupported", UNKNOWN, "supported")
_ENTRY = object_schema(evidence=TEXT, reason=TEXT, verdict=choice_schema("supported", "unsupported", UNKNOWN))
_NO_CONTEXT: _Entry = {"evidence": "", "reason": "There is no context.", "verdict": "unsupported"}


class Split(NamedTuple):
    claims: list[Claim]
    replies: list[Reply]  # the call that it took, if any


def split_answers(records: Sequence[Record], settings: LlmJudgeSettings) -> list[Split]:
    """Every repeat of a judge shares one split. Without a context nothing is supported, so no model is asked."""
    if settings.claims_by == "code":
        return [Split(split_claims(record), []) for record in records]
    system = instructions("claims")
    requests = [[_request(system, record)] if context_blocks(record) else [] for record in records]
    replies = complete_groups(requests, settings, "claims")
    # A model that finds no claim where code does must not excuse the answer from the check.
    return [
        Split(_claims(record, own) or split_claims(record), own) for record, own in zip(records, replies, strict=True)
    ]


def _request(system: str, record: Record) -> Request:
    return Request(system, fenced([*question_blocks(record), Fenced("answer", record.answer)]), _SCHEMA)


def _claims(record: Record, replies: list[Reply]) -> list[Claim]:
    found = [entry for reply in replies if reply.ok for entry in reply.value["claims"] if entry["claim"].strip()]
    return [Claim(entry["claim"].strip(), *_span(entry["quote"].strip(), record.answer)) for entry in found]


def _span(quote: str, answer: str) -> tuple[int, int]:
    """A claim whose quote is not in the answer points at all of it."""
    start = answer.find(quote) if quote else -1
    return (start, start + len(quote)) if start >= 0 else (0, len(answer))


class _Check(NamedTuple):
    claims: range
    request: Request


def groundedness(
    records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0, grounding: GroundingSettings | None = None
) -> list[Verdict]:
    """One call for all of a record's claims. Over several windows of context, a claim keeps its best verdict."""
    system = instructions("groundedness")
    splits = split_answers(records, settings)
    checks = [_checks(system, *each, settings.window_chars, repeat) for each in zip(records, splits, strict=True)]
    replies = complete_groups([[check.request for check in own] for own in checks], settings, "groundedness")
    verdicts = []
    for record, split, own_checks, own_replies in zip(records, splits, checks, replies, strict=True):
        calls = [*split.replies, *own_replies]
        if failed := failure(calls, settings):
            verdicts.append(failed)
            continue
        best = _best_entries(len(split.claims), own_checks, own_replies)
        verdict = _verdict(record, split.claims, best, grounding or GroundingSettings())
        verdicts.append(replace(verdict, method=method_of(calls, settings)))
    return verdicts


def _checks(system: str, record: Record, split: Split, window_chars: int, repeat: int) -> list[_Check]:
    if not can_follow(split.replies):
        return []
    everyone = range(len(split.claims))
    batches = [everyone[start : start + ENTRIES_A_CALL] for start in everyone[::ENTRIES_A_CALL]]
    checks = []
    for window, batch in product(windows(context_blocks(record), window_chars), batches):
        claims = numbered([Fenced("claim", split.claims[index].text) for index in batch])
        blocks = [
            *(piece.block for piece in window),
            *question_blocks(record),
            Fenced("answer", record.answer),
            *claims,
        ]
        checks.append(_Check(batch, Request(system, fenced(blocks), entries_schema(len(batch), _ENTRY), repeat)))
    return checks


def _best_entries(claims: int, checks: list[_Check], replies: list[Reply]) -> list[_Entry]:
    found: list[list[_Entry]] = [[] for _ in range(claims)]
    for check, reply in zip(checks, replies, strict=True):
        for index, entry in zip(check.claims, entries(reply), strict=True):
            found[index].append(entry)
    return [max(own, key=lambda entry: _RANKS.index(entry["verdict"]), default=_NO_CONTEXT) for own in found]


def _verdict(record: Record, claims: list[Claim], best: list[_Entry], grounding: GroundingSettings) -> Verdict:
    """A claim that the judge cannot decide leaves the answer unknown, unless the score is the same either way."""
    judged = list(zip(claims, best, strict=True))
    parts = [_part(record, claim, entry) for claim, entry in judged if entry["verdict"] != UNKNOWN]
    undecided = len(claims) - len(parts)
    worst, best_case = (combine([*parts, *[Part("", score)] * undecided], grounding) for score in (0.0, 1.0))
    doubts = [f'"{claim.text}" is {e["verdict"]}: {e["reason"]}' for claim, e in judged if e["verdict"] != "supported"]
    verdict = replace(worst, parts=tuple(parts), reason=" ".join(doubts) or worst.reason)
    return verdict if worst.score == best_case.score else replace(verdict, score=None, status=UNKNOWN)


def _part(record: Record, claim: Claim, entry: _Entry) -> Part:
    """Evidence is kept only if a context really says it."""
    quote = " ".join(entry["evidence"].split()).strip('"“”')
    is_real = any(quote in context or quote in " ".join(context.split()) for context in record.contexts)
    return Part(claim.text, float(entry["verdict"] == "supported"), claim.start, claim.end, quote if is_real else "")
