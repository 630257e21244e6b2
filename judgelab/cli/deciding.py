"""The commands that decide between systems: from finished runs, or from pairwise verdicts."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from judgelab.cli.options import AsJson, Columns, column_map, show
from judgelab.core.errors import InputError
from judgelab.core.printing import wrapped

_NAMED = "a variant of the last run, a run's folder, or a git revision; add :VARIANT for one system of a run"

Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]


def compare(
    a: Annotated[str | None, typer.Argument(metavar="A", help=f"Before: {_NAMED}.")] = None,
    b: Annotated[str | None, typer.Argument(metavar="B", help="After. The default is the last run.")] = None,
    metric: Annotated[str | None, typer.Option(help="The default is B's primary metric.")] = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Confirm a final choice on the held-out split. The use is recorded.")
    ] = False,
    thresholdout: Annotated[
        bool, typer.Option("--thresholdout", help="Ask the held-out split through noise, so that it can be reused.")
    ] = False,
    markdown: Markdown = False,
    as_json: AsJson = False,
) -> None:
    """Show how B differs from A: the paired difference, the slices that moved, and the questions that flipped.

    With neither A nor B, the last run's best variant is compared with its baseline, or else with the runner-up.
    """
    from judgelab import api

    result = api.compare(a, b, metric=metric, held_out=held_out, thresholdout=thresholdout)
    if as_json:
        print(json.dumps(result.to_dicts(), indent=2, ensure_ascii=False))
    else:
        print(result.markdown() if markdown else result)


def gate(
    run: Annotated[str | None, typer.Argument(metavar="RUN", help=f"The default is the last run. Or {_NAMED}.")] = None,
    at_least: Annotated[
        list[str] | None, typer.Option("--min", metavar="METRIC=BAR", help="Such as correctness=0.8. May be repeated.")
    ] = None,
    at_most: Annotated[
        list[str] | None, typer.Option("--max", metavar="METRIC=BAR", help="Such as wrong_abstention=0.1.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="RUN", help="Fail on a regression from this, named as RUN is.")
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(help="What to compare with the baseline, if not the primary metric.")
    ] = None,
    margin: Annotated[str, typer.Option(metavar="SHARE", help="A drop to allow: 0.02 is 2 points.")] = "0",
    max_unscored: Annotated[str, typer.Option(metavar="SHARE", help="Of the rows of each system.")] = "0.05",
    fit_judge: Annotated[bool, typer.Option("--fit-judge", help="Fail unless labels show the judge fit.")] = False,
    false_alarms: Annotated[str, typer.Option(metavar="SHARE", help="The rate, over all checks together.")] = "0.05",
    strict: Annotated[bool, typer.Option("--strict", help="Also fail what is not shown to hold.")] = False,
    suite: Annotated[Literal["regression", "capability"] | None, typer.Option(help="Only these questions.")] = None,
    graduate: Annotated[
        bool, typer.Option("--graduate", help="Record the run, and move steady passes to the regression suite.")
    ] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    markdown: Markdown = False,
    as_json: AsJson = False,
) -> None:
    """Check a run against thresholds and a baseline. The exit status is 1 if it fails.

    A check fails when its whole interval is on the wrong side of the bar, so chance alone seldom fails it. Metrics
    are named as in the run's summary: correctness, triad, groundedness, answer_relevance, recall and so on.
    """
    from judgelab import api
    from judgelab.analysis.gate import JUNIT_FILE

    if junit:
        JUNIT_FILE.check(junit)
    result = api.gate(
        run,
        min=_bars("--min", at_least),
        max=_bars("--max", at_most),
        baseline=baseline,
        metrics=metric or [],
        margin=_share("--margin", margin),
        max_unscored=_share("--max-unscored", max_unscored),
        fit_judge=fit_judge,
        false_alarms=_share("--false-alarms", false_alarms),
        strict=strict,
        suite=suite,
        graduate=graduate,
    )
    if as_json:
        show(result.table(), as_json)
    else:
        print(result.markdown() if markdown else result)
    if junit:
        JUNIT_FILE.write(junit, result.junit())
    if not result.passed:
        raise typer.Exit(1)


def _bars(option: str, pairs: list[str] | None) -> dict[str, float]:
    bars = {}
    for pair in pairs or []:
        metric, equals, bar = (part.strip() for part in pair.partition("="))
        if not equals or metric in bars:
            raise InputError(f"{option} {pair}: write metric=bar, once for each metric, such as correctness=0.8.")
        bars[metric] = _share(f"{option} {metric}", bar)
    return bars


def _share(option: str, text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise InputError(f"{option} is {text!r}. Write a share from 0 to 1, such as 0.05, or a percentage, such as 5%.")
    return share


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
