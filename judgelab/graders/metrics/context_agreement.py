"""Context agreement: 1 unless two contexts contradict each other on what the question asks. A model decides.

An answer from an outdated page is grounded, relevant and wrong: only the other contexts can show it.
"""

from collections.abc import Sequence
from itertools import combinations, islice
from typing import NamedTuple

from judgelab.core.errors import InputError
from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.grounding.findings import choose_model
from judgelab.graders.grounding.sources import read_source, with_title
from judgelab.graders.llm.pointwise import shipped_rubric
from judgelab.graders.metric import Guideline, Metric
from judgelab.graders.questions import Cuts, similarities
from judgelab.graders.settings import JudgeSettings
from judgelab.models import nli
from judgelab.models.local import short_name

# These were chosen on other rows than those that benchmarks/context_agreement.py reports.
RELEVANT_FROM = Cuts(-2.0, -2.0)  # the cross-encoder's logit
SENTENCES_PER_CONTEXT = 2
SENTENCES_PER_RECORD = 5
CERTAIN = 0.95  # NLI models call many unrelated sentences contradictory, but seldom this surely in both directions

NEEDS_MODEL = (
    "context_agreement needs a model, and lexical has none. Set judge.methods.context_agreement to local or llm, "
    "or leave the metric out of judge.metrics."
)


class _Statement(NamedTuple):
    context: int
    sentence: str
    titled: str  # after its context's title, which is often the only place that names the subject
    date: str | None

    def __str__(self) -> str:
        return f'"{self.sentence}" ({self.date})' if self.date else f'"{self.sentence}"'


def by_nli(records: Sequence[Record], settings: JudgeSettings) -> list[Verdict]:
    """The cross-encoder picks the sentences that bear on the question, and the NLI model reads each pair both ways."""
    statements = list(map(_statements, records))
    asked = [(record, [each.titled]) for record, own in zip(records, statements, strict=True) for each in own]
    relevance = (score for score, _ in similarities("cross_encoder", asked, settings.relevance, RELEVANT_FROM))
    pairs = [_relevant_pairs({each: next(relevance) for each in own}) for own in statements]
    models = [choose_model([r.question, *r.contexts], settings.grounding, nli.ENGLISH_THREE_WAY) for r in records]
    readings = []
    for model, own_pairs in zip(models, pairs, strict=True):
        for first, second in own_pairs:
            readings += [(model, first.titled, second.titled), (model, second.titled, first.titled)]
    found = nli.by_model(nli.contradiction, readings)
    return [
        _verdict({pair: min(islice(found, 2)) for pair in own_pairs}, f"local: {short_name(model)}")
        for model, own_pairs in zip(models, pairs, strict=True)
    ]


def _statements(record: Record) -> list[_Statement]:
    """The sentences of all contexts. One that stands in several of them is kept once."""
    dates, found = dict(enumerate(record.context_dates)), dict[str, _Statement]()
    for index, source in enumerate(map(read_source, record.contexts)):
        for sentence in source.sentences:
            titled = with_title([sentence], source.title)
            found.setdefault(titled, _Statement(index, sentence.text, titled, dates.get(index)))
    return list(found.values())


def _relevant_pairs(relevance: dict[_Statement, float]) -> list[tuple[_Statement, _Statement]]:
    kept: list[_Statement] = []
    for statement in sorted(relevance, key=relevance.__getitem__, reverse=True):
        siblings = sum(other.context == statement.context for other in kept)
        if relevance[statement] >= PASS_MARK and siblings < SENTENCES_PER_CONTEXT:
            kept.append(statement)
    return [(a, b) for a, b in combinations(sorted(kept[:SENTENCES_PER_RECORD]), 2) if a.context != b.context]


def _verdict(contradiction: dict[tuple[_Statement, _Statement], float], method: str) -> Verdict:
    if contradiction and not any(contradiction.values()):
        return Verdict(None, "needs_model", "judge.grounding.model has no label for contradiction.", method=method)
    conflicts = [pair for pair, probability in contradiction.items() if probability >= CERTAIN]
    if not conflicts:
        return Verdict(1.0, reason="No two sources contradict each other on what was asked.", method=method)
    parts = tuple(Part(first.sentence, 0.0, evidence=second.sentence) for first, second in conflicts)
    reason = f"The sources disagree: {conflicts[0][0]} against {conflicts[0][1]}."
    return Verdict(0.0, reason=reason, parts=parts, method=method)


def _settled(record: Record) -> Verdict | None:
    distinct = {context.strip() for context in record.contexts} - {""}
    if not distinct:
        return Verdict(None, "no_contexts")
    return Verdict(1.0, reason="There is only one source.") if len(distinct) == 1 else None


def _check(settings: JudgeSettings) -> None:
    if METRICS[0].method(settings) == "lexical":
        raise InputError(NEEDS_MODEL)


METRICS = [
    Metric(
        "context_agreement",
        needs=("contexts",),
        pass_or_fail=True,
        guideline=Guideline("No context contradicts another.", ("question", "contexts")),
        check=_check,
        settled=_settled,
        methods={
            "local": lambda records, judge: by_nli(records, judge.settings),
            "llm": shipped_rubric("context_agreement"),
            # Stored settings, and the terms of a stored weighted sum, may name it.
            "lexical": lambda records, _: [Verdict(None, "needs_model", NEEDS_MODEL)] * len(records),
        },
        default_methods={"custom": "local"},
    )
]
