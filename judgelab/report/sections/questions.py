"""The questions themselves: who wrote them, how precise a score they allow, and their faults."""

from collections.abc import Iterator

import polars as pl
from markupsafe import Markup

from judgelab.core.printing import counted
from judgelab.report.blocks import Blocks, Heading, Plot, grid, markup
from judgelab.report.charts import ACCENT, MUTED, TRUTH, Chart, rows_chart
from judgelab.report.section import Report, Section
from judgelab.tables.schemas import Row

_CHECKS = {
    "coverage": "Documents that a question rests on",
    "outdated": "Questions on outdated documents",
    "position": "Answers in their document's {group}",
    "not_standalone": "Questions that cannot stand alone",
    "duplicates": "Duplicates",
    "shared_facts": "Held-out questions that share a fact with dev",
}
_REASONS = {
    "not_written": "The model gave no usable reply",
    "malformed": "Not one question with a reference",
    "not_standalone": "Cannot stand alone",
    "unsupported": "The reference is not in the passage",
    "gives_answer": "Holds its own answer",
    "round_trip": "The current document gives another answer, or none",
    "answerable": "Meant to be unanswerable, but the corpus answers it",
    "unchecked": "The round trip could not be made",
    "duplicate": "Repeats an earlier question",
}
_BIASES = {
    "lexical": "The lexical writer uses no model and keeps the documents' own words, so scores run higher than on "
    "people's questions, most of all for BM25.",
    "local": "The local writer keeps only what its reader can answer, so scores run higher than on people's "
    "questions, most of all for the local generator, which is that reader.",
}


def _build(report: Report) -> Blocks:
    checks, rejected = report["question_checks"], report["rejected"]
    if checks.is_empty():
        return
    yield Heading("The questions", link="Questions")
    if writers := checks.filter(check="writer").to_dicts():
        counts = Markup(" and ").join(markup("{count:,} by <code>{group}</code>", row) for row in writers)
        yield markup(
            "Written from the documents: {counts}. {bias} A written set can rank systems differently from people's "
            "questions: test that with <code>judgelab questions --against FILE</code>.",
            {"counts": counts, "bias": _writer_bias(report)},
        )
    description = "The size of each slice and split, and the margin of error that it allows"
    yield Plot("questions", description, lambda: _chart(checks.drop_nulls("margin")))
    columns = {"Check": "{title}", "Count": "{count:,}", "Of": "{total:,}", "Share": "{share:.1%}", "Finding": "{note}"}
    yield grid([_check(row) for row in checks.to_dicts() if row["check"] in _CHECKS], columns)
    if len(rejected):
        reasons = rejected.group_by("reason").agg(pl.len(), pl.all().first()).sort("len", "reason", descending=True)
        yield Heading(counted(len(rejected), "rejected draft"), level=3)
        example = {"Example (all are in rejected.parquet)": "{draft}\n{detail:.200}"}
        yield grid(list(map(_draft, reasons.to_dicts())), {"Reason": "{why}", "Drafts": "{len:,}"} | example)


def _check(row: Row) -> Row:
    tag = markup('<span class="tag cause">Warning</span> ' if row["warning"] else "")
    title = _CHECKS[row["check"]].format(**row)
    return row | {"title": title, "share": row["count"] / row["total"], "note": tag + (row["note"] or " ")}


def _draft(row: Row) -> Row:
    reference = markup(" <em>{text:.100}</em>", {"text": row["references"][0] if row["references"] else None})
    return row | {"why": _REASONS[row["reason"]], "draft": markup("{question:.200}", row) + reference}


def _writer_bias(report: Report) -> str:
    writers = report["question_checks"].filter(check="writer")["group"]
    return next((bias for writer, bias in _BIASES.items() if writer in writers), "")


def _chart(rows: pl.DataFrame) -> Chart:
    """The size of the set, of each slice and of each split, beside the precision that it allows."""
    labels = [f"{group} split" if check == "split" else group for check, group in rows["check", "group"].iter_rows()]
    chart = rows_chart(labels, panels=2)
    (sizes, margins), places, points = chart.panels, range(len(rows)), 100 * rows["margin"]
    sizes.bar_label(sizes.barh(places, rows["count"], 0.6, color=MUTED), fmt="{:,.0f}", padding=3)
    bars = margins.barh(places, points, 0.6, color=[TRUTH if warning else ACCENT for warning in rows["warning"]])
    warnings = [", too few" if warning else "" for warning in rows["warning"]]
    margins.bar_label(bars, [f"±{value:.1f}{text}" for value, text in zip(points, warnings, strict=True)], padding=3)
    sizes.set(xlabel="Questions", xmargin=0.15)
    margins.set(xlabel="95% margin of a pass rate near 50%, in points", xmargin=0.35)
    for axes in chart.panels:
        axes.grid(axis="x")
    return chart


def _notes(report: Report) -> Iterator[str]:
    if _writer_bias(report):
        yield "judgelab wrote the questions with no key. Scores on them run higher than on people's questions."
        if any("retrieve.method" in changes for changes in report.info.changes.values()):
            yield "They keep the documents' own words, which favours BM25: if it leads, confirm that on people's."


SECTION = Section(80, _build, _notes, figures=("questions",))
