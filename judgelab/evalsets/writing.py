"""Writing a set of questions from documents alone, and the filters that a draft must pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.core.progress import say
from judgelab.evalsets.checks import cannot_stand_alone
from judgelab.evalsets.corpus import Corpus, sentences_of
from judgelab.evalsets.duplicates import near_duplicates
from judgelab.evalsets.tasks import (
    KIND_SHARES,
    SINGLE_FACT_KINDS,
    QuestionKind,
    Rejection,
    Strata,
    Writer,
    WritingSettings,
    WritingTask,
    naive_tasks,
    split_of_fact,
)
from judgelab.evalsets.writers import LexicalWriter, LocalWriter
from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.metrics.correctness import correctness
from judgelab.graders.metrics.reference import contains, context_recall
from judgelab.rag.generation import Passage, Prompt
from judgelab.tables.schemas import QUESTIONS, TEXTS, Row
from judgelab.text.words import words

FEWEST_WORDS, MOST_WORDS = 3, 80

Reason = Literal[
    "not_written",
    "malformed",
    "not_standalone",
    "unsupported",
    "gives_answer",
    "round_trip",
    "answerable",
    "unchecked",
    "duplicate",
]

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
DRAFTS_PER_QUESTION = 4  # a writer gives up on a kind after this many
TRIAL_TASKS = 12
LOWEST_YIELD = 1 / 3  # a model is dropped if a smaller share of its trial drafts pass
FAIR_YIELD = 1 / 2  # below this, a shortfall is blamed on the model rather than on the documents


@dataclass
class Candidate:
    task: WritingTask
    writer: str
    question: str
    reference: str
    reason: Reason | None = None
    detail: str = ""

    def reject(self, reason: Reason, detail: str = "") -> None:
        """The first reason stands."""
        if self.reason is None:
            self.reason, self.detail = reason, detail

    @property
    def gold(self) -> list[Passage]:
        """The sentences that answer it."""
        if self.task.kind == "unanswerable":
            return []
        if self.task.kind == "comparison" and self.task.other:
            return [self.task.passage, self.task.other]
        return [max(sentences_of(self.task.passage), key=lambda one: context_recall([one.body], [self.reference]))]


def write_drafts(tasks: Sequence[WritingTask], writer: Writer, seed: int) -> list[Candidate]:
    """A draft that is not a question with a reference comes back rejected."""
    candidates = []
    for task, draft in zip(tasks, writer.write(tasks, seed), strict=True):
        if isinstance(draft, Rejection):
            candidates.append(Candidate(task, writer.name, "", "", "not_written", draft.cause))
        elif draft:
            question = " ".join(draft.question.split())
            reference = "" if task.kind == "unanswerable" else draft.reference.strip()
            is_question = question.endswith(("?", "？", "؟")) and FEWEST_WORDS <= len(words(question)) <= MOST_WORDS
            is_whole = is_question and (task.kind == "unanswerable" or words(reference))
            candidates.append(Candidate(task, writer.name, question, reference, None if is_whole else "malformed"))
    return candidates


def standing(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.reason is None]


def check_wording(candidates: Sequence[Candidate], corpus: Corpus) -> None:
    """The checks that need no model, which come before any paid call."""
    left = standing(candidates)
    questions = pl.Series([candidate.question for candidate in left], dtype=pl.String)
    vague = pl.select(cannot_stand_alone(pl.lit(questions))).to_series()
    rivals = corpus.rivals(questions.to_list(), [candidate.task.passage for candidate in left])
    for candidate, is_vague, others in zip(left, vague, rivals, strict=True):
        kind, references = candidate.task.kind, [candidate.reference]
        if is_vague:
            candidate.reject("not_standalone", "It points at something that it does not name.")
        if others and kind != "comparison":
            candidate.reject("not_standalone", f"It could as well be about {others[0]}.")
        if kind != "unanswerable" and context_recall([gold.text for gold in candidate.gold], references) < PASS_MARK:
            candidate.reject("unsupported")
        if kind not in ("unanswerable", "comparison") and contains(candidate.question, references):
            candidate.reject("gives_answer")


def reject_duplicates(candidates: Sequence[Candidate]) -> None:
    left = standing(candidates)
    pairs = near_duplicates([candidate.question for candidate in left])
    for first, second, kind in pairs["first", "second", "kind"].iter_rows():
        if kind == "string" or left[first].reference == left[second].reference:
            left[second].reject("duplicate", f"It repeats: {left[first].question}")


def round_trip(candidates: Sequence[Candidate], corpus: Corpus, writer: Writer, seed: int) -> None:
    """Answer each question afresh from its current documents, or if it should have no answer, from the whole corpus."""
    left = standing(candidates)
    unanswerable = [candidate for candidate in left if candidate.task.kind == "unanswerable"]
    searched = corpus.best_chunks([c.question for c in unanswerable], [c.task.passage.header for c in unanswerable])
    prompts = []
    for candidate in left:
        pages = [corpus.current_page(passage) for passage in candidate.gold or [candidate.task.passage]]
        prompts.append(Prompt(candidate.question, (*pages, *(() if candidate.gold else next(searched))), trial=0))
    for candidate, answer in zip(left, writer.answer(prompts, seed), strict=True):
        if isinstance(answer, Rejection):
            candidate.reject("unchecked", answer.cause)
        elif not candidate.gold and answer:
            candidate.reject("answerable", f"The corpus gives: {answer}")
        elif candidate.gold and not _agrees(candidate, answer):
            candidate.reject("round_trip", f"The document gives: {answer}" if answer else "No answer was found.")


def _agrees(candidate: Candidate, answer: str) -> bool:
    (verdict,) = correctness([Record(candidate.question, answer, references=(candidate.reference,))])
    return bool(answer) and (verdict.score or 0) >= PASS_MARK


class Written(NamedTuple):
    questions: pl.DataFrame
    rejected: pl.DataFrame


def write_questions(documents: pl.DataFrame, settings: WritingSettings, writer: Writer, seed: int) -> Written:
    """Up to `count` questions, with the kind as `slice` and the `writer` named; and every draft that was rejected.

    A writer whose drafts mostly fail is replaced by the lexical one, and a note says so.
    """
    corpus = Corpus(documents)
    if settings.recipe == "naive":
        candidates = write_drafts(naive_tasks(corpus, settings.count, seed), writer, seed)
        round_trip(candidates, corpus, writer, seed)
    else:
        candidates = _checked(corpus, settings, writer, seed)
    rejected = pl.DataFrame([_row(candidate) for candidate in candidates if candidate.reason], REJECTED)
    if not standing(candidates):
        why = f"Of {len(rejected):,} drafts: {_top_reason(candidates)}" if candidates else "They hold no such sentences"
        raise InputError(
            f"No {' or '.join(settings.kinds)} question could be written from these documents. {why}. "
            "Name a table of questions in questions.file, or change questions.write."
        )
    questions = pl.DataFrame([_row(candidate) for candidate in standing(candidates)], WRITTEN)
    copy = pl.col("question_id").cum_count().over("question_id")  # the naive recipe repeats itself
    questions = questions.with_columns(question_id=pl.format("{}-{}", "question_id", copy))
    say(_summary(questions, len(rejected), settings, len(corpus.replaced)))
    return Written(questions, rejected)


def _checked(corpus: Corpus, settings: WritingSettings, writer: Writer, seed: int) -> list[Candidate]:
    candidates: list[Candidate] = []
    first = _Pass(writer, Strata(corpus, seed), candidates)
    is_lexical = isinstance(writer, LexicalWriter)
    if is_lexical or first.passes_trial(settings):
        first.complete(settings)
    if isinstance(writer, LocalWriter) and len(standing(candidates)) < settings.count:
        _Pass(LocalWriter(by_title=True), Strata(corpus, seed), candidates).complete(settings)
    drafts, kept = len(candidates), len(standing(candidates))
    if not is_lexical and kept < settings.count and kept < FAIR_YIELD * drafts:
        say(
            f"{writer.name} passed only {kept:,} of its {drafts:,} drafts ({_top_reason(candidates)}), "
            "so the lexical writer writes the rest. See the `writer` column."
        )
        _Pass(LexicalWriter(), Strata(corpus, seed), candidates).complete(settings)
    return candidates


class _Pass(NamedTuple):
    """One writer's pass over the documents. It adds to the `candidates` of earlier passes."""

    writer: Writer
    strata: Strata
    candidates: list[Candidate]

    def passes_trial(self, settings: WritingSettings) -> bool:
        """A few plain questions come first: a model that cannot answer them would find anything unanswerable."""
        kind: QuestionKind = next((kind for kind in SINGLE_FACT_KINDS if kind in settings.kinds), "direct")
        trial = self._vetted(self.strata.take(kind, min(TRIAL_TASKS, settings.count)))
        self.candidates.extend(candidate for candidate in trial if candidate.reason)
        self.candidates.extend(standing(trial)[: _quotas(settings).get(kind, 0)])
        return len(standing(trial)) >= LOWEST_YIELD * len(trial)

    def complete(self, settings: WritingSettings) -> None:
        """Where the documents cannot give enough of a kind, the single-fact kinds make up the count."""
        self._fill(_quotas(settings), settings.count)
        for kind in (kind for kind in SINGLE_FACT_KINDS if kind in settings.kinds):
            kept = self._kept()
            self._fill({kind: kept[kind] + settings.count - kept.total()}, settings.count)

    def _fill(self, quotas: dict[QuestionKind, int], count: int) -> None:
        for _ in range(MOST_ROUNDS):
            kept, tasks = self._kept(), []
            spent = Counter(one.task.kind for one in self.candidates if one.writer == self.writer.name)
            for kind, quota in quotas.items():
                if kept[kind] < quota and spent[kind] < DRAFTS_PER_QUESTION * quota:
                    tasks += self.strata.take(kind, quota - kept[kind])
            if not tasks or kept.total() >= count:
                return
            self.candidates.extend(self._vetted(tasks[: count - kept.total()]))

    def _kept(self) -> Counter[QuestionKind]:
        return Counter(candidate.task.kind for candidate in standing(self.candidates))

    def _vetted(self, tasks: Sequence[WritingTask]) -> list[Candidate]:
        if drafts := write_drafts(tasks, self.writer, self.strata.seed):
            check_wording(drafts, self.strata.corpus)
            reject_duplicates([*self.candidates, *drafts])
            round_trip(drafts, self.strata.corpus, self.writer, self.strata.seed)
        return drafts


def _quotas(settings: WritingSettings) -> dict[QuestionKind, int]:
    """Whole numbers in proportion to the kinds' shares, which add up to the count."""
    shares = {kind: share for kind, share in KIND_SHARES.items() if kind in settings.kinds}
    quotas: dict[QuestionKind, int] = {}
    for kind in list(shares):
        quotas[kind] = round((settings.count - sum(quotas.values())) * shares[kind] / sum(shares.values()))
        del shares[kind]
    return quotas


def _row(candidate: Candidate) -> Row:
    """With the columns of REJECTED if it was rejected, and otherwise those of WRITTEN."""
    passage = candidate.task.passage
    row: Row = {
        "question": candidate.question or None,
        "references": [candidate.reference] if candidate.reference else [],
        "slice": candidate.task.kind,
        "writer": candidate.writer,
    }
    if candidate.reason:
        why = {"reason": candidate.reason, "detail": candidate.detail or None}
        return row | why | {"doc_id": passage.doc_id, "passage": passage.body}
    gold = candidate.gold
    return row | {
        "question_id": f"q{digest(candidate.question)[:12]}",
        "gold_doc_ids": [sentence.doc_id for sentence in gold],
        "gold_grades": [],
        "gold_spans": [{"doc_id": sentence.doc_id, "start": sentence.start, "end": sentence.end} for sentence in gold],
        "answerable": bool(gold),
        "split": split_of_fact(gold[0] if gold else passage),
    }


def _top_reason(candidates: Sequence[Candidate]) -> str:
    ((reason, count),) = Counter(candidate.reason for candidate in candidates if candidate.reason).most_common(1)
    detail = next(candidate.detail for candidate in candidates if candidate.reason == reason)
    cause = f": {detail[:200].rstrip('.')}" if reason in ("not_written", "unchecked") else ""
    return f"{count} rejected as {reason}{cause}"


def _summary(questions: pl.DataFrame, rejected: int, settings: WritingSettings, outdated: int) -> str:
    kinds, writers = Counter(questions["slice"]), Counter(questions["writer"])
    lines = [
        f"Questions written: {len(questions):,} of {settings.count:,} asked for, "
        f"{' and '.join(f'{count:,} by {name}' for name, count in writers.items())}. Drafts rejected: {rejected:,}."
    ]
    if settings.recipe == "naive":
        return f"{lines[0]} The naive recipe does not control what they cover."
    quotas = _quotas(settings)
    if short := [f"{kind} {kinds[kind]} of {quota}" for kind, quota in quotas.items() if kinds[kind] < 0.9 * quota]:
        lines.append(f"These documents gave too few of some kinds: {', '.join(short)}.")
    if outdated:
        lines.append(f"Documents left out because a later edition replaces them: {outdated:,}.")
    return "\n".join(lines)
