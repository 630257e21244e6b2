"""Deciding which drafts become questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from judgelab.evalsets.checks import cannot_stand_alone
from judgelab.evalsets.corpus import Corpus, sentences_of
from judgelab.evalsets.tasks import Draft, Rejection, Writer, WritingTask
from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.correctness import correctness
from judgelab.graders.metrics.reference import contains, context_recall
from judgelab.rag.generation import Passage, Prompt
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


def drafted(tasks: Sequence[WritingTask], writer: Writer, seed: int) -> list[Candidate]:
    candidates = []
    for task, draft in zip(tasks, writer.write(tasks, seed), strict=True):
        if isinstance(draft, Draft):
            reference = "" if task.kind == "unanswerable" else draft.reference.strip()
            candidates.append(Candidate(task, writer.name, " ".join(draft.question.split()), reference))
        elif draft:
            candidates.append(Candidate(task, writer.name, "", "", "not_written", draft.cause))
    return candidates


def standing(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.reason is None]


def check_form(candidates: Sequence[Candidate]) -> None:
    for candidate in standing(candidates):
        question, kind = candidate.question, candidate.task.kind
        is_question = question.endswith(("?", "？", "؟")) and FEWEST_WORDS <= len(words(question)) <= MOST_WORDS
        if not is_question or (kind != "unanswerable" and not words(candidate.reference)):
            candidate.reject("malformed")


def check_wording(candidates: Sequence[Candidate], corpus: Corpus) -> None:
    """What can be told without a reader, and so before paying for one."""
    left = standing(candidates)
    questions = pl.Series([candidate.question for candidate in left], dtype=pl.String)
    leaning = pl.select(cannot_stand_alone(pl.lit(questions))).to_series()
    rivals = corpus.rivals(questions.to_list(), [candidate.task.passage for candidate in left])
    for candidate, leans, others in zip(left, leaning, rivals, strict=True):
        kind, references = candidate.task.kind, [candidate.reference]
        if leans:
            candidate.reject("not_standalone", "It points at something that it does not name.")
        if others and kind != "comparison":
            candidate.reject("not_standalone", f"It could as well be about {others[0]}.")
        if kind != "unanswerable" and context_recall([gold.text for gold in candidate.gold], references) < PASS_MARK:
            candidate.reject("unsupported")
        if kind not in ("unanswerable", "comparison") and contains(candidate.question, references):
            candidate.reject("gives_answer")


def round_trip(candidates: Sequence[Candidate], corpus: Corpus, writer: Writer, seed: int) -> None:
    """Answer each question afresh from its current documents, or if it should have no answer, from the whole corpus."""
    left = standing(candidates)
    open_ended = [candidate for candidate in left if candidate.task.kind == "unanswerable"]
    searched = corpus.likeliest([c.question for c in open_ended], [c.task.passage.header for c in open_ended])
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
