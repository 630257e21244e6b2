"""Which figures a report has."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from judgelab.graders.metric import EDGES
from judgelab.report.figures import arena
from judgelab.report.figures.contamination import contamination_figure
from judgelab.report.figures.leaderboard import causes, corrected, leaderboard, quality_against_cost, slices, triad
from judgelab.report.figures.question_set import question_set_figure
from judgelab.report.figures.search import search_figure
from judgelab.report.figures.style import to_svg
from judgelab.report.results import Results


def draw_figures(results: Results) -> dict[str, bytes]:
    """SVG by name. A figure with nothing to show is left out."""
    board, ratings = results.leaderboard, results.arena.ratings
    edges = [edge for edge in EDGES if edge in results.metrics]
    figures: list[tuple[str, object, Callable[[], Figure]]] = [
        ("leaderboard", True, lambda: leaderboard(results)),
        ("cost", board["cost"].count(), lambda: quality_against_cost(board)),
        ("triad", edges, lambda: triad(results, edges)),
        *((f"slices_{n}", True, partial(slices, results, by)) for n, by in enumerate(slice_columns(results), 1)),
        ("causes", results.causes, lambda: causes(results)),
        ("corrected", board["corrected"].count(), lambda: corrected(results)),
        ("ratings", len(ratings), lambda: arena.rating_plot(ratings)),
        ("wins", len(ratings), lambda: arena.win_matrix_plot(ratings, results.arena.wins)),
        ("style", ratings["style_control"].any(), lambda: arena.style_shift_plot(ratings)),
        ("questions", len(results.question_checks), lambda: question_set_figure(results.question_checks)),
        ("search", len(results.search), lambda: search_figure(results.search)),
        ("contamination", results.contamination["gap"].count(), lambda: contamination_figure(results.contamination)),
    ]
    return {name: to_svg(draw) for name, has_content, draw in figures if has_content}


def slice_columns(results: Results) -> list[str]:
    return [column for column in results.summary["by"].unique(maintain_order=True) if column != "all"]
