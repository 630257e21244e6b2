"""The filters that a draft must pass to become a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from judgelab.evalsets.checks import cannot_stand_alone
from judgelab.evalsets.corpus import Corpus, sentences_of
from judgelab.evalsets.duplicates import near_duplicates
from judgelab.evalsets.tasks import Rejection, Writer, WritingTask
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
