from typing import get_args

import polars as pl

from judgelab.evalsets.checks import check_questions
from judgelab.evalsets.tasks import WritingSettings
from judgelab.evalsets.writing import REJECTED, Reason, write_questions
from judgelab.report.page import render_page
from judgelab.report.sections.questions import SECTION
from judgelab.worlds.varn.corpus import build_corpus
from judgelab.worlds.varn.writer import SimulatedWriter

DOCUMENTS = build_corpus(40, 0)[0]


def section(checks, rejected):
    blocks = SECTION.build({"question_checks": checks, "rejected": rejected})
    page, figures = render_page("", "", [], [], {"questions": blocks})
    return page.decode(), figures["questions"].decode()


def test_the_section_warns_of_a_naive_set():
    questions, rejected = write_questions(DOCUMENTS, WritingSettings(recipe="naive"), SimulatedWriter(), 0)
    checks = check_questions(questions, DOCUMENTS)
    page, figure = section(checks, rejected)
    assert f"{len(questions)} by <code>simulated</code>" in page
    assert f"{len(rejected)} rejected drafts" in page
    assert "Warning</span> Nearly all answers lie in this part" in page
    assert "too few" in figure


def test_every_reason_is_explained_and_text_stays_text():
    rejected = pl.DataFrame([{"question": "<b>?", "reason": reason} for reason in get_args(Reason)], REJECTED)
    questions, _ = write_questions(DOCUMENTS[:5], WritingSettings(recipe="naive"), SimulatedWriter(), 0)
    page, _ = section(check_questions(questions), rejected)
    assert page.count("&lt;b&gt;?") == len(rejected)
