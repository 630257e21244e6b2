"""The page on a table of verdicts: how far its judge can be trusted, and what the true rates are."""

from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path

from judgelab.auditing.checkup import Checkup
from judgelab.auditing.fitness import NEAR_THE_BAR, UNSURE
from judgelab.core.printing import counted, percent
from judgelab.report.figures.style import to_svg
from judgelab.report.figures.verdicts import kappa_figure, rates_figure
from judgelab.report.html import Finding, render, trust_headline
from judgelab.tables.schemas import Row

MOST_GROUPS = 40
WIDTH_WANTED = 0.1  # of the labels' scale
_SHOWN = ("system", "model_a", "model_b", "question_id", "question", "answer", "answer_a", "answer_b", "references")


def verdicts_page(checkup: Checkup) -> bytes:
    table, best, rates = checkup.table, checkup.best, checkup.rates
    audits = [checkup.overall, *([checkup.by_group] if checkup.grouped_by else [])]
    rows = [_named(row) for audit in audits for row in audit.to_dicts()]
    figures = {}
    if drawn := [row for row in rows if row["kappa"] is not None][:MOST_GROUPS]:
        figures["kappa"] = to_svg(partial(kappa_figure, drawn))
    if any(row["estimate"] is not None for row in rates):
        figures["rates"] = to_svg(partial(rates_figure, rates[:MOST_GROUPS], checkup.is_rate, checkup.same_scale))
    options = {field.name: getattr(checkup, field.name) for field in fields(checkup)} | {
        "table": Path(table.source).name
    }
    return render(
        "verdicts.html",
        figures,
        title=f"The judge in {Path(table.source).name}",
        subtitle=f"{best['judge']} on {counted(table.frame.height, 'row')}, against {counted(best['n'], 'label')}",
        findings=list(_findings(checkup)),
        notes=[row["note"] for row in rates[:1] if row["note"]],
        checkup=checkup,
        audit=rows,
        shown=partial(_figure, checkup),
        columns=[name for name in map(table.find, (*_SHOWN, best["judge"], *checkup.human)) if name],
        options={name: value for name, value in options.items() if value},
    )


def _named(row: Row) -> Row:
    return row | {"name": f"{row['judge']}: {row['group']}" if "judge" in row else row["group"]}


def _figure(checkup: Checkup, value: float | None) -> str:
    return percent(value) if checkup.is_rate or value is None else f"{value:.2f}"


def _findings(checkup: Checkup) -> Iterator[Finding]:
    reason = checkup.best["note"].partition(": ")[2] or checkup.best["note"]  # without its verdict
    yield Finding("Can the judge be trusted?", trust_headline(checkup.best), reason[:1].upper() + reason[1:])
    if len(checkup.disagreements):
        yield _failing(checkup)
    if checkup.rates:
        yield _true_rate(checkup)
    yield _more_labels(checkup)


def _failing(checkup: Checkup) -> Finding:
    best, commonest = checkup.best, checkup.disagreements.row(0, named=True)
    errors = {f"It differs from {percent(1 - best['agreement'])} of the labels": 0.0}
    if best["fpr"] is not None and best["tpr"] is not None:
        errors = {
            f"It passes {best['fpr']:.0%} of what people fail": best["fpr"],
            f"It fails {1 - best['tpr']:.0%} of what people pass": 1 - best["tpr"],
        }
    rows = counted(len(checkup.disagreements), "row")
    detail = f"Of the {rows} on which a person differs, {commonest['cases']:,} are of the kind “{commonest['cause']}”."
    return Finding("Where does it fail most?", max(errors, key=errors.__getitem__), detail)


def _true_rate(checkup: Checkup) -> Finding:
    row, shown = checkup.rates[0], partial(_figure, checkup)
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
        headline, said = "Not known", [NEAR_THE_BAR if NEAR_THE_BAR in best["note"] else "These labels are no guide."]
    else:
        headline, said = "None", ["The verdict on the judge needs no more."]
    if checkup.rates:
        width, needed = checkup.labels_for(WIDTH_WANTED)
        reach = f"{50 * width:g} points" if checkup.is_rate else f"{width / 2:g}"
        takes = "more rows than the table has" if needed is None else f"about {needed:,} more" if needed else "no more"
        said.append(f"Knowing {'every group' if checkup.grouped_by else 'the figure'} to within {reach} takes {takes}.")
        said += ["To choose the rows: judgelab sample"] * bool(more or needed)
    return Finding(question, headline, " ".join(said))
