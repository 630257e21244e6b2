"""An answer's claims, as code or as a model splits them."""

from collections.abc import Sequence
from typing import NamedTuple

from judgelab.graders.base import Record
from judgelab.graders.claims import Claim, split_claims
from judgelab.graders.llm.calls import complete_groups
from judgelab.graders.llm.prompting import TEXT, Block, context_blocks, fenced, instructions, question_blocks
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.models.endpoint.messages import Reply, Request, object_schema

_SCHEMA = object_schema(claims={"type": "array", "items": object_schema(quote=TEXT, claim=TEXT)})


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
    return Request(system, fenced([*question_blocks(record), Block("answer", record.answer)]), _SCHEMA)


def _claims(record: Record, replies: list[Reply]) -> list[Claim]:
    found = [entry for reply in replies if reply.ok for entry in reply.value["claims"] if entry["claim"].strip()]
    return [Claim(entry["claim"].strip(), *_span(entry["quote"].strip(), record.answer)) for entry in found]


def _span(quote: str, answer: str) -> tuple[int, int]:
    """A claim whose quote is not in the answer points at all of it."""
    start = answer.find(quote) if quote else -1
    return (start, start + len(quote)) if start >= 0 else (0, len(answer))
