"""The command that fits the groundedness judge to a user's labels."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from judgelab.cli.options import Columns, column_map, file_and_overrides, file_argument
from judgelab.core.errors import InputError


def fit(
    arguments: Annotated[
        list[str] | None,
        file_argument(
            "RECORDS",
            "Labelled answers, or else the study's own with its labels; then keys such as judge.backend=lexical.",
        ),
    ] = None,
    human: Annotated[str, typer.Option(metavar="COL", help="In RECORDS: whether each answer is grounded.")] = "human",
    name: Annotated[str, typer.Option(help="Saved as conf/fitted/NAME.yaml.")] = "groundedness",
    target: Annotated[Literal["combiner", "threshold"], typer.Option(help="What to fit.")] = "combiner",
    column: Columns = None,
) -> None:
    """Fit the no-key groundedness judge to your labels. Each stays cross-fitted when it is judged."""
    from judgelab.graders.grounding.calibration import FITTED_FILE
    from judgelab.pipeline.fitting import fit_judge

    if not re.fullmatch(r"[\w-]+", name):
        raise InputError("--name takes letters, digits, - and _.")
    source, overrides = file_and_overrides(arguments)
    FITTED_FILE.check(path := Path(f"conf/fitted/{name}.yaml"))
    fitted = fit_judge(source, human, column_map(column), overrides, target)
    fitted.save(path)
    print(f"Fitted the {target} of the {fitted.method} judge to {fitted.labelled:,} labelled answers.")
    for label, quality in (("as shipped", fitted.before), ("fitted, cross-validated", fitted.after)):
        print(f"  {label:<25}AUC {quality.auc:.3f}   accuracy {quality.accuracy:.3f}")
    if fitted.after.auc <= fitted.before.auc and fitted.after.accuracy <= fitted.before.accuracy:
        print("That is no better than the judge as shipped.")
    print(f"Saved {path}. To use it, set judge.grounding.fitted={name}")
