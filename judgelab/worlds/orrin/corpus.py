"""Orrin's rules, its pages (one for each plan and policy), its questions, and how to read them back from a text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import polars as pl

from judgelab.core.hashing import seeded
from judgelab.tables.schemas import DOCUMENTS, QUESTIONS, conform
from judgelab.tables.splits import split_of
from judgelab.text.numbers import find_numbers

CAP = 30  # dollars, for one outage
PLANS = ("Basic", "Solar", "Family", "Evening", "Farm", "Business")
RATES = (1, 2, 2, 3, 3, 4)  # dollars an hour, dealt to the plans by the seed
POLICY_VALUES = (5, 7, 10, 14, 15, 20, 21, 25, 28, 45, 60, 90)
POLICY_UNITS = {
    "deadline for disputing a charge": "days",
    "notice period for cancelling": "days",
    "grace period for overdue payments": "days",
    "waiting time for a meter replacement": "days",
    "advance warning of planned maintenance": "days",
    "processing time for refunds": "days",
    "notice needed before moving house": "days",
    "warranty on home batteries": "months",
    "length of a price guarantee": "months",
    "longest instalment arrangement": "months",
    "reconnection fee": "dollars",
    "penalty for a returned cheque": "dollars",
    "reward for referring a friend": "dollars",
    "security deposit for tenants": "dollars",
    "yearly discount for paperless statements": "dollars",
}
DATE = "2026-01-01"
OUTAGE_HOURS = range(2, 17)
_CREDIT_QUESTIONS = (
    "I am on the {subject} and had no power for {hours} hours. What credit do I get?",
    "Our lights were out for {hours} hours. How much does the {subject} pay back?",
    "What is the credit on the {subject} after an outage of {hours} hours?",
)
_POLICY_QUESTIONS = (
    "What is the {subject}?",
    "Could you tell me the {subject}?",
    "I cannot find the {subject} in my contract. What is it?",
    "My neighbour and I disagree about the {subject}. What does Orrin say?",
)
_PLAN_AND_HOURS = re.compile(rf"(?=.*?\b({'|'.join(PLANS)}) plan)(?=.*?(\d+) hours)", re.DOTALL)
_UNIT = re.compile(r"\**\s(?:dollar|day|month)")


class DeskQuestion(NamedTuple):
    subject: str  # a plan or a policy, as its page names it
    hours: int | None = None  # of an outage; None in a question about a policy

    @property
    def unit(self) -> str:
        return POLICY_UNITS.get(self.subject, "dollars")

    def value(self, figure: int) -> int:
        """The right answer, given the figure on the subject's page."""
        return figure if self.hours is None else min(figure * self.hours, CAP)


def read_question(question: str) -> DeskQuestion | None:
    if credit := _PLAN_AND_HOURS.match(question):
        return DeskQuestion(f"{credit[1]} plan", int(credit[2]))
    return next((DeskQuestion(policy) for policy in POLICY_UNITS if policy in question), None)


def stated_value(text: str) -> int | None:
    """The first number of dollars, days or months, in digits or in words."""
    return next((int(number.value) for number in find_numbers(text) if _UNIT.match(text, number.end)), None)


def look_up(ask: DeskQuestion, texts: Iterable[str]) -> int | None:
    """The plan's hourly rate or the policy's value, if one of the texts gives it."""
    pattern = re.compile(rf"{ask.subject} (?:is|earns) (\d+) ")
    return next((int(found[1]) for found in map(pattern.search, texts) if found), None)


def with_unit(number: int | str, unit: str) -> str:
    return f"{number} {unit.removesuffix('s') if number in (1, 'one') else unit}"


class _Page(NamedTuple):
    subject: str
    figure: int
    fact: str
    further: str

    @property
    def doc_id(self) -> str:
        return self.subject.lower().replace(" ", "-")


def build_corpus(seed: int) -> pl.DataFrame:
    rows = [(page.doc_id, page.subject.capitalize(), DATE, f"{page.fact} {page.further}") for page in _pages(seed)]
    return pl.DataFrame(rows, DOCUMENTS, orient="row")


def build_questions(seed: int) -> pl.DataFrame:
    rows = []
    for page in _pages(seed):
        if page.subject in POLICY_UNITS:
            for number, wording in enumerate(_POLICY_QUESTIONS, 1):
                rows.append(_row(page, DeskQuestion(page.subject), number, wording, "policy"))
        else:
            for hours in OUTAGE_HOURS:
                kind = "capped_credit" if page.figure * hours > CAP else "credit"
                wording = _CREDIT_QUESTIONS[hours % len(_CREDIT_QUESTIONS)]
                rows.append(_row(page, DeskQuestion(page.subject, hours), hours, wording, kind))
    return conform(pl.DataFrame(rows, QUESTIONS), QUESTIONS)


def _pages(seed: int) -> Iterator[_Page]:
    for plan, rate in zip(PLANS, seeded("orrin", seed).sample(RATES, len(RATES)), strict=True):
        fact = f"The {plan} plan earns {with_unit(rate, 'dollars')} of credit for each hour of an outage."
        yield _Page(f"{plan} plan", rate, fact, f"The credit stops at {CAP} dollars, and comes off the next bill.")
    for policy, unit in POLICY_UNITS.items():
        value = seeded("orrin", seed, policy).choice(POLICY_VALUES)
        yield _Page(policy, value, f"The {policy} is {value} {unit}.", "Customers go ahead through support.")


def _row(page: _Page, ask: DeskQuestion, number: int, wording: str, kind: str) -> dict[str, Any]:
    return {
        "question_id": f"{page.doc_id}/{number}",
        "question": wording.format(**ask._asdict()),
        "references": [with_unit(ask.value(page.figure), ask.unit)],
        "gold_doc_ids": [page.doc_id],
        "gold_spans": [{"doc_id": page.doc_id, "start": 0, "end": len(page.fact)}],
        "answerable": True,
        "slice": kind,
        # A policy's wordings share a split, or the held-out questions would repeat the dev ones.
        "split": split_of(f"{page.doc_id}/{ask.hours}"),
    }
