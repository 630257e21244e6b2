"""CPU seconds to rate 100 systems from a million battles, with intervals, beside choix and arena-rank.

    python benchmarks/ranking.py [--choix PYTHON] [--arena-rank PYTHON] [--battles N]

Each PYTHON is the interpreter of an environment that holds that peer. Run it in a network namespace with only loopback:
    unshare -rn sh -c 'ip link set lo up && python benchmarks/ranking.py ...'

Every tool runs in a process of its own, on data that is already in memory. Imports are not timed.
The first call includes any compiling; the best is of three calls.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SYSTEMS, QUESTIONS, ROUNDS, REPEATS = 100, 10_000, 100, 3
FEATURES = {"length": 0.8, "headers": 0.2, "lists": 0.1, "bold": 0.1}


def simulate(battles):
    from judgelab.stats.style import saturating_difference

    rng = np.random.default_rng(0)
    truth, wordiness = rng.normal(0, 0.6, (2, SYSTEMS))
    first = rng.integers(SYSTEMS, size=battles)
    second = (first + rng.integers(1, SYSTEMS, battles)) % SYSTEMS
    data = {"first": first, "second": second, "question": rng.integers(QUESTIONS, size=battles), "truth": truth}
    lead = truth[first] - truth[second]
    for name, weight in FEATURES.items():
        mean = 600 if name == "length" else 2
        sides = [rng.poisson(mean * np.exp(wordiness[side] + rng.normal(0, 0.5, battles))) for side in (first, second)]
        data |= {f"{name}_a": sides[0], f"{name}_b": sides[1], name: saturating_difference(*sides)}
        lead += weight * data[name]
    return data | {"won": rng.random(battles) < 1 / (1 + np.exp(-lead))}


def text_columns(data):
    names = np.array([f"system-{number:03}" for number in range(SYSTEMS)], object)
    winners = np.array(["model_b", "model_a"], object)[data["won"].astype(int)]
    return {"model_a": names[data["first"]], "model_b": names[data["second"]], "winner": winners}


def ours_from_frame(data, style):
    import polars as pl

    from judgelab.arena.ranking import rank

    counts = {f"{name}_{side}": data[f"{name}_{side}"] for name in FEATURES for side in "ab" if style}
    texts = {name: values.tolist() for name, values in text_columns(data).items()}
    frame = pl.DataFrame({**texts, "question_id": data["question"], **counts})
    return lambda: rank(frame, style=style).sort("system")["rating"]


def ours_from_arrays(data, _):
    from judgelab.stats.rank_intervals import Uncertainty
    from judgelab.stats.ranking import Battles, fit_bradley_terry

    battles = Battles(SYSTEMS, data["first"], data["second"], data["won"].astype(float), data["question"])

    def run():
        covariates = np.empty((0, len(battles.score)))
        uncertainty = Uncertainty(battles, covariates, fit_bradley_terry(battles))
        uncertainty.rank_ranges()
        return uncertainty.strengths().estimate

    return run


def choix_bootstrap(data, _):
    """Its quickest solver, on a matrix of wins. It has no intervals, so the battles are resampled."""
    import choix

    def fit(cells):
        return choix.ilsr_pairwise_dense(np.bincount(cells, minlength=SYSTEMS**2).reshape(SYSTEMS, SYSTEMS) * 1.0)

    def run():
        first, second, rng = data["first"], data["second"], np.random.default_rng(0)
        cells = np.where(data["won"], first * SYSTEMS + second, second * SYSTEMS + first)
        np.quantile([fit(rng.choice(cells, len(cells))) for _ in range(ROUNDS)], [0.025, 0.975], axis=0)
        return fit(cells)

    return run


def arena_rank_sandwich(data, style):
    """Given its covariates ready made. Its intervals take the battles as independent."""
    import pandas as pd
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset

    frame = pd.DataFrame(text_columns(data) | {name: data[name] for name in FEATURES})

    def run():
        if style:
            dataset = ContextualPairDataset.from_pandas(frame, list(FEATURES), reweighted=False)
            model = ContextualBradleyTerry(SYSTEMS, len(FEATURES), reg=1e-6)
        else:
            dataset, model = PairDataset.from_pandas(frame), BradleyTerry(SYSTEMS)
        result = model.compute_ratings_and_cis(dataset)
        return np.asarray(result["ratings"])[np.argsort(result["competitors"])]

    return run


TOOLS = {tool.__name__: tool for tool in (ours_from_arrays, ours_from_frame, choix_bootstrap, arena_rank_sandwich)}


def measure(tool, path, style):
    data = dict(np.load(path))
    run = TOOLS[tool](data, style)
    seconds = []
    for _ in range(REPEATS):
        started = time.process_time()
        ratings = run()
        seconds.append(time.process_time() - started)
    print(json.dumps([seconds[0], min(seconds), np.corrcoef(ratings, data["truth"])[0, 1]]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--choix", metavar="PYTHON")
    parser.add_argument("--arena-rank", metavar="PYTHON")
    parser.add_argument("--battles", type=int, default=1_000_000)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        tool, path, style = options.measure
        return measure(tool, path, style == "style")
    both = [("ours_from_frame", sys.executable), ("arena_rank_sandwich", options.arena_rank)]
    runs = {"plain": [("ours_from_arrays", sys.executable), ("choix_bootstrap", options.choix), *both], "style": both}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "battles.npz"
        np.savez(path, **simulate(options.battles))
        for work, tools in runs.items():
            for tool, python in filter(all, tools):
                output = subprocess.check_output([python, __file__, "--measure", tool, path, work])
                first, best, correlation = json.loads(output.splitlines()[-1])
                print(f"{work:<7}{tool:<21}first {first:6.3f} s   best {best:6.3f} s   r with truth {correlation:.4f}")
    return None


if __name__ == "__main__":
    main()
