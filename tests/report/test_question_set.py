from pathlib import Path
from typing import get_args

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from judgelab import report
from judgelab.core import printing as wording
from judgelab.evalsets.checks import check_questions
from judgelab.evalsets.tasks import WritingSettings
from judgelab.evalsets.vetting import Reason
from judgelab.evalsets.writing import REJECTED, write_questions
from judgelab.report.figures.question_set import question_set_figure
from judgelab.report.figures.style import to_svg
from judgelab.worlds.varn.corpus import build_corpus
from judgelab.worlds.varn.writer import SimulatedWriter

DOCUMENTS = build_corpus(40, 0)[0]


def section(checks, rejected, figure=""):
    loader = FileSystemLoader(Path(report.__file__).parent / "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters.update(percent=wording.percent, points=wording.points, metric_title=str)
    environment.globals.update(counted=wording.counted)
    return str(environment.get_template("question_set.html").module.section(checks, rejected, figure))


def test_the_section_warns_of_a_naive_set():
    questions, rejected = write_questions(DOCUMENTS, WritingSettings(recipe="naive"), SimulatedWriter(), 0)
    checks = check_questions(questions, DOCUMENTS)
    page = section(checks, rejected)
    assert f"{len(questions)} by <code>simulated</code>" in page
    assert f"{len(rejected)} rejected drafts" in page
    assert "Warning</span> Nearly all answers lie in this part" in page
    assert "too few" in to_svg(lambda: question_set_figure(checks)).decode()


def test_every_reason_is_explained_and_text_stays_text():
    rejected = pl.DataFrame([{"question": "<b>?", "reason": reason} for reason in get_args(Reason)], REJECTED)
    page = section(check_questions(pl.DataFrame()), rejected)
    assert page.count("&lt;b&gt;?") == len(rejected)
