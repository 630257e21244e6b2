"""Context relevance: the share of the contexts that help with the question. Each context is one part."""

from collections.abc import Iterator, Sequence
from itertools import islice

from judgelab.core.statuses import UNKNOWN
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.llm import prompting
from judgelab.graders.llm.prompting import TEXT, Entry, Listing, context_blocks, numbered, question_blocks
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.metric import QUARTER_SCALE, Grader, Guideline, Metric
from judgelab.graders.questions import Cuts, similarities
from judgelab.graders.settings import RelevanceSettings
from judgelab.models.endpoint.messages import choice_schema, object_schema

# At or near the best in benchmarks/relevance.py, on the half of its questions that it does not report.
CONTEXT_CUTS = {"words": Cuts(0.6, 0.5), "embedding": Cuts(0.45, 0.65), "cross_encoder": Cuts(0.0, -1.0)}
TOP_GRADE = 3
# A long context gets its best piece's grade. An unknown piece outranks a poor one, since it may be relevant.
_RANKS = ("0", "1", UNKNOWN, "2", "3")
_ENTRY = object_schema(reason=TEXT, verdict=choice_schema("0", "1", "2", "3", UNKNOWN))


def grade_contexts(
    method: str, records: Sequence[Record], settings: RelevanceSettings, cuts: Cuts | None = None
) -> list[Verdict]:
    """Each record must have a context."""
    asked = [(record, [context]) for record in records for context in record.contexts]
    found = iter(similarities(method, asked, settings, cuts or CONTEXT_CUTS[method]))
    verdicts = []
    for record in records:
        scores, methods = zip(*islice(found, len(record.contexts)), strict=True)
        parts = tuple(Part(text, round(score, 4)) for text, score in zip(record.contexts, scores, strict=True))
        relevant = sum(part.score >= PASS_MARK for part in parts)
        reason, used = f"{relevant} of {len(parts)} relevant", "; ".join(sorted(set(methods)))
        verdicts.append(Verdict(relevant / len(parts), reason=reason, parts=parts, method=used))
    return verdicts


def by_llm(records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0) -> list[Verdict]:
    """One call for all of a record's contexts. It does not show the answer, so systems that retrieve alike share it."""
    listings = [list(_listings(record, settings.window_chars)) for record in records]
    judged = prompting.judge_listings("context_relevance", listings, _ENTRY, _RANKS, settings, repeat)
    verdicts = []
    for record, (replies, best) in zip(records, judged, strict=True):
        if not replies:
            verdicts.append(Verdict(None, "no_contexts", "There is no context to grade."))
        else:
            failed = prompting.failure(replies, settings)
            verdicts.append(failed or prompting.attributed(_verdict(record, best), replies, settings))
    return verdicts


def _listings(record: Record, window_chars: int) -> Iterator[Listing]:
    for window in prompting.windows(context_blocks(record), window_chars, prompting.ENTRIES_PER_CALL):
        contexts, pieces = zip(*window, strict=True)
        yield Listing(contexts, [*question_blocks(record), *numbered(pieces)])


def _verdict(record: Record, best: list[Entry]) -> Verdict:
    reason = " ".join(f"[{number}] {entry['reason']}" for number, entry in enumerate(best, 1))
    if any(entry["verdict"] == UNKNOWN for entry in best):
        return Verdict(None, UNKNOWN, reason)
    grades = [int(entry["verdict"]) / TOP_GRADE for entry in best]
    parts = tuple(Part(context.text, grade) for context, grade in zip(context_blocks(record), grades, strict=True))
    return Verdict(sum(grade >= PASS_MARK for grade in grades) / len(grades), reason=reason, parts=parts)


def _without_llm(method: str) -> Grader:
    return lambda records, judge: grade_contexts(method, records, judge.settings.relevance)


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
