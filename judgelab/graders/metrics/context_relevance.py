"""Context relevance: the share of contexts that a judge grades 2 or 3 out of 3."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from judgelab.core.statuses import UNKNOWN
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.llm.prompting import (
    ENTRIES_A_CALL,
    TEXT,
    ContextPart,
    Fenced,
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
from judgelab.graders.metric import QUARTER_SCALE, Grader, Guideline, Metric
from judgelab.graders.settings import RelevanceSettings
from judgelab.graders.similarity import Cuts, Scored, Scorer, best_scores, pairs_of, scorer_of
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema

# At or near the best in benchmarks/relevance.py, on the half of its questions that it does not report.
CONTEXT_CUTS = {"words": Cuts(0.6, 0.5), "embedding": Cuts(0.45, 0.65), "cross_encoder": Cuts(0.0, -1.0)}
TOP_GRADE = 3
# A long context gets its best piece's grade. Beside an unknown piece, a poor one settles nothing.
_RANKS = ("0", "1", UNKNOWN, "2", "3")
_ENTRY = object_schema(reason=TEXT, verdict=choice_schema("0", "1", "2", "3", UNKNOWN))


def _by_similarity(method: str, records: Sequence[Record], settings: RelevanceSettings) -> list[Verdict]:
    return grade_contexts(records, scorer_of(method, settings, CONTEXT_CUTS[method]))


def grade_contexts(records: Sequence[Record], scorer: Scorer) -> list[Verdict]:
    """The share of each record's contexts that are relevant, with one part a context."""
    best = best_scores(scorer, [pairs_of(record, [context]) for record in records for context in record.contexts])
    return [_contexts_verdict(record, list(islice(best, len(record.contexts)))) for record in records]


def _contexts_verdict(record: Record, found: list[Scored | None]) -> Verdict:
    scored = [each for each in found if each]
    if not scored:
        return Verdict(None, "no_contexts")
    parts = tuple(Part(text, round(score, 4)) for text, (score, _) in zip(record.contexts, scored, strict=True))
    relevant = sum(part.score >= PASS_MARK for part in parts)
    method = "; ".join(sorted({method for _, method in scored}))
    return Verdict(relevant / len(parts), reason=f"{relevant} of {len(parts)} relevant", parts=parts, method=method)


def by_llm(records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0) -> list[Verdict]:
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


def _request(system: str, record: Record, window: list[ContextPart], repeat: int) -> Request:
    blocks = [*question_blocks(record), *numbered([piece.block for piece in window])]
    return Request(system, fenced(blocks), entries_schema(len(window), _ENTRY), repeat)


def _verdict(
    contexts: list[Fenced], packed: list[list[ContextPart]], replies: list[Reply], settings: LlmJudgeSettings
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


def _without_llm(method: str) -> Grader:
    return lambda records, judge: _by_similarity(method, records, judge.settings.relevance)


METRICS = [
    Metric(
        "context_relevance",
        needs=("answer", "contexts"),
        in_auto=True,
        guideline=Guideline(
            "What share of the contexts helps with the question?", ("question", "contexts"), QUARTER_SCALE
        ),
        settled=lambda record: None if record.contexts else Verdict(0.0, reason="Nothing was retrieved."),
        methods={
            **{method: _without_llm(method) for method in CONTEXT_CUTS},
            "llm": lambda records, judge: by_llm(records, judge.settings, judge.repeat),
        },
        default_methods={"lexical": "words", "local": "cross_encoder"},
    )
]
