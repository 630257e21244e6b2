"""What a finding is, and how its experiment is run."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from judgelab.analysis.outcomes import outcomes_of
from judgelab.analysis.run import Run
from judgelab.core.paths import PARAMS, TEMPLATE
from judgelab.core.settings import read_yaml
from judgelab.pipeline.composing import compose_config
from judgelab.pipeline.config import parse_config
from judgelab.pipeline.study import Study
from judgelab.pipeline.sweeps import sweep

# The figures by name, and whether the finding's direction shows in them.
Measured = tuple[dict[str, float], bool]


@dataclass(frozen=True)
class Finding:
    claim: str
    figure: str  # a format string over the figures
    runs: tuple[str, ...]  # each is the arguments of `judgelab run`
    then: str  # the public function of the second step, if there is one
    measure: Callable[..., Measured]  # takes a random generator, and each run's tables


def finding(claim: str, figure: str, *runs: str, then: str = "") -> Callable[[Callable[..., Measured]], Finding]:
    return lambda measure: Finding(claim, figure, runs, then, measure)


def run(arguments: str) -> Run:
    """The tables of `judgelab run ARGUMENTS` in the default study. The report is not drawn."""
    base, words = parse_config(read_yaml(TEMPLATE / PARAMS), str(PARAMS)), shlex.split(arguments)
    config = sweep(base, words[1:]) if words[0] == "-m" else compose_config(base, words)
    return Study(config).run("metrics")


def means(tables: Run, metric: str, in_slice: str = "all", column: str = "estimate") -> dict[str, float]:
    """By system."""
    return dict(tables["summary"].filter(metric=metric, slice=in_slice)["system", column].iter_rows())


def outcomes(tables: Run, metric: str = "correctness") -> pl.DataFrame:
    return outcomes_of(tables["scores"], tables["records"]).filter(metric=metric)
