"""The desk's pages, one for each plan and policy, and the questions that customers ask about them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from judgelab.core.hashing import seeded
from judgelab.tables.schemas import DOCUMENTS, QUESTIONS, conform
from judgelab.tables.splits import split_of
from judgelab.worlds.orrin.desk import CAP, PLANS, POLICY_UNITS, POLICY_VALUES, RATES, DeskQuestion, with_unit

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


class _Page(NamedTuple):
    subject: str
    figure: int
    fact: str
    further: str

    @property
    def doc_id(self) -> str:
        return self.subject.lower().replace(" ", "-")


def build_corpus(seed: int) -> pl.DataFrame:
    rows = [
        (page.doc_id, page.subject.capitalize(), DATE, f"{page.fact} {page.further}")
        for page in (*_plans(seed), *_policies(seed))
    ]
    return pl.DataFrame(rows, DOCUMENTS, orient="row")


def build_questions(seed: int) -> pl.DataFrame:
    rows = []
    for page in _plans(seed):
        for hours in OUTAGE_HOURS:
            kind = "capped_credit" if page.figure * hours > CAP else "credit"
            wording = _CREDIT_QUESTIONS[hours % len(_CREDIT_QUESTIONS)]
            rows.append(_row(page, DeskQuestion(page.subject, hours), hours, wording, kind))
    for page in _policies(seed):
        for number, wording in enumerate(_POLICY_QUESTIONS, 1):
            rows.append(_row(page, DeskQuestion(page.subject), number, wording, "policy"))
    return conform(pl.DataFrame(rows, QUESTIONS), QUESTIONS)


def _plans(seed: int) -> Iterator[_Page]:
    for plan, rate in zip(PLANS, seeded("orrin", seed).sample(RATES, len(RATES)), strict=True):
        fact = f"The {plan} plan earns {with_unit(rate, 'dollars')} of credit for each hour of an outage."
        yield _Page(f"{plan} plan", rate, fact, f"The credit stops at {CAP} dollars, and comes off the next bill.")


def _policies(seed: int) -> Iterator[_Page]:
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
