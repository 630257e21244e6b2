"""Which figures a report has."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from judgelab.graders.catalogue import EDGES
from judgelab.report import arena
from judgelab.report.contamination import contamination_figure
from judgelab.report.figures import causes, corrected, leaderboard, slices, triad
from judgelab.report.question_set import question_set_figure
from judgelab.report.results import Results
from judgelab.report.search import search_figure
from judgelab.report.selection import quality_against_cost
from judgelab.report.style import to_svg


def draw_figures(results: Results) -> dict[str, bytes]:
    """SVG by name. A figure with nothing to show is left out."""
    figures: dict[str, Callable[[], Figure]] = {"leaderboard": partial(leaderboard, results)}
    if edges := [edge for edge in EDGES if edge in results.metrics]:
        figures["triad"] = partial(triad, results, edges)
    for number, column in enumerate(slice_columns(results), 1):
        figures[f"slices_{number}"] = partial(slices, results, column)
    if results.causes:
        figures["causes"] = partial(causes, results)
    if results.leaderboard["cost"].count():
        figures["cost"] = partial(quality_against_cost, results.leaderboard)
    if results.leaderboard["corrected"].count():
        figures["corrected"] = partial(corrected, results)
    if len(results.battles) and len(ratings := results.arena.ratings):
        figures["ratings"] = partial(arena.rating_plot, ratings)
        figures["wins"] = partial(arena.win_matrix_plot, ratings, results.arena.wins)
        if ratings["style_control"].any():
            figures["style"] = partial(arena.style_shift_plot, ratings)
    if results.contamination["gap"].count():
        figures["contamination"] = partial(contamination_figure, results.contamination)
    if len(results.search):
        figures["search"] = partial(search_figure, results.search)
    if len(results.question_checks):
        figures["questions"] = partial(question_set_figure, results.question_checks)
    return {name: to_svg(draw) for name, draw in figures.items()}


def slice_columns(results: Results) -> list[str]:
    return [column for column in results.summary["by"].unique(maintain_order=True) if column != "all"]
