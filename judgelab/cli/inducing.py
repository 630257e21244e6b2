"""The command that learns metrics from what people said."""

import json
import math
from typing import Annotated, Any

import typer

from judgelab.cli.options import Columns, column_map, file_and_overrides, file_argument
from judgelab.core.errors import InputError
from judgelab.core.printing import wrapped

WEAK = "That is near chance. Do not rely on these metrics: try a stronger model, or more feedback."
SIMULATED_NOTE = "These figures are simulated: they say nothing of how a real model would do."


def induce(
    arguments: Annotated[
        list[str] | None,
        file_argument("TABLE", "Without a table, the study's labels are read. Keys are those of params.yaml."),
    ] = None,
    feedback: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of free text; for labels, `reason`.")
    ] = None,
    rating: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of ratings; for labels, their metric.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Of the metric that --rating writes.")] = None,
    use: Annotated[
        list[str] | None, typer.Option(help="Take only these numeric columns, such as 'rouge*'. May be repeated.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="Leave out these columns or metrics. May be repeated.")
    ] = None,
    combiner: Annotated[str, typer.Option(help="auto, blend, ridge, pls, least_squares or single.")] = "auto",
    column: Columns = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object, and nothing else.")] = False,
) -> None:
    """Learn metrics from people's feedback or ratings, and write them to conf/rubrics/.

    --feedback gives a rubric for each behaviour that people remark on. --rating gives one weighted sum of metrics.
    """
    if (feedback is None) == (rating is None):
        raise InputError("Give either --feedback COLUMN or --rating COLUMN.")
    if feedback is not None and (name or use or ignore or combiner != "auto"):
        raise InputError("--name, --use, --ignore and --combiner go with --rating.")
    from judgelab.core.paths import PARAMS
    from judgelab.induction.feedback import induce_from_feedback
    from judgelab.induction.ratings import induce_from_ratings
    from judgelab.pipeline.study import Study

    table, overrides = file_and_overrides(arguments)
    # In a study, its own judge is used, since that one will run the metric.
    study = Study.open(None if PARAMS.is_file() else str(table), overrides)
    shared: dict[str, Any] = {"judge": study.judge, "columns": column_map(column), "seed": study.config.seed}
    shared["labels"] = study.config.labels.file
    with study.spending():
        if rating is None:
            world = study.judge_world()
            model = world.feedback_model() if world else None
            result = induce_from_feedback(table, str(feedback), model=model, **shared)
            lines = _feedback_lines(result, is_simulated=model is not None)
        else:
            result = induce_from_ratings(
                table, rating, name=name, combiner=combiner, use=_listed(use), ignore=_listed(ignore), **shared
            )
            lines = _card_lines(result)
    if as_json:
        print(json.dumps(result, indent=2, ensure_ascii=False))
    else:
        print("\n".join(wrapped(line, indent=4) for line in lines))


def _listed(patterns: list[str] | None) -> list[str]:
    return [pattern for given in patterns or [] for pattern in given.split(",")]


def _feedback_lines(result: dict[str, Any], is_simulated: bool) -> list[str]:
    metrics = result["metrics"]
    margin = max(0.1, 1 / math.sqrt(result["held_out_aspects"]))  # two standard errors of a share, at their widest
    return [
        *(f"{metric['file']} (covers {metric['covered']}): {metric['criterion']}" for metric in metrics),
        "",
        *([SIMULATED_NOTE] if is_simulated else []),
        f"Of {result['held_out_aspects']:,} held-out aspects, {result['matched']:.0%} match a metric.",
        f"Coverage {result['coverage']:.0%}: the metric's verdict on that run also has the aspect's sign. "
        f"Shuffled verdicts would give {result['by_chance']:.0%}.",
        *([WEAK] if result["coverage"] < result["by_chance"] + margin else []),
        f"Redundancy {result['redundancy']:.0%}: metrics that cover no held-out aspect.",
        f"Read the files, then run them with 'judge.metrics=[{','.join(metric['name'] for metric in metrics)}]'",
    ]


def _card_lines(card: dict[str, Any]) -> list[str]:
    causes = dict.fromkeys(card["left_out"].values())
    left_out = {cause: ", ".join(name for name, why in card["left_out"].items() if why == cause) for cause in causes}
    return [
        f"{card['file']} follows {card['rating']}, from {card['n']:,} ratings. Combiner: {card['combiner']}.",
        *(f"  {term['weight']:+.3f}  {term['name']} ({term['kind']})" for term in card["weights"]),
        "",
        f"Candidates: {', '.join(card['candidates'])}.",
        *(f"Left out, {cause}: {names}." for cause, names in left_out.items()),
        f"Judge: {card['judge'] or 'none, since only columns are used'}.",
        "",
        f"Held-out Kendall tau-b {card['tau']:.2f} (95% interval {card['tau_lo']:.2f} to {card['tau_hi']:.2f}); "
        f"the best single metric has {card['tau_single']:.2f}.",
        card["statement"],
    ]
