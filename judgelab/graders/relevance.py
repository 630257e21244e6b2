"""Whether the contexts, and the answer, are about what was asked."""

from collections.abc import Iterator, Sequence
from itertools import islice

from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.questions import readings
from judgelab.graders.replies import Reply, holding_sentences, read_reply
from judgelab.graders.settings import RelevanceSettings
from judgelab.graders.similarity import Cuts, Pair, Scored, Scorer, scorer_of

# At or near the best in benchmarks/relevance.py, on the half of its questions that it does not report.
CONTEXT_CUTS = {"words": Cuts(0.6, 0.5), "embedding": Cuts(0.45, 0.65), "cross_encoder": Cuts(0.0, -1.0)}
ANSWER_CUTS = {"words": Cuts(0.3, 0.3), "embedding": Cuts(0.5, 0.6), "cross_encoder": Cuts(-1.0, -1.0)}

# An answer that seems not to give what was asked for keeps this much of its score, so it passes only when very near.
DOUBT = 0.6
# What being of the expected kind earns a bare answer. The sentence that it was taken from decides the rest.
RIGHT_KIND = 0.45


def context_relevance(method: str, records: Sequence[Record], settings: RelevanceSettings) -> list[Verdict]:
    return grade_contexts(records, scorer_of(method, settings, CONTEXT_CUTS[method]))


def answer_relevance(method: str, records: Sequence[Record], settings: RelevanceSettings) -> list[Verdict]:
    return grade_answers(records, scorer_of(method, settings, ANSWER_CUTS[method]))


def grade_contexts(records: Sequence[Record], scorer: Scorer) -> list[Verdict]:
    """The share of each record's contexts that are relevant, with one part a context."""
    best = _best(scorer, [_pairs(record, [context]) for record in records for context in record.contexts])
    return [_contexts_verdict(record, list(islice(best, len(record.contexts)))) for record in records]


def grade_answers(records: Sequence[Record], scorer: Scorer) -> list[Verdict]:
    """A bare answer says too little to compare with its question, so the context sentences that hold it stand in."""
    replies = [read_reply(record.question, record.answer) for record in records]
    groups = [_pairs(record, _passages(record, reply)) for record, reply in zip(records, replies, strict=True)]
    return list(map(_answer_verdict, replies, _best(scorer, groups)))


def _passages(record: Record, reply: Reply) -> list[str]:
    if reply.is_echo:
        return []
    holding = holding_sentences(reply.phrase or record.answer, record.contexts)
    return holding if reply.phrase else [record.answer, *holding]


def _pairs(record: Record, passages: Sequence[str]) -> list[Pair]:
    return [(question, passage) for question in readings(record.question, record.history) for passage in passages]


def _best(scorer: Scorer, groups: list[list[Pair]]) -> Iterator[Scored | None]:
    """The best of each group's pairs, all scored in one batch."""
    scored = iter(scorer([pair for group in groups for pair in group]))
    return (max(islice(scored, len(group)), default=None) for group in groups)


def _contexts_verdict(record: Record, found: list[Scored | None]) -> Verdict:
    scored = [each for each in found if each]
    if not scored:
        return Verdict(None, "no_contexts")
    parts = tuple(Part(text, round(score, 4)) for text, (score, _) in zip(record.contexts, scored, strict=True))
    relevant = sum(part.score >= PASS_MARK for part in parts)
    method = "; ".join(sorted({method for _, method in scored}))
    return Verdict(relevant / len(parts), reason=f"{relevant} of {len(parts)} relevant", parts=parts, method=method)


def _answer_verdict(reply: Reply, scored: Scored | None) -> Verdict:
    if reply.is_echo:
        return Verdict(0.0, reason="adds nothing to the question", method="words")
    if scored is None:
        if reply.fits is None:
            return Verdict(PASS_MARK, reason="too short to tell, and in no context", method="answer kind")
        reason = f"{'is' if reply.fits else 'is not'} the kind of answer asked for ({reply.kind})"
        return Verdict(0.9 if reply.fits else 0.1, reason=reason, method="answer kind")
    score, method = scored
    subject = "the sentence that holds it" if reply.phrase else "the answer"
    reason = f"{subject} is {'near' if score >= PASS_MARK else 'far from'} the question"
    if reply.fits is False:
        score, reason = DOUBT * score, f"{reason}, and seems not to give what was asked for"
    elif reply.fits and reply.phrase:
        score, reason = RIGHT_KIND + (1 - RIGHT_KIND) * score, f"{reason}; it is the kind asked for ({reply.kind})"
    return Verdict(round(score, 4), reason=reason, method=method)
