"""Context relevance: the share of contexts that a judge grades 2 or 3 out of 3."""

from collections.abc import Sequence
from typing import Any

from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.llm.calls import complete_groups, entries, failure, method_of
from judgelab.graders.llm.prompting import (
    TEXT,
    Block,
    context_blocks,
    entries_schema,
    fenced,
    instructions,
    numbered,
    question_blocks,
)
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.llm.windows import ENTRIES_A_CALL, Piece, windows
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema
from judgelab.statuses import UNKNOWN

TOP_GRADE = 3
# A long context gets its best piece's grade. Beside an unknown piece, a poor one settles nothing.
_RANKS = ("0", "1", UNKNOWN, "2", "3")
_ENTRY = object_schema(reason=TEXT, verdict=choice_schema("0", "1", "2", "3", UNKNOWN))


def context_relevance(records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0) -> list[Verdict]:
    """One call for all of a record's contexts. It does not show the answer, so systems that retrieve alike share it."""
    system = instructions("context_relevance")
    contexts = [context_blocks(record) for record in records]
    packed = [windows(blocks, settings.window_chars, ENTRIES_A_CALL) for blocks in contexts]
    requests = [
        [_request(system, record, window, repeat) for window in own]
        for record, own in zip(records, packed, strict=True)
    ]
    replies = complete_groups(requests, settings, "context_relevance")
    return [_verdict(*each, settings) for each in zip(contexts, packed, replies, strict=True)]


def _request(system: str, record: Record, window: list[Piece], repeat: int) -> Request:
    blocks = [*question_blocks(record), *numbered([piece.block for piece in window])]
    return Request(system, fenced(blocks), entries_schema(len(window), _ENTRY), repeat)


def _verdict(
    contexts: list[Block], packed: list[list[Piece]], replies: list[Reply], settings: LlmJudgeSettings
) -> Verdict:
    if not contexts:
        return Verdict(None, "no_contexts", "There is no context to grade.")
    if failed := failure(replies, settings):
        return failed
    graded: list[list[dict[str, Any]]] = [[] for _ in contexts]
    for window, reply in zip(packed, replies, strict=True):
        for piece, entry in zip(window, entries(reply), strict=True):
            graded[piece.context].append(entry)
    best = [max(own, key=lambda entry: _RANKS.index(entry["verdict"])) for own in graded]
    reason = " ".join(f"[{number}] {entry['reason']}" for number, entry in enumerate(best, 1))
    method = method_of(replies, settings)
    if any(entry["verdict"] == UNKNOWN for entry in best):
        return Verdict(None, UNKNOWN, reason, method=method)
    grades = [int(entry["verdict"]) / TOP_GRADE for entry in best]
    parts = tuple(Part(context.text, grade) for context, grade in zip(contexts, grades, strict=True))
    return Verdict(sum(grade >= PASS_MARK for grade in grades) / len(grades), reason=reason, parts=parts, method=method)
