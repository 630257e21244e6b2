"""The coverage, width and worth of `judgelab estimate` and `judgelab sample`, beside ppi-python.

pip install ppi-python
python -m benchmarks.estimation coverage [--draws 1000]
python -m benchmarks.estimation evouna --data DATA [--draws 1000]
"""

import argparse
import itertools
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.peers.intervals import ppi_interval
from judgelab.auditing.estimation import estimate
from judgelab.auditing.sampling import sample
from judgelab.graders.base import Record
from judgelab.graders.metrics.correctness import correctness
from judgelab.graders.metrics.reference import contains
from judgelab.stats.intervals import wilson

ROWS = 2000
RATES = (0.05, 0.3, 0.5, 0.7, 0.95)
JUDGES = ((0.98, 0.02), (0.9, 0.2), (0.9, 0.55), (0.5, 0.5), (1, 1))
LABELS = (20, 50, 200)
rng = np.random.default_rng(0)


def estimates(draws: list[pl.DataFrame], method: str = "stratified") -> pl.DataFrame:
    """Many tables in one call, each as a group with strata of its own."""
    table = pl.concat([draw.with_columns(draw=number) for number, draw in enumerate(draws)])
    if "sample_stratum" in table.columns:
        table = table.with_columns(sample_stratum=pl.struct("draw", "sample_stratum").hash())
    return estimate(table, judge="judge", human="human", by="draw", method=method)


def at_random(table: pl.DataFrame, labels: int) -> pl.DataFrame:
    return table.with_columns(human=pl.when(pl.Series(rng.permutation(len(table)) < labels)).then("truth"))


def labelled(sampled: pl.DataFrame) -> pl.DataFrame:
    return sampled.with_columns(human=pl.when("chosen").then("truth"))


def simulated(rate: float, tpr: float, fpr: float) -> pl.DataFrame:
    """In random order, but for the judge's failures coming first."""
    truth = rng.random(ROWS) < rate
    judge = rng.random(ROWS) < np.where(truth, tpr, fpr)
    return pl.DataFrame({"judge": judge, "truth": truth})[np.argsort(judge, kind="stable")]


@cache
def design(passes: int, labels: int) -> pl.DataFrame:
    """A first round depends on the judge's verdicts alone, so tables with as many passes can share one."""
    return sample(pl.DataFrame({"judge": np.arange(ROWS) >= ROWS - passes}), judge="judge", n=labels).drop("judge")


def by_plan(table: pl.DataFrame, labels: int) -> pl.DataFrame:
    """The shared design, on other rows of each stratum."""
    shuffled = pl.col("judge", "truth").sort_by("lot").over("sample_stratum")
    table = table.with_columns(lot=rng.random(len(table)))
    return labelled(table.hstack(design(table["judge"].sum(), labels)).with_columns(shuffled))


def coverage_cell(rate: float, tpr: float, fpr: float, labels: int, draws: int) -> dict[str, float]:
    tables = [simulated(rate, tpr, fpr) for _ in range(draws)]
    random = [at_random(table, labels) for table in tables]
    planned = [by_plan(table, labels) for table in tables]
    _, lo, hi = wilson(rng.binomial(labels, rate, 100_000) / labels, labels)
    cell = {"rate": rate, "tpr": tpr, "fpr": fpr, "labels": labels}
    for name, results in (("random", estimates(random)), ("planned", estimates(planned))):
        cell[f"{name} covers"] = ((results["lo"] <= rate) & (rate <= results["hi"])).mean()
        cell[f"{name} width"] = (results["hi"] - results["lo"]).mean() / (hi - lo).mean()
    lo, hi = np.transpose([ppi_interval(*table.select("human", "judge").cast(float).to_numpy().T) for table in random])
    given = np.isfinite(lo)  # it can give NaN for a judge that passes everything, which is not held against it
    return cell | {"ppi-python covers": ((lo <= rate) & (rate <= hi))[given].mean()}


def coverage(arguments: argparse.Namespace) -> None:
    """Widths are relative to Wilson's on as many random labels."""
    grid = itertools.product(RATES, JUDGES, LABELS)
    cells = pl.DataFrame([coverage_cell(rate, *judge, labels, arguments.draws) for rate, judge, labels in grid])
    print(cells, cells.drop("rate", "tpr", "fpr", "labels").describe(percentiles=[0.5]), sep="\n")


def evouna_system(answers: pl.DataFrame, draws: int) -> list[dict[str, object]]:
    """The worth of 100 labels: 100 x the mean squared error of as many random labels alone, over the method's."""
    table, truth = answers.select("judge", "truth"), answers["truth"].mean()
    alone = answers["truth"].var() * (1 / 100 - 1 / len(answers))

    def planned(*rounds: int) -> pl.DataFrame:
        sampled = table.with_columns(human=None)
        for labels in rounds:
            sampled = labelled(sample(sampled, judge="judge", human="human", n=labels, seed=rng.integers(2**32)))
        return sampled

    ways = {
        "PPI++ on contains-match": (lambda: at_random(answers.select("truth", judge="contains"), 100), "ppi++"),
        "PPI++": (lambda: at_random(table, 100), "ppi++"),
        "default, random": (lambda: at_random(table, 100), "stratified"),
        "default, planned": (lambda: planned(100), "stratified"),
        "default, planned 40 + 60": (lambda: planned(40, 60), "stratified"),
    }
    rows = []
    for way, (draw, method) in ways.items():
        results = estimates([draw() for _ in range(draws)], method)
        worth = 100 * alone / ((results["estimate"] - truth) ** 2).mean()
        covers = ((results["lo"] <= truth) & (truth <= results["hi"])).mean()
        rows.append({"way": way, "system": answers["system"][0], "worth": round(worth), "covers": covers})
    return rows


def evouna(arguments: argparse.Namespace) -> None:
    answers = pl.read_parquet(arguments.data / "correctness" / "evouna_nq.parquet")
    rows = answers.select("question", "answer", "references").rows()
    verdicts = correctness([Record(question, answer, references=tuple(texts)) for question, answer, texts in rows])
    answers = answers.with_columns(
        truth="human",
        judge=pl.Series([verdict.score for verdict in verdicts]),
        contains=pl.Series([contains(answer, texts) for _, answer, texts in rows]),
    )
    systems = answers.sort("system", "question_id").partition_by("system")
    results = pl.DataFrame([row for system in systems for row in evouna_system(system, arguments.draws)])
    means = results.group_by("way").agg(mean=pl.col("worth").mean(), least_coverage=pl.col("covers").min())
    print(results.pivot("system", index="way", values="worth").join(means, on="way", maintain_order="left"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, evouna)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--data", type=Path, default=Path())
    arguments = parser.parse_args()
    shown = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True, "float_precision": 3}
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, tbl_formatting="MARKDOWN", **shown):
        parts[arguments.part](arguments)
