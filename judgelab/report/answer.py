"""The answer in plain words, for the top of the page and for the terminal."""

from collections.abc import Iterator

import polars as pl

from judgelab.analysis.selection import selection_sentences
from judgelab.core.printing import Grid, Theirs, as_text, counted, interval, listed, percent, points
from judgelab.graders.metric import CODE
from judgelab.graders.registry import get_metric
from judgelab.report.first_fix import first_fix
from judgelab.report.html import Finding, trust_headline
from judgelab.report.results import Results
from judgelab.tables.batches import distinct
from judgelab.tables.schemas import Row

ROUNDING = 0.001


def findings_of(results: Results) -> list[Finding]:
    if results.board[0]["estimate"] is None:
        return [Finding("How good is it?", "Nothing could be scored", "Every row failed; the causes are listed below.")]
    return [_best(results), _sureness(results), first_fix(results), _trust(results)]


def answer_as_text(results: Results, findings: list[Finding], notes: list[str]) -> str:
    extra = [name for name in ("corrected", "truth") if results.leaderboard[name].count()]
    header = ["rank", "system", get_metric(results.primary).label, "95% interval", "n", "unscored", *extra]
    rows = []
    for row in results.board:
        figures = percent(row["estimate"]), interval(row["lo"], row["hi"]) if row["n"] else ""
        counts = f"{row['n']:,}", f"{row['unscored']:,}"
        rows.append(
            (
                rank_label(row, results),
                Theirs(row["system"]),
                *figures,
                *counts,
                *(percent(row[name]) for name in extra),
            )
        )
    said = [f"{finding.headline}. {finding.detail}" for finding in findings]
    return as_text([Grid(header, rows), "\n".join([*said, *notes])])


def rank_label(row: Row, results: Results) -> str:
    shared = sum(other["rank"] == row["rank"] for other in results.board) > 1
    return "–" if row["rank"] is None else f"{row['rank']}{'=' * shared}"


def _best(results: Results) -> Finding:
    best, tied = results.board[0], [row["system"] for row in results.board[1:] if row["tied"]]
    figure = (
        f"{percent(best['estimate'])} on {get_metric(results.primary).label} "
        f"(95% interval {interval(best['lo'], best['hi'])}, {counted(best['n'], 'question')})"
    )
    if len(results.board) == 1:
        return Finding(
            "How good is it?",
            f"{get_metric(results.primary).title}: {percent(best['estimate'])}",
            f"{best['system']} scores {figure}.",
        )
    if tied:
        detail = f"{best['system']} leads with {figure}, but cannot be told from {listed(tied)}."
        return Finding("Which variant is best?", f"{len(tied) + 1} are tied for first", detail)
    return Finding("Which variant is best?", f"{best['system']} is best", f"It scores {figure}.")


def _sureness(results: Results) -> Finding:
    question, (best, *others) = "How sure is that?", results.board
    if not others:
        reach = points((best["hi"] - best["lo"]) / 2)
        detail = f"The 95% interval is {interval(best['lo'], best['hi'])}. Four times the questions would halve it."
        return Finding(question, f"To within about {reach} points", detail)
    second, sign = others[0], get_metric(results.primary).direction
    if second["gap"] is None:
        return Finding(question, "Not known", f"No row of {second['system']} could be scored.")
    ends = interval(second["gap_lo"], second["gap_hi"])
    lead = f"It leads {second['system']} by {points(second['gap'])} points ({ends})"
    if points(second["gap"]) == points(0):
        lead = f"It is level with {second['system']} ({ends} points)"
    if abs(sign * (best["estimate"] - second["estimate"]) - second["gap"]) > ROUNDING:
        lead += " on the questions that both answered"
    if best["change"] is not None and not second["is_baseline"]:
        ends = interval(*sorted((sign * best["change_lo"], sign * best["change_hi"])))
        lead += f", and leads the baseline by {points(sign * best['change'])} ({ends})"
    more = second["tied"] and second["more_questions"]
    settle = [f"About {counted(more, 'more question')} would settle it."] if more else []
    headline = "Any lead may be chance" if second["tied"] else "The lead is more than chance"
    return Finding(question, headline, " ".join([f"{lead}.", *settle, *selection_sentences(results.selection)]))


def _trust(results: Results) -> Finding:
    question = "Can the judge be trusted?"
    judges = distinct(results.scores.filter(metric=get_metric(results.primary).source), "judge").to_list()
    if judges == [CODE]:
        return Finding(question, "No judge was needed", f"{get_metric(results.primary).title} is computed by code.")
    audited = results.audit.filter(by="all").sort(pl.col("metric") != results.primary, maintain_order=True)
    if audited.is_empty():
        detail = (
            f"The judge was {listed(judges)}. The intervals allow for chance, not for a judge's mistakes. "
            "To check it and correct its rates, "
        )
        if "human" in results.records.collect_schema():
            detail += f"name the metric that your column “human” rates, such as labels.columns.{results.primary}=human"
        else:
            detail += "label some answers and run again: judgelab label"
        return Finding(question, "No human label has checked the judge", detail)
    row = audited.row(0, named=True)
    labels = counted(row["n"], "simulated label" if results.labels_are_simulated else "label")
    kappa = "undefined" if row["kappa"] is None else "{kappa:.2f} ({kappa_lo:.2f} to {kappa_hi:.2f})".format(**row)
    headline = trust_headline(row)
    if row["metric"] != results.primary:
        headline += f" (on {get_metric(row['metric']).label}; {get_metric(results.primary).label} has no labels)"
    settle = [f"About {row['labels_needed']:,} labels in all would settle it."] if row.get("labels_needed") else []
    return Finding(
        question, headline, " ".join([f"Against {labels}, kappa is {kappa}.", *settle, *_corrections(results)])
    )


def _corrections(results: Results) -> Iterator[str]:
    known = [row for row in results.board if row["corrected"] is not None]
    best = results.board[0]
    if best in known:
        ends = interval(best["corrected_lo"], best["corrected_hi"])
        yield f"Corrected by the labels, {best['system']} scores {percent(best['corrected'])} ({ends})."
        if (other := max(known, key=lambda row: get_metric(results.primary).direction * row["corrected"])) is not best:
            yield f"{other['system']} then does better, at {percent(other['corrected'])}."
