"""The leaderboard: which system is best, how sure that is, and which rows it counts."""

from collections.abc import Iterator

import polars as pl

from judgelab.analysis.leaderboard import selection_sentences
from judgelab.analysis.summary import overall
from judgelab.core.printing import Grid, Theirs, counted, interval, listed, percent, points
from judgelab.graders.registry import expand, get_metric, missing_columns
from judgelab.report.blocks import Blocks, Collapsed, Finding, Heading, Plot, cell, difference_format, grid, with_values
from judgelab.report.charts import (
    ACCENT,
    FILLED,
    HOLLOW,
    MUTED,
    RANK_LEGEND,
    Chart,
    dot,
    percent_axis,
    percent_ticks,
    rows_chart,
    shortened,
    truth_mark,
)
from judgelab.report.section import Report, Section
from judgelab.report.sections.metrics import estimate_cell
from judgelab.tables.batches import distinct
from judgelab.tables.schemas import Row

ROUNDING = 0.001
_CORRECTED = "{corrected:.1%}\n{corrected_lo:points} to {corrected_hi:points}\n{labelled} labelled, worth {worth:,}"
_COSTS = {
    "Context characters": "{context_characters:,.0f}",
    "Tokens in": "{input_tokens:,.0f}",
    "Tokens out": "{output_tokens:,.0f}",
    "Cost of 1,000": "{cost_per_1000:,.3g}",
    "Median seconds": "{median_seconds:.2f}",
}
MARKERS = "osD^vPX*<>"


def _build(report: Report) -> Blocks:
    metric, table, board = get_metric(report.primary), report["leaderboard"], report.board
    yield Heading("Leaderboard", link="Leaderboard")
    direction = "" if metric.direction > 0 else " On this metric, lower is better."
    yield (
        "Small figures are 95% intervals, and n counts questions. Differences are in points, paired by question, and "
        f"widened for the number of systems. Systems that cannot be told from the best share rank 1.{direction}"
    )
    yield Plot("leaderboard", "Each system's primary metric with its interval", lambda: _chart(report))
    differences = {
        "From the best": _from_the_best,
        "From the baseline": lambda row: "baseline" if row["is_baseline"] else cell(difference_format("change"), row),
    }
    title = f"{metric.title} score" if metric.title in ("Rank", "System", *_COSTS) else metric.title
    columns = {
        "Rank": lambda row: _rank(row, board),
        "System": "{system}",
        title: estimate_cell,
        **with_values(board, {"Corrected by labels": _CORRECTED}),
        **(differences if len(board) > 1 else {}),
        **with_values(board, _COSTS),
    }
    yield grid(board, columns)._replace(highlighted=[row["tied"] for row in board])
    if table["cost"].count():
        plot = Plot("cost", "Each system's quality against its cost", lambda: quality_against_cost(table))
        yield Collapsed("Quality against cost", [plot])


def _rank(row: Row, board: list[Row]) -> str:
    if row["rank"] is None:
        return "–"
    is_shared = sum(other["rank"] == row["rank"] for other in board) > 1
    return f"{row['rank']}=" if is_shared else str(row["rank"])


def _from_the_best(row: Row) -> str:
    if row["gap"] is None:
        return "–"
    tie = f"tied: needs {counted(row['more_questions'], 'more question')}" if row["more_questions"] else "tied"
    if get_metric(row["metric"]).direction > 0:  # `gap` is how far it is behind
        row = row | {"gap": -row["gap"], "gap_lo": -row["gap_hi"], "gap_hi": -row["gap_lo"]}
    return cell(difference_format("gap") + (f"\n{tie}" if row["tied"] else ""), row)


def _chart(report: Report) -> Chart:
    chart = rows_chart(report.ranked)
    for y, row in enumerate(report.board):
        if row["n"]:
            dot(chart.axes, y, FILLED if row["tied"] else HOLLOW, row["estimate"], row["lo"], row["hi"])
            truth_mark(chart.axes, y, row["truth"])
    percent_axis(chart.axes, f"{get_metric(report.primary).title}, with its 95% interval")
    chart.legend(RANK_LEGEND if len(report.board) > 1 else {}, report.board)
    return chart


def quality_against_cost(board: pl.DataFrame) -> Chart:
    """From a leaderboard whose `cost` is known. The frontier and the baseline are named first."""
    board = board.drop_nulls("estimate").sort("frontier", "is_baseline", "estimate", descending=True)
    chart = Chart(height=3.8)
    axes = chart.axes
    front, others = board.filter("frontier").sort("cost"), board[len(MARKERS) :]
    keys = axes.step(front["cost"], front["estimate"], ":", where="post", color=ACCENT, linewidth=1)
    names = ["the best for its cost"]
    for marker, row in zip(MARKERS, board.iter_rows(named=True), strict=False):
        _, edge, fill = FILLED if row["frontier"] else HOLLOW
        axes.vlines(row["cost"], row["lo"], row["hi"], color=edge, linewidth=1, alpha=0.5)
        keys += axes.plot(row["cost"], row["estimate"], marker, color=edge, markerfacecolor=fill, markersize=7)
        names.append(shortened(row["system"]))
    if len(others):
        keys += axes.plot(others["cost"], others["estimate"], ".", color=MUTED, zorder=1)
        names.append(counted(len(others), "other"))
    percent_ticks(axes.yaxis)
    axes.set_xlabel(board["cost_unit"][0].capitalize())
    axes.set_ylabel(f"{get_metric(board['metric'][0]).title}, with its 95% interval")
    chart.figure.legend(keys, names, loc="outside right upper")
    return chart


def _first_screen(report: Report) -> Iterator[Finding | str | Grid]:
    extra = [name for name in ("corrected", "truth") if report["leaderboard"][name].count()]
    rows = []
    for row in report.board:
        estimate = percent(row["estimate"]), interval(row["lo"], row["hi"]) if row["n"] else ""
        counts = f"{row['n']:,}", f"{row['unscored']:,}"
        rates = [percent(row[name]) for name in extra]
        rows.append([_rank(row, report.board), Theirs(row["system"]), *estimate, *counts, *rates])
    yield Grid(["rank", "system", get_metric(report.primary).label, "95% interval", "n", "unscored", *extra], rows)
    if report.board[0]["estimate"] is not None:
        yield _best(report)
        yield _sureness(report)
    yield from _on_questions(report)
    yield from _on_scores(report)


def _best(report: Report) -> Finding:
    metric, (best, *others) = get_metric(report.primary), report.board
    rate, ends = percent(best["estimate"]), interval(best["lo"], best["hi"])
    score = f"{rate} on {metric.label} (95% interval {ends}, {counted(best['n'], 'question')})"
    if not others:
        return Finding("How good is it?", f"{metric.title}: {rate}", f"{best['system']} scores {score}.")
    if tied := [row["system"] for row in others if row["tied"]]:
        detail = f"{best['system']} leads with {score}, but cannot be told from {listed(tied)}."
        return Finding("Which variant is best?", f"{len(tied) + 1} are tied for first", detail)
    return Finding("Which variant is best?", f"{best['system']} is best", f"It scores {score}.")


def _sureness(report: Report) -> Finding:
    question, (best, *others) = "How sure is that?", report.board
    if not others:
        reach = points((best["hi"] - best["lo"]) / 2)
        detail = f"The 95% interval is {interval(best['lo'], best['hi'])}. Four times the questions would halve it."
        return Finding(question, f"To within about {reach} points", detail)
    second, sign = others[0], get_metric(report.primary).direction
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
    return Finding(question, headline, " ".join([f"{lead}.", *settle, *selection_sentences(report["selection"])]))


def _on_questions(report: Report) -> Iterator[str]:
    info, total = report.info, len(distinct(report.scan("records"), "question_id"))
    left_out = total - report.question_count
    if info.simulated:
        yield f"{info.source} is simulated: these figures show how the methods behave, not any real model."
    if info.limit:
        yield f"Only a random sample was scored: {counted(total, 'question')}."
    if left_out and info.split == "held_out":
        yield "Only the held-out split is counted."
    elif left_out:
        held_out = counted(left_out, "held-out question")
        yield f"Only the dev split is counted. Confirm the winner once on the {held_out}: judgelab compare --held-out"


def _on_scores(report: Report) -> Iterator[str]:
    skipped: dict[str, list[str]] = {}
    for metric, columns in missing_columns(report.records, expand(report.info.asked_for)).items():
        skipped.setdefault(" and ".join(sorted(columns)), []).append(metric)
    if clauses := [f"{', '.join(metrics)} (add {need})" for need, metrics in skipped.items()]:
        yield f"Skipped: {'; '.join(clauses)}."
    unscored = overall(report["summary"]).filter(pl.col("unscored") > 0)
    for row in unscored.top_k(1, by=[pl.col("metric") == report.primary, "unscored"]).iter_rows(named=True):
        yield (
            f"Some rows went unscored: {row['unscored']:,} of {row['rows']:,} rows of {row['system']}. On "
            f"{get_metric(row['metric']).label} it lies between {percent(row['floor'])} and {percent(row['ceiling'])}."
        )
    if any(key.startswith("judge.") for changes in report.info.changes.values() for key in changes):
        yield "The variants were not all judged alike, so a gap may come from the judge and not from the answers."


SECTION = Section(10, _build, _first_screen, figures=("leaderboard", "cost"))
