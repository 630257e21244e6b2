"""Writing a set of questions from documents alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.core.progress import say
from judgelab.evalsets.corpus import Corpus
from judgelab.evalsets.duplicates import near_duplicates
from judgelab.evalsets.lexical_writer import LexicalWriter
from judgelab.evalsets.local_writer import LocalWriter
from judgelab.evalsets.tasks import (
    KIND_SHARES,
    SINGLE_FACT_KINDS,
    QuestionKind,
    Strata,
    Writer,
    WritingSettings,
    WritingTask,
    naive_tasks,
    split_of_fact,
)
from judgelab.evalsets.vetting import Candidate, check_form, check_wording, drafted, round_trip, standing
from judgelab.tables.schemas import QUESTIONS, TEXTS

WRITTEN = pl.Schema({**QUESTIONS, "writer": pl.String()})
REJECTED = pl.Schema(
    {
        "question": pl.String(),
        "references": TEXTS,
        "reason": pl.String(),  # see vetting.Reason
        "detail": pl.String(),
        "slice": pl.String(),
        "writer": pl.String(),
        "doc_id": pl.String(),
        "passage": pl.String(),
    }
)

MOST_ROUNDS = 40
DRAFTS_A_QUESTION = 4  # a kind that has used up this many is given up
TRIAL_TASKS = 12
LOWEST_YIELD = 1 / 3  # a model that passes fewer of its trial's drafts is asked for no more
FAIR_YIELD = 1 / 2  # below this, a set that is short is the model's fault and not the documents'


class Written(NamedTuple):
    questions: pl.DataFrame
    rejected: pl.DataFrame


def write_questions(documents: pl.DataFrame, settings: WritingSettings, writer: Writer, seed: int) -> Written:
    """Up to `count` questions, with the kind as `slice` and the `writer` named; and every draft that was rejected.

    A writer whose drafts mostly fail is replaced by the lexical one, and a note says so.
    """
    corpus = Corpus(documents)
    recipe = _naive if settings.recipe == "naive" else _checked
    candidates = recipe(corpus, settings, writer, seed)
    rejected = pl.DataFrame([_rejection(candidate) for candidate in candidates if candidate.reason], REJECTED)
    if not standing(candidates):
        why = f"Of {len(rejected):,} drafts: {_commonest(candidates)}" if candidates else "They hold no such sentences"
        raise InputError(
            f"No {' or '.join(settings.kinds)} question could be written from these documents. {why}. "
            "Name a table of questions in questions.file, or change questions.write."
        )
    questions = pl.DataFrame([_question(candidate) for candidate in standing(candidates)], WRITTEN)
    copy = pl.col("question_id").cum_count().over("question_id")  # the naive recipe repeats itself
    questions = questions.with_columns(question_id=pl.format("{}-{}", "question_id", copy))
    say(_account(questions, len(rejected), settings, len(corpus.replaced)))
    return Written(questions, rejected)


def _naive(corpus: Corpus, settings: WritingSettings, writer: Writer, seed: int) -> list[Candidate]:
    """`count` drafts, and whatever the round trip leaves of them."""
    candidates = drafted(naive_tasks(corpus, settings.count, seed), writer, seed)
    check_form(candidates)
    round_trip(candidates, corpus, writer, seed)
    return candidates


def _checked(corpus: Corpus, settings: WritingSettings, writer: Writer, seed: int) -> list[Candidate]:
    work, quotas = _Work(corpus, writer, seed, []), _quotas(settings.kinds, settings.count)
    is_lexical = isinstance(writer, LexicalWriter)
    if is_lexical or work.passes_trial(quotas):
        work.complete(quotas)
    if isinstance(writer, LocalWriter) and work.kept().total() < settings.count:  # few documents get a second reading
        work = _Work(corpus, LocalWriter(by_title=True), seed, work.candidates)
        work.complete(quotas)
    drafts, kept = len(work.candidates), work.kept().total()
    if not is_lexical and kept < settings.count and kept < FAIR_YIELD * drafts:
        say(
            f"{writer.name} passed only {kept:,} of its {drafts:,} drafts ({_commonest(work.candidates)}), "
            "so the lexical writer writes the rest. See the `writer` column."
        )
        work = _Work(corpus, LexicalWriter(), seed, work.candidates)
        work.complete(quotas)
    return work.candidates


class _Work:
    def __init__(self, corpus: Corpus, writer: Writer, seed: int, candidates: list[Candidate]) -> None:
        self.corpus, self.writer, self.seed, self.candidates = corpus, writer, seed, candidates
        self.strata = Strata(corpus, seed)

    def kept(self) -> Counter[QuestionKind]:
        return Counter(candidate.task.kind for candidate in standing(self.candidates))

    def passes_trial(self, quotas: dict[QuestionKind, int]) -> bool:
        """A few plain questions come first: a model that cannot answer them would find anything unanswerable."""
        kind = next((kind for kind in SINGLE_FACT_KINDS if kind in quotas), None)
        trial = self._vetted(self.strata.take(kind or "direct", min(TRIAL_TASKS, sum(quotas.values()))))
        passed = standing(trial)
        self.candidates += [candidate for candidate in trial if candidate.reason]
        self.candidates += passed[: quotas[kind] if kind else 0]
        return len(passed) >= LOWEST_YIELD * len(trial)

    def complete(self, quotas: dict[QuestionKind, int]) -> None:
        """Where the documents cannot give enough of a kind, the plainer kinds make up the count."""
        count = sum(quotas.values())
        self._fill(quotas, count)
        for kind in (kind for kind in SINGLE_FACT_KINDS if kind in quotas):
            self._fill({kind: self.kept()[kind] + count - self.kept().total()}, count)

    def _fill(self, quotas: dict[QuestionKind, int], count: int) -> None:
        for _ in range(MOST_ROUNDS):
            kept, tasks = self.kept(), []
            spent = Counter(one.task.kind for one in self.candidates if one.writer == self.writer.name)
            for kind, quota in quotas.items():
                if kept[kind] < quota and spent[kind] < DRAFTS_A_QUESTION * quota:
                    tasks += self.strata.take(kind, quota - kept[kind])
            if not tasks or kept.total() >= count:
                return
            self.candidates += self._vetted(tasks[: count - kept.total()])

    def _vetted(self, tasks: Sequence[WritingTask]) -> list[Candidate]:
        if not (candidates := drafted(tasks, self.writer, self.seed)):
            return []
        check_form(candidates)
        check_wording(candidates, self.corpus)
        _reject_repeats([*self.candidates, *candidates])
        round_trip(candidates, self.corpus, self.writer, self.seed)
        return candidates


def _quotas(kinds: Sequence[QuestionKind], count: int) -> dict[QuestionKind, int]:
    """Whole numbers in proportion to the kinds' shares, which add up to the count."""
    shares = {kind: share for kind, share in KIND_SHARES.items() if kind in kinds}
    quotas = {}
    for kind in list(shares):
        quotas[kind] = round(count * shares[kind] / sum(shares.values()))
        count -= quotas[kind]
        del shares[kind]
    return quotas


def _reject_repeats(candidates: Sequence[Candidate]) -> None:
    left = standing(candidates)
    pairs = near_duplicates([candidate.question for candidate in left])
    for first, second, kind in pairs["first", "second", "kind"].iter_rows():
        if kind == "string" or left[first].reference == left[second].reference:
            left[second].reject("duplicate", f"It repeats: {left[first].question}")


def _question(candidate: Candidate) -> dict[str, Any]:
    gold = candidate.gold
    return {
        "question_id": f"q{digest(candidate.question)[:12]}",
        "question": candidate.question,
        "references": [candidate.reference] if gold else [],
        "gold_doc_ids": [passage.doc_id for passage in gold],
        "gold_grades": [],
        "gold_spans": [{"doc_id": passage.doc_id, "start": passage.start, "end": passage.end} for passage in gold],
        "answerable": bool(gold),
        "slice": candidate.task.kind,
        "split": split_of_fact(gold[0] if gold else candidate.task.passage),
        "writer": candidate.writer,
    }


def _rejection(candidate: Candidate) -> dict[str, Any]:
    return {
        "question": candidate.question or None,
        "references": [candidate.reference] if candidate.reference else [],
        "reason": candidate.reason,
        "detail": candidate.detail or None,
        "slice": candidate.task.kind,
        "writer": candidate.writer,
        "doc_id": candidate.task.passage.doc_id,
        "passage": candidate.task.passage.body,
    }


def _commonest(candidates: Sequence[Candidate]) -> str:
    ((reason, count),) = Counter(candidate.reason for candidate in candidates if candidate.reason).most_common(1)
    detail = next(candidate.detail for candidate in candidates if candidate.reason == reason)
    cause = f": {detail[:200].rstrip('.')}" if reason in ("not_written", "unchecked") else ""
    return f"{count} rejected as {reason}{cause}"


def _account(questions: pl.DataFrame, rejected: int, settings: WritingSettings, outdated: int) -> str:
    kinds, writers = Counter(questions["slice"]), Counter(questions["writer"])
    lines = [
        f"Questions written: {len(questions):,} of {settings.count:,} asked for, "
        f"{' and '.join(f'{count:,} by {name}' for name, count in writers.items())}. Drafts rejected: {rejected:,}."
    ]
    if settings.recipe == "naive":
        return f"{lines[0]} The naive recipe does not control what they cover."
    quotas = _quotas(settings.kinds, settings.count)
    if short := [f"{kind} {kinds[kind]} of {quota}" for kind, quota in quotas.items() if kinds[kind] < 0.9 * quota]:
        lines.append(f"These documents gave too few of some kinds: {', '.join(short)}.")
    if outdated:
        lines.append(f"Documents left out because a later edition replaces them: {outdated:,}.")
    return "\n".join(lines)
