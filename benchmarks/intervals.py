"""The speed of intervals on kappa, and of PPI++ in many groups."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.measuring import Row, cpu_row, measure
from benchmarks.peers.environments import PPI_PYTHON, SCIKIT_LEARN
from benchmarks.peers.intervals import KAPPA_RESAMPLES, ppi_python, scipy_kappa
from judgelab.auditing.agreement import audit
from judgelab.auditing.estimation import estimate
from judgelab.stats.agreement import kappa, nominal
from judgelab.stats.bootstrap import Tally, percentile_interval, resampled_tables
from judgelab.stats.correction import prediction_powered

PEERS = (SCIKIT_LEARN, PPI_PYTHON)
LABELS, GROUPS, GROUP_ROWS, GROUP_LABELS = 5000, 1000, 1000, 100


def kappa_interval(tally: Tally, distances: np.ndarray) -> tuple[float, float]:
    (tables,) = resampled_tables([tally], KAPPA_RESAMPLES)
    _, lo, hi = percentile_interval(kappa(tally.table(), distances), kappa(tables, distances))
    return float(lo), float(hi)


def our_kappa(labels):
    tally = Tally(*labels, (2, 2), np.ones(LABELS), np.arange(LABELS))
    frame = pl.DataFrame(dict(zip(("human", "judge"), labels, strict=True)))
    return {
        "arrays": lambda: kappa_interval(tally, nominal(range(2))),
        "frame": lambda: audit(frame, judge="judge", human="human")["kappa_lo", "kappa_hi"].row(0),
    }


def our_ppi(groups):
    human, judge = map(np.ravel, groups)
    weights, sizes = np.isfinite(human).astype(float), np.full(GROUPS, GROUP_ROWS)
    frame = pl.DataFrame({"human": human, "judge": judge, "group": np.repeat(np.arange(GROUPS), GROUP_ROWS)})

    def from_frame():
        result = estimate(frame, judge="judge", human="human", by="group", method="ppi++")
        return np.ravel(result.sort(pl.col("group").cast(int))["lo", "hi"].to_numpy(), order="F")

    return {"arrays": lambda: np.ravel(prediction_powered(human, judge, weights, sizes)[1:]), "frame": from_frame}


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    human = rng.random(LABELS) < 0.7
    labels = human.astype(int), (rng.random(LABELS) < np.where(human, 0.9, 0.2)).astype(int)
    ours, peers = measure(our_kappa, labels), {SCIKIT_LEARN: measure(scipy_kappa, labels, SCIKIT_LEARN)["kappa"]}
    yield cpu_row(f"Kappa's interval, {LABELS:,} labels", ours["arrays"], peers, 1 / 100, tolerance=0.005)
    yield cpu_row("The same, within the whole `audit`", ours["frame"], peers, None, tolerance=0.005)

    judge = rng.random((GROUPS, GROUP_ROWS))
    groups = np.where(np.arange(GROUP_ROWS) < GROUP_LABELS, rng.random(judge.shape) < judge, np.nan), judge
    ours, peers = measure(our_ppi, groups), {PPI_PYTHON: measure(ppi_python, groups, PPI_PYTHON, (2, 20))["ppi"]}
    yield cpu_row(f"PPI++, {GROUPS:,} groups of {GROUP_ROWS:,}", ours["arrays"], peers, 1 / 25, tolerance=1e-9)
    yield cpu_row("The same, by `estimate` on a frame", ours["frame"], peers, None, tolerance=1e-9)
