"""The commands on pairwise verdicts."""

from pathlib import Path
from typing import Annotated

import typer

from judgelab.cli.options import AsJson, Columns, column_map, show
from judgelab.core.printing import wrapped


def rank(
    battles: Annotated[
        Path,
        typer.Argument(metavar="BATTLES", help="A table of battles: ours, Arena, MT-Bench, AlpacaEval or evalica."),
    ],
    style: Annotated[bool, typer.Option("--style", help="Rate the systems at equal length and Markdown.")] = False,
    elo: Annotated[
        float | None, typer.Option(metavar="K", help="Add online Elo with this step size, and its spread over orders.")
    ] = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Rate systems from pairwise verdicts: Bradley-Terry on the Elo scale, with 95% intervals and rank ranges."""
    import polars.selectors as cs

    from judgelab.arena import ranking

    table = ranking.rank(battles, style=style, elo=elo, columns=column_map(column))
    if as_json:
        show(table, as_json)
        return
    points = cs.by_name("rating", "lo", "hi", "elo", "elo_sd", require_all=False).round().cast(int)
    show(table.drop(cs.starts_with(ranking.COEFFICIENT, "style_note")).with_columns(points), as_json)
    if (table["rank_lo"] < table["rank_hi"]).any():
        print("\nA range of ranks is a tie: these battles cannot tell the system from some of the others.")
    if style:
        print("\n" + wrapped(table["style_note"][0]))
