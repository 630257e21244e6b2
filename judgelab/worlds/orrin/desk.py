"""Orrin's rules and wordings, and how to read them back from a text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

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

# The usual wording, then the others.
CREDIT_STEPS = (
    "It will appear on your next bill.",
    "We will take it off what you owe in the coming month.",
    "Look for it when your statement arrives.",
)
POLICY_STEPS = (
    "Contact support to go ahead.",
    "Give us a ring when you are ready.",
    "Send in the form from your account page to begin.",
)

_CREDIT_QUESTION = re.compile(rf"(?=.*?\b({'|'.join(PLANS)}) plan)(?=.*?(\d+) hours)", re.DOTALL)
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
    if credit := _CREDIT_QUESTION.match(question):
        return DeskQuestion(f"{credit[1]} plan", int(credit[2]))
    return next((DeskQuestion(policy) for policy in POLICY_UNITS if policy in question), None)


def stated_value(text: str) -> int | None:
    """The first number of dollars, days or months, in digits or in words."""
    return next((int(number.value) for number in find_numbers(text) if _UNIT.match(text, number.end)), None)


def look_up(ask: DeskQuestion, texts: Iterable[str]) -> int | None:
    """The plan's hourly rate or the policy's value, if one of the texts gives it."""
    pattern = re.compile(rf"{ask.subject} (?:is|earns) (\d+) ")
    return next((int(found[1]) for found in map(pattern.search, texts) if found), None)


def names_next_step(answer: str) -> bool:
    return any(step.rstrip(".").casefold() in answer.casefold() for step in (*CREDIT_STEPS, *POLICY_STEPS))


def with_unit(number: int | str, unit: str) -> str:
    return f"{number} {unit.removesuffix('s') if number in (1, 'one') else unit}"
