import polars as pl
import pytest

from judgelab.arena.ranking import rate
from judgelab.report.charts import to_svg
from judgelab.report.sections.arena import rating_chart, style_chart, win_chart, win_matrix

NAME = "$wordy$ <b>"


@pytest.fixture(scope="module")
def tables():
    """The wordy system wins whenever it is far longer, and loses at equal length. Two of the three never meet."""
    rows = [(NAME, "terse", 1.0, 900, 100)] * 40 + [(NAME, "terse", 0.0, 100, 100)] * 20
    rows += [("terse", "poor", 0.95, 100, 100)] * 30
    battles = pl.DataFrame(rows, ["model_a", "model_b", "score_a", "length_a", "length_b"], orient="row")
    both = [rate(battles, "", style).ratings.with_columns(style_control=style) for style in (False, True)]
    return pl.concat(both, how="diagonal"), win_matrix(battles)


def test_the_rating_plot_has_a_panel_for_each_set_of_ratings(tables):
    ratings, _ = tables
    assert len(rating_chart(ratings).panels) == 2
    assert len(rating_chart(ratings.filter(style_control=False)).panels) == 1
    assert b"$wordy$ &lt;b&gt;" in to_svg(lambda: rating_chart(ratings))


def test_the_win_matrix_reads_across_and_marks_pairs_that_never_met(tables):
    cells = [text.get_text() for text in win_chart(*tables).axes.texts]
    assert cells == ["–", "67%", "–", "33%", "–", "95%", "–", "5%", "–"]


def test_the_lines_show_who_falls_under_style_control(tables):
    wordy, terse, _ = (list(line.get_ydata()) for line in style_chart(tables[0]).axes.lines)
    assert wordy[0] == 0 < wordy[1]
    assert terse == [1, 0]
