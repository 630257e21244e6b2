"""The judge against people's labels, and the rates that those labels correct."""

from collections.abc import Iterator

import polars as pl

from judgelab.auditing.fitness import FIT, UNFIT, UNSURE, is_too_close
from judgelab.core.printing import Grid, counted, interval, listed, percent
from judgelab.graders.metric import CODE
from judgelab.graders.registry import get_metric
from judgelab.report import blocks
from judgelab.report.blocks import RATE, Blocks, Collapsed, Finding, Heading, Layout, Plot, cell, grid, markup
from judgelab.report.charts import HOLLOW, SQUARE, Chart, dot, percent_axis, rows_chart, truth_mark
from judgelab.report.section import Report, Section
from judgelab.tables.batches import distinct
from judgelab.tables.schemas import Row

MOST_ROWS = 200
_AGREEMENT = {
    "Agreement": "{agreement:.1%}",
    "Without ties": "{agreement_no_ties:.1%}",
    "Same in both orders": "{consistency:.1%}",
    "Passes what people pass": "{tpr:.1%}",
    "Passes what people fail": "{fpr:.1%}",
    "AUC": "{auc:.2f}",
    "Spearman": "{spearman:.2f}",
    "People's own kappa": "{ceiling_kappa:.2f}",
}


def _build(report: Report) -> Blocks:
    audit = report["audit"]
    if audit.is_empty():
        return
    yield Heading(f"The judge against {'simulated labellers' if _is_simulated(report) else 'people'}", link="Judge")
    for row in audit.filter(by="all").to_dicts():
        yield markup("<b>{metric:metric}.</b> {note}", row)
    if report["leaderboard"]["corrected"].count():
        yield Plot("corrected", "Each system's rate by the judge alone and corrected by labels", lambda: _chart(report))
    if len(report["corrected"]):
        yield (
            "The judge's own interval is narrow and may miss. The corrected one allows for its mistakes. "
            '"Worth" is how many random labels would give as narrow an interval with no judge.'
        )
        yield _corrected_table(report)
    rows = [row | {"by": "" if row["by"] == "all" else f", by {row['by']}"} for row in audit.to_dicts()]
    yield Collapsed("Agreement by system and slice", [agreement_table(rows, "{group}\n{metric:metric}{by}")])
    if count := len(report["disagreements"]):
        cases = Layout("judge.html", {"disagreements": report["disagreements"]})
        yield Collapsed(f"Where they disagree: {counted(count, 'record')}, by likely cause", [cases])


def _is_simulated(report: Report) -> bool:
    return report.info.simulated and report["labels"]["annotator"].str.starts_with("simulated-").all()


def _corrected_table(report: Report) -> Grid:
    def judged(row: Row) -> Row:
        return report.estimates[row["system"], row["metric"]]

    truth = {"Simulated truth": lambda row: cell('<span class="truth">{truth:.1%}</span>', judged(row))}
    columns: blocks.TableColumns = {
        "System": "{system}\n{note}",
        "Metric": "{metric:metric}",
        "Judge alone": lambda row: cell(RATE, judged(row)),
        "Corrected": RATE,
        **(truth if report["summary"]["truth"].count() else {}),
        "Corrected, from the baseline": blocks.difference_format("difference"),
        "Labelled": "{labelled}",
        "Worth": "{worth:,}",
    }
    return grid(report.ranked_rows("corrected"), columns)


def agreement_table(rows: list[Row], name_format: str) -> Grid:
    kappa = {"Group": name_format, "Labels": "{n:,}", "Kappa": "{kappa:.2f}\n{kappa_lo:.2f} to {kappa_hi:.2f}"}
    columns = {**kappa, **blocks.with_values(rows, _AGREEMENT), "Verdict": "{verdict}"}
    return grid([row for row in rows[:MOST_ROWS] if row["n"]], columns)


def _chart(report: Report) -> Chart:
    chart = rows_chart(report.ranked, row_height=0.42)
    for y, row in enumerate(report.board):
        dot(chart.axes, y - 0.17, HOLLOW, row["estimate"], row["lo"], row["hi"])
        dot(chart.axes, y + 0.17, SQUARE, row["corrected"], row["corrected_lo"], row["corrected_hi"])
        truth_mark(chart.axes, y, row["truth"], size=22)
    percent_axis(chart.axes, f"{get_metric(report.primary).title}, with its 95% interval")
    chart.legend({"judge alone": HOLLOW, "corrected by labels": SQUARE}, report.board)
    return chart


def trust_headline(audit: Row) -> str:
    if is_too_close(audit):
        return "Too close to call"
    return {FIT: "Yes: it is fit", UNFIT: "No: it is unfit", UNSURE: "Too few labels to say"}[audit["verdict"]]


def _trust(report: Report) -> Finding:
    question, primary = "Can the judge be trusted?", get_metric(report.primary)
    judges = distinct(report.scan("scores").filter(metric=primary.source), "judge").to_list()
    if judges == [CODE]:
        return Finding(question, "No judge was needed", f"{primary.title} is computed by code.")
    audited = report["audit"].filter(by="all").sort(pl.col("metric") != report.primary, maintain_order=True)
    if audited.is_empty():
        advice = "label some answers and run again: judgelab label"
        if "human" in report.records.collect_schema():
            advice = f"name the metric that your column “human” rates, such as labels.columns.{report.primary}=human"
        detail = f"The judge was {listed(judges)}. The intervals allow for chance, not for a judge's mistakes."
        headline = "No human label has checked the judge"
        return Finding(question, headline, f"{detail} To check it and correct its rates, {advice}")
    row = audited.row(0, named=True)
    headline = trust_headline(row)
    if row["metric"] != report.primary:
        headline += f" (on {get_metric(row['metric']).label}; {primary.label} has no labels)"
    labels = counted(row["n"], "simulated label" if _is_simulated(report) else "label")
    kappa = markup("{kappa:.2f} ({kappa_lo:.2f} to {kappa_hi:.2f})", row) or "undefined"
    settle = [f"About {row['labels_needed']:,} labels in all would settle it."] if row.get("labels_needed") else []
    return Finding(question, headline, " ".join([f"Against {labels}, kappa is {kappa}.", *settle, *_corrected(report)]))


def _corrected(report: Report) -> Iterator[str]:
    best, sign = report.board[0], get_metric(report.primary).direction
    if best["corrected"] is not None:
        ends = interval(best["corrected_lo"], best["corrected_hi"])
        yield f"Corrected by the labels, {best['system']} scores {percent(best['corrected'])} ({ends})."
        known = [row for row in report.board if row["corrected"] is not None]
        if (other := max(known, key=lambda row: sign * row["corrected"])) is not best:
            yield f"{other['system']} then does better, at {percent(other['corrected'])}."


SECTION = Section(50, _build, lambda report: [_trust(report)], figures=("corrected",))
