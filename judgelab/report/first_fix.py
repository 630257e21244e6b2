"""What to fix first, and why the other systems are behind."""

from collections import Counter
from collections.abc import Iterator

from judgelab.analysis.causes import CAUSES
from judgelab.core.printing import counted, percent
from judgelab.report.html import Finding
from judgelab.report.results import Results
from judgelab.tables.schemas import Row

QUESTION = "What to fix first?"
FEWEST_FAILURES = 10  # of the best system's own, for their commonest cause to be more than chance
_OF_THE_GENERATOR = ("not_used", "wrong_abstention", "off_topic", "invented")
_EXTRACTIVE = "This generator only copies words from a passage. To test a language model, set generate.backend=llm."


def first_fix(results: Results) -> Finding:
    if not results.causes:
        if {"correctness", "triad", "recall"} & set(results.metrics):
            return Finding(QUESTION, "Nothing failed", "Harder questions would show more.")
        return Finding(QUESTION, "Not known", CAUSES["unexplained"].advice)
    best = results.systems[0]
    alone = _failures(results, [best]).total() >= FEWEST_FAILURES or len(results.systems) == 1
    systems = [best] if alone else results.systems
    counts = _failures(results, systems)
    ((top, count),) = counts.most_common(1)
    cause = CAUSES[top]
    is_extractive = top in _OF_THE_GENERATOR and set(systems) <= set(results.study.extractive)
    sentences = [
        f"{f'{best} has' if alone else 'The systems have'} {counted(counts.total(), 'failure')}.",
        f"In {count:,}, {cause.meaning}.",
        _EXTRACTIVE if is_extractive else cause.advice,
        *_why_behind(results),
    ]
    return Finding(QUESTION, f"The commonest failure: {cause.label.lower()}", " ".join(sentences))


def _failures(results: Results, systems: list[str]) -> Counter[str]:
    return Counter({cause: sum(results.causes.get((system, cause), 0) for system in systems) for cause in CAUSES})


def _why_behind(results: Results) -> Iterator[str]:
    """For the first system that is clearly behind, the cause in which it most exceeds the best."""

    def share(row: Row, cause: str) -> float:
        return float(results.causes.get((row["system"], cause), 0) / results.answers[row["system"]])

    best, *others = results.board
    if behind := next((row for row in others if row["gap"] is not None and not row["tied"]), None):
        top = max(CAUSES, key=lambda cause: share(behind, cause) - share(best, cause))
        if share(behind, top) > share(best, top):
            yield (
                f"{behind['system']} loses most to “{CAUSES[top].label.lower()}”: "
                f"{percent(share(behind, top))} of its answers, against {percent(share(best, top))}."
            )
