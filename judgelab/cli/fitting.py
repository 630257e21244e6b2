"""The command that fits the groundedness judge to a user's labels."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast, get_args

import typer

from judgelab.cli.options import Columns, column_map, file_and_overrides, file_argument
from judgelab.core.errors import InputError
from judgelab.core.statuses import OK

if TYPE_CHECKING:
    import polars as pl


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
    from judgelab.graders.base import as_records
    from judgelab.graders.grounding.calibration import FITTED_FILE
    from judgelab.graders.grounding.findings import Method
    from judgelab.graders.grounding.fitting import fit_groundedness
    from judgelab.graders.registry import get_metric
    from judgelab.pipeline.study import Study

    if not re.fullmatch(r"[\w-]+", name):
        raise InputError("--name takes letters, digits, - and _.")
    (source, overrides), columns = file_and_overrides(arguments), column_map(column)
    FITTED_FILE.check(path := Path(f"conf/fitted/{name}.yaml"))
    study = Study.open(source, overrides, columns=columns)
    judge = study.config.base_variant().judge
    if (method := get_metric("groundedness").method(judge)) not in get_args(Method):
        raise InputError(f"The {method} judge cannot be fitted. Add judge.backend=local or judge.backend=lexical.")
    table = _labelled_answers(source, human, columns, Path(study.config.labels.file))
    labels, questions = table["human"].to_list(), table["question_id"].to_list()
    with study.spending():
        fitted = fit_groundedness(as_records(table), labels, judge.grounding, cast(Method, method), target, questions)
    fitted.save(path)
    print(f"Fitted the {target} of the {fitted.method} judge to {fitted.labelled:,} labelled answers.")
    for label, quality in (("as shipped", fitted.before), ("fitted, cross-validated", fitted.after)):
        print(f"  {label:<25}AUC {quality.auc:.3f}   accuracy {quality.accuracy:.3f}")
    if fitted.after.auc <= fitted.before.auc and fitted.after.accuracy <= fitted.before.accuracy:
        print("That is no better than the judge as shipped.")
    print(f"Saved {path}. To use it, set judge.grounding.fitted={name}")


def _labelled_answers(source: Path | None, human: str, columns: dict[str, str], labels_file: Path) -> "pl.DataFrame":
    """The file's or else the study's, with the label as `human`. Each has contexts, and none abstains."""
    from judgelab.labelling.criteria import PASS_FAIL_SCALE, require_stated
    from judgelab.labelling.sources import rated_records
    from judgelab.tables.reader import open_table
    from judgelab.tables.records import read_records
    from judgelab.tables.verdicts import verdicts
    from judgelab.text.abstention import is_abstention

    if source:
        given = open_table(source)
        require_stated(given, human, "groundedness", PASS_FAIL_SCALE)
        labels = verdicts(given, human)
        if not labels.is_between(0, 1).all():
            raise InputError(f"{source}: {human!r} must say pass or fail (or 1 and 0), and holds ratings.")
        table = read_records(source, columns).with_columns(human=labels)
    else:
        table = rated_records("groundedness", labels_file, prefer_own_scale=True)
    table = table.drop_nulls(["human", "contexts"]).filter(status=OK)
    return table[[row for row, answer in enumerate(table["answer"]) if not is_abstention(answer)], :]
