"""A section is one module, and its blocks render as HTML, as Markdown and for a terminal."""

import subprocess
import sys
from pathlib import Path

import pytest

import judgelab as package
from judgelab.core.printing import Theirs
from judgelab.report import sections
from judgelab.report.blocks import cell, grid, with_values
from tests.studies import LOGS, environment, judgelab, write_files

SCORE = ["score", LOGS, "judge=lexical", "judge.metrics=[correctness]"]
NEW_SECTION = """
import polars as pl

from judgelab.report.blocks import Heading, Plot, grid
from judgelab.report.charts import rows_chart
from judgelab.report.section import Section


def build(report):
    length = pl.col("answer").str.len_chars().mean()
    table = report.records.group_by("system", maintain_order=True).agg(length=length).collect()
    yield Heading("Answer lengths", link="Lengths")
    yield grid(table.to_dicts(), {"System": "{system}", "Mean characters": "{length:.0f}"})
    yield Plot("lengths", "Each system's mean length", lambda: draw(table))


def draw(table):
    chart = rows_chart(table["system"].to_list())
    chart.axes.barh(range(len(table)), table["length"])
    return chart


SECTION = Section(15, build, lambda report: ["Longer is not better."], figures=("lengths",))
"""


@pytest.fixture
def add_section(here, monkeypatch):
    monkeypatch.setenv("JUDGELAB_CACHE", str(here / "cache"))  # a module outside the library is in no fingerprint
    monkeypatch.setattr(sections, "__path__", [*sections.__path__, str(here / "more")])
    yield lambda source: write_files({"more/lengths.py": source})
    sys.modules.pop(f"{sections.__name__}.lengths", None)


def test_one_module_adds_a_section_with_a_table_a_figure_and_a_note(add_section):
    add_section(NEW_SECTION)
    write_files({"mine/figures/lengths.svg": "Mine."})
    done = judgelab(*SCORE, "--out", "mine")
    assert (done.status, "lengths.svg" in done.err, "computing" in done.err) == (2, True, False)

    assert "Longer is not better." in judgelab(*SCORE).out
    page = Path("report/index.html").read_text()
    pieces = ['href="#lengths">Lengths', "<h2>Leaderboard", "<h2>Answer lengths", "Mean characters", "<h2>Why answers"]
    assert sorted(pieces, key=page.index) == pieces
    assert "<svg" in Path("report/figures/lengths.svg").read_text()


def test_a_plot_that_its_section_does_not_declare_is_an_error(add_section):
    add_section(NEW_SECTION.replace(', figures=("lengths",)', ""))
    with pytest.raises(ValueError, match="'lengths' is missing"):
        package.score(LOGS, "out", backend="lexical", metrics=["correctness"])


def test_text_alone_needs_no_matplotlib(here, monkeypatch):
    monkeypatch.setenv("JUDGELAB_CACHE", str(here / "cache"))
    code = f"import sys, judgelab; judgelab.score({str(LOGS)!r}, backend='lexical'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment()).split()
    assert "judgelab.report.sections.leaderboard" in loaded
    assert "matplotlib" not in loaded


def test_a_cell_escapes_its_values_and_drops_what_is_missing():
    form = "{estimate:.1%}\n{lo:points} to {hi:+points}\n<b>{note:.12}</b>"
    row = {"estimate": 0.5, "lo": 0.25, "hi": 0.75, "note": "<i> {lo} and much more"}
    assert cell(form, row) == "50.0% <small>25.0 to +75.0</small> <small><b>&lt;i&gt; {lo}...</b></small>"
    assert cell(form, row | {"estimate": None, "hi": None, "note": "none"}) == "– <small><b>none</b></small>"
    assert list(with_values([{"a": 0, "b": None}], {"A": "{a}", "B": "{b}", "C": "{c}"})) == ["A"]


def test_a_column_of_text_is_marked_as_the_users():
    table = grid([{"system": "<a|b>", "n": 1200}], {"System": "{system}", "Answers": "{n:,}"})
    assert [isinstance(text, Theirs) for text in table.rows[0]] == [True, False]
