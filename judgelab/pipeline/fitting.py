"""Gathering the labelled answers that `judgelab fit` learns from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast, get_args

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.statuses import OK
from judgelab.graders.base import as_records
from judgelab.graders.grounding.calibration import FitTarget, Fitted
from judgelab.graders.grounding.findings import Method
from judgelab.graders.grounding.fitting import fit_groundedness
from judgelab.graders.registry import get_metric
from judgelab.labelling.criteria import PASS_FAIL_SCALE, require_stated
from judgelab.labelling.sources import rated_records
from judgelab.pipeline.study import Study
from judgelab.tables.reader import open_table
from judgelab.tables.records import read_records
from judgelab.tables.verdicts import verdicts
from judgelab.text.abstention import is_abstention


def fit_judge(
    source: Path | None, human: str, columns: Mapping[str, str], overrides: Sequence[str], target: FitTarget
) -> Fitted:
    study = Study.open(source, overrides, columns=columns)
    config, judge = study.config, study.config.base_variant().judge
    method = get_metric("groundedness").method(judge)
    if method not in get_args(Method):
        raise InputError(f"The {method} judge cannot be fitted. Add judge.backend=local or judge.backend=lexical.")
    if source:
        table = _from_file(source, human, columns)
    else:
        table = rated_records("groundedness", Path(config.labels.file), prefer_own_scale=True)
    table = table.filter(pl.col("human").is_not_null(), pl.col("contexts").is_not_null(), status=OK)
    table = table.filter(pl.Series([not is_abstention(answer) for answer in table["answer"]], dtype=pl.Boolean))
    labels, questions = table["human"].to_list(), table["question_id"].to_list()
    with study.spending():
        return fit_groundedness(as_records(table), labels, judge.grounding, cast(Method, method), target, questions)


def _from_file(source: Path, human: str, columns: Mapping[str, str]) -> pl.DataFrame:
    table = open_table(source)
    require_stated(table, human, "groundedness", PASS_FAIL_SCALE)
    labels = verdicts(table, human)
    if not labels.drop_nulls().is_between(0, 1).all():
        raise InputError(f"{source}: {human!r} must say pass or fail (or 1 and 0), and holds ratings.")
    return read_records(source, columns).with_columns(human=labels)
