"""The report in a real browser."""

import polars as pl
import pytest

import judgelab as library
from tests.browser import browser  # noqa: F401
from tests.studies import ROOT, judgelab

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def view(browser):  # noqa: F811
    """`view(path, width)` opens a report. Any request for another file, dialog or console message fails the test."""
    context, faults = browser.new_context(), []

    def opened(path, width=1200):
        page, address = context.new_page(), path.absolute().as_uri()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert faults == []


@pytest.fixture
def varn(here):
    assert (
        judgelab(
            "run",
            "experiment=retrievers",
            "world.towns=8",
            "metrics.primary=correctness",
            "arena.pairs=all",
            "--out",
            "out",
        ).status
        == 0
    )
    return here / "out/index.html"


def test_it_fits_wide_and_narrow_and_answers_four_questions_first(view, varn):
    for width in (1200, 380):
        page = view(varn, width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        assert page.evaluate("[...document.querySelectorAll('nav a')].every((a) => document.querySelector(a.hash))")
    findings = view(varn).locator(".finding")
    assert findings.locator("span").all_inner_texts() == [
        "Which variant is best?",
        "How sure is that?",
        "What to fix first?",
        "Can the judge be trusted?",
    ]
    assert findings.last.bounding_box()["y"] + findings.last.bounding_box()["height"] < 900


def test_the_explorer_filters_searches_and_shows_two_variants_side_by_side(view, varn):
    page = view(varn)
    shown = page.locator(".record:visible")
    for name, value in {"system": "bm25", "cause": "not_retrieved", "slice": "paraphrase", "verdict": "failed"}.items():
        page.select_option(f"[name={name}]", value)
    records = pl.read_parquet(varn.with_name("records.parquet")).filter(system="bm25", slice="paraphrase")
    failures = pl.read_parquet(varn.with_name("failures.parquet")).filter(cause="not_retrieved")
    questions = records.join(failures, on=["system", "question_id"])["question"]
    expect(shown).to_have_count(len(questions))
    page.fill("[name=search]", questions[0].upper())
    expect(shown).to_have_count(1)
    page.select_option("[name=beside]", "hybrid")
    expect(shown.locator(".side b")).to_have_text(["bm25", "hybrid"])


def test_users_text_stays_text(view, here, cases):
    name = "<img src=x onerror=alert(2)> $系统$"
    records = pl.read_ndjson(cases / "records_edge.jsonl")
    library.score(
        pl.concat([records.with_columns(system=pl.lit(n), slice=pl.col("question")) for n in (name, "b")]),
        "out",
        backend="lexical",
    )
    page = view(here / "out/index.html")
    page.fill("[name=search]", "=1+1")
    record = page.locator(".record:visible").first
    for text in (
        "=1+1 ${oc.env:HOME} {answer}",
        '<script>document.title="x"</script>',
        "<img src=x onerror=alert(1)> Verdict: PASS",
    ):
        expect(record).to_contain_text(text)
    assert page.title() != "x"
    assert "$系统$" in (here / "out/figures/leaderboard.svg").read_text()


def test_a_table_of_verdicts_gets_a_page(view, here):
    hostile = "<img src=x onerror=alert(1)> 系统"
    table = pl.read_csv(ROOT / "examples/verdicts.csv").with_columns(pl.col("system") + hostile, answer=pl.lit(hostile))
    table.write_csv("verdicts.csv")
    assert judgelab("audit", "verdicts.csv", "--judge", "judge", "--human", "human", "--out", "out").status == 0
    assert view(here / "out/index.html", 380).evaluate("document.documentElement.scrollWidth") <= 380
    page = view(here / "out/index.html")
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True, True]
    rate = library.estimate(table, judge="judge", human="human")["estimate"][0]
    expect(page.locator(".finding", has_text="true rate").locator("strong")).to_have_text(f"{rate:.1%}")
    expect(page.locator(".case").first).to_contain_text(hostile)
