"""Whether the questions have leaked into a system's training data."""

from collections.abc import Iterator

import polars as pl

from judgelab.core.printing import listed
from judgelab.report.blocks import Blocks, Heading, Plot, difference_format, grid, markup
from judgelab.report.charts import ACCENT, INK, MUTED, TRUTH, Chart, percent_axis, rows_chart
from judgelab.report.section import Report, Section

_GAPS = {
    "Public": "{public:.1%}\nn {n_public:,}",
    "Private": "{private:.1%}\nn {n_private:,}",
    "Repeats": "{repeats:.1%}\nn {n_repeats:,}",
    "Gap": difference_format("gap"),
    "Beyond the reference": difference_format("excess"),
}
_REPEATS = (
    "Repeats are private questions that a public one gives away, so they do not count as private: {same_string} in the "
    "same words, {same_meaning} in nearly the same, and {same_fact} that ask for the same fact in other words."
)


def _build(report: Report) -> Blocks:
    table = report["contamination"]
    if table.is_empty():
        return
    yield Heading("Contamination", link="Leaks")
    if has_gaps := table["gap"].count():
        yield (
            "A model that saw the public questions in training does better on them. So does any model if they are "
            "easier, so each gap is set against that of a reference that is known to be clean. The chance of naming "
            "any clean system here is at most 5%."
        )
        description = "Each system's public and private scores, and its gap beyond the reference's"
        yield Plot("contamination", description, lambda: _chart(table))
    rows = table.with_columns(
        pl.col("n_public", "n_private", "n_repeats").replace(0, None),
        book=pl.when("closed_book").then(pl.lit("closed book")),
    ).to_dicts()
    columns = {"System": "{system}\n{book}", **(_GAPS if has_gaps else {}), "Verdict": "<b>{verdict}.</b> {finding}"}
    yield grid([row | {"verdict": row["verdict"].capitalize()} for row in rows], columns)
    if any(rows[0][kind] for kind in ("same_string", "same_meaning", "same_fact")):
        yield markup(_REPEATS, rows[0])


def _chart(table: pl.DataFrame) -> Chart:
    """Each system's public and private scores, and how far their gap exceeds its reference's."""
    chart = rows_chart(table["system"].to_list(), panels=2, margin=1.0)
    scores, excesses = chart.panels
    rows, private, public = range(len(table)), table["private"].to_numpy(), table["public"].to_numpy()
    scores.hlines(rows, private, public, color=MUTED, linewidth=1)
    scores.plot(private, rows, "o", color=ACCENT, label="private questions")
    scores.plot(public, rows, "s", color=INK, markerfacecolor="none", label="public questions")
    percent_axis(scores, "Score")
    excesses.axvline(0, color=INK, linewidth=0.8)
    for y, row in enumerate(table.iter_rows(named=True)):
        colour = TRUTH if row["verdict"] == "leak" else MUTED
        if row["excess"] is not None:
            excesses.plot([row["excess_lo"], row["excess_hi"]], [y, y], color=colour, linewidth=2)
            excesses.plot(row["excess"], y, "o", color=colour)
        excesses.text(1.02, y, row["verdict"], transform=excesses.get_yaxis_transform(), va="center", color=colour)
    excesses.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}")
    excesses.grid(axis="x")
    excesses.set_xlabel("Gap beyond the reference's, in points")
    chart.figure.legend(loc="outside upper right", ncols=2, handletextpad=0.1)
    return chart


def _notes(report: Report) -> Iterator[str]:
    if leaked := report["contamination"].filter(verdict="leak")["system"].to_list():
        yield f"The questions have leaked to {listed(leaked)}, which therefore scores too high."


SECTION = Section(100, _build, _notes, figures=("contamination",))
