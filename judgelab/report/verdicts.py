"""The page on a table of verdicts: how far its judge can be trusted, and what the true rates are."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from judgelab.auditing.checkup import Checkup
from judgelab.auditing.fitness import FIT, KAPPA_BAR, NEAR_THE_BAR, UNSURE, is_too_close
from judgelab.core.printing import counted, percent
from judgelab.report.blocks import Blocks, Finding, Heading, Layout, Plot, grid
from judgelab.report.charts import FILLED, HOLLOW, INK, MUTED, SQUARE, Chart, dot, percent_axis, rows_chart
from judgelab.report.page import render_page
from judgelab.report.sections.judge import MOST_ROWS, agreement_table, trust_headline
from judgelab.tables.schemas import Row

GROUPS_DRAWN = 40
WIDTH_WANTED = 0.1  # of the labels' scale
_SHOWN = ("system", "model_a", "model_b", "question_id", "question", "answer", "answer_a", "answer_b", "references")


def verdicts_page(checkup: Checkup) -> bytes:
    table, best, source = checkup.table, checkup.best, Path(checkup.table.source).name
    options = {field.name: getattr(checkup, field.name) for field in fields(checkup)} | {"table": source}
    details = {
        "disagreements": checkup.disagreements,
        "columns": [name for name in map(table.find, (*_SHOWN, best["judge"], *checkup.human)) if name],
        "options": {name: value for name, value in options.items() if value},
    }
    body = {"rates": _rates(checkup), "judge": _agreement(checkup), "details": [Layout("verdicts.html", details)]}
    subtitle = f"{best['judge']} on {counted(table.frame.height, 'row')}, against {counted(best['n'], 'label')}"
    notes = [row["note"] for row in checkup.rates[:1] if row["note"]]
    page, _ = render_page(f"The judge in {source}", subtitle, list(_findings(checkup)), notes, body)
    return page


def _rates(checkup: Checkup) -> Blocks:
    if not (rows := checkup.rates):
        return
    yield Heading("True rates")
    yield (
        'The judge\'s scores on every row, corrected by the labels on some. "Worth" is how many random labels would '
        "give as narrow an interval with no judge."
    )
    if any(row["estimate"] is not None for row in rows):
        yield Plot("rates", "Each group's figure, corrected by labels", lambda: _rates_chart(checkup))
    digits = ".1%" if checkup.is_rate else ".2f"
    columns = {
        "Group": "{group}\n{note}",
        "Rows": "{n:,}",
        **({"Judge alone": f"{{judge_only:{digits}}}"} if checkup.same_scale else {}),
        "Corrected": f"{{estimate:{digits}}}\n{{lo:{digits}}} to {{hi:{digits}}}",
        "Labelled": "{labelled:,}",
        "Worth": "{worth:,}",
    }
    yield grid([rows[0] | {"note": None}, *rows[1:MOST_ROWS]], columns)  # the first row's note is on the first screen


def _rates_chart(checkup: Checkup) -> Chart:
    rows, label = checkup.rates[:GROUPS_DRAWN], "What people would give, with its 95% interval"
    chart = rows_chart([row["group"] for row in rows], margin=1.1)
    for y, row in enumerate(rows):
        dot(chart.axes, y, SQUARE, row["estimate"], row["lo"], row["hi"])
        if checkup.same_scale and row["judge_only"] is not None:
            chart.axes.plot(row["judge_only"], y, "o", color=MUTED, markerfacecolor="white")
    if checkup.is_rate:
        percent_axis(chart.axes, label)
    else:
        chart.axes.set_xlabel(label)
        chart.axes.grid(axis="x")
    chart.legend(({"judge alone": HOLLOW} if checkup.same_scale else {}) | {"corrected by labels": SQUARE})
    return chart


def _agreement(checkup: Checkup) -> Blocks:
    rows = checkup.overall.to_dicts() + (checkup.by_group.to_dicts() if checkup.grouped_by else [])
    name = "{judge}: {group}" if "judge" in rows[0] else "{group}"
    groups = f" Groups are by {' and '.join(checkup.grouped_by)}." if checkup.grouped_by else ""
    yield Heading("The judge against people")
    yield (
        "Kappa is agreement beyond chance. A judge is fit when its whole interval clears the bar, which is lower where "
        f"people are shown to disagree with each other.{groups}"
    )
    if drawn := [row for row in rows if row["kappa"] is not None][:GROUPS_DRAWN]:
        yield Plot("kappa", "Kappa with its interval, for each group", lambda: _kappa_chart(drawn, name))
    yield agreement_table(rows, name)


def _kappa_chart(rows: list[Row], name_format: str) -> Chart:
    chart = rows_chart([name_format.format_map(row) for row in rows])
    axes = chart.axes
    axes.axvline(KAPPA_BAR, color=INK, linewidth=0.8, linestyle=":")
    for y, row in enumerate(rows):
        marker = FILLED if row["verdict"] == FIT else HOLLOW
        dot(axes, y, marker, row["kappa"], row["kappa_lo"], row["kappa_hi"])
        axes.text(1.01, y, row["verdict"], transform=axes.get_yaxis_transform(), va="center", color=marker.colour)
    axes.set_xlim(min(0, *(row["kappa_lo"] for row in rows)) - 0.02, 1.02)
    axes.set_xlabel(f"Kappa, with its 95% interval. 0 is chance, and the usual bar is {KAPPA_BAR}")
    axes.grid(axis="x")
    return chart


def _findings(checkup: Checkup) -> Iterator[Finding]:
    reason = checkup.best["note"].removeprefix(f"{checkup.best['verdict'].capitalize()}: ")  # the headline gives that
    yield Finding("Can the judge be trusted?", trust_headline(checkup.best), reason[:1].upper() + reason[1:])
    if len(checkup.disagreements):
        yield _failing(checkup)
    if checkup.rates:
        yield _true_rate(checkup)
    yield _more_labels(checkup)


def _failing(checkup: Checkup) -> Finding:
    best, most_common = checkup.best, checkup.disagreements.row(0, named=True)
    errors = {f"It differs from {percent(1 - best['agreement'])} of the labels": 0.0}
    if best["fpr"] is not None and best["tpr"] is not None:
        errors = {
            f"It passes {best['fpr']:.0%} of what people fail": best["fpr"],
            f"It fails {1 - best['tpr']:.0%} of what people pass": 1 - best["tpr"],
        }
    rows = counted(len(checkup.disagreements), "row")
    detail = (
        f"Of the {rows} on which a person differs, {most_common['cases']:,} are of the kind “{most_common['cause']}”."
    )
    return Finding("Where does it fail most?", max(errors, key=errors.__getitem__), detail)


def _true_rate(checkup: Checkup) -> Finding:
    row, shown = checkup.rates[0], percent if checkup.is_rate else "{:.2f}".format
    question = f"What is the true {'rate' if checkup.is_rate else 'mean rating'}?"
    if row["estimate"] is None:
        return Finding(question, "These labels cannot tell", "The note below says why.")
    said = [f"The 95% interval is {shown(row['lo'])} to {shown(row['hi'])}."]
    if checkup.same_scale and row["judge_only"] is not None:
        said.append(f"The judge alone says {shown(row['judge_only'])}.")
    if (row["worth"] or 0) > row["labelled"]:
        said.append(f"With the judge, {row['labelled']:,} labelled rows do the work of {row['worth']:,}.")
    return Finding(question, shown(row["estimate"]), " ".join(said))


def _more_labels(checkup: Checkup) -> Finding:
    question, best = "How many more labels would settle it?", checkup.best
    more = max((best["labels_needed"] or 0) - best["n"], 0)
    if more:
        headline, said = f"About {more:,}", ["That is for the verdict on the judge."]
    elif best["verdict"] == UNSURE:
        headline, said = "Not known", [NEAR_THE_BAR if is_too_close(best) else "These labels are no guide."]
    else:
        headline, said = "None", ["The verdict on the judge needs no more."]
    if checkup.rates:
        width, needed = checkup.labels_for(WIDTH_WANTED)
        reach = f"{50 * width:g} points" if checkup.is_rate else f"{width / 2:g}"
        takes = "more rows than the table has" if needed is None else f"about {needed:,} more" if needed else "no more"
        said.append(f"Knowing {'every group' if checkup.grouped_by else 'the figure'} to within {reach} takes {takes}.")
        if more or needed:
            said.append("To choose the rows: judgelab sample")
    return Finding(question, headline, " ".join(said))
