"""The coverage of the audit's intervals, and how often the probes accuse a fair judge.

python -m benchmarks.agreement [--draws N]
"""

import argparse

import numpy as np

from benchmarks.intervals import kappa_interval
from judgelab.auditing.probes import probe
from judgelab.graders.settings import JudgeSettings
from judgelab.stats.agreement import kappa, quadratic
from judgelab.stats.bootstrap import Tally
from judgelab.worlds.settings import JudgeKnobs
from judgelab.worlds.varn.judge import VarnJudge
from tests.judged import is_right, judge_by, right_answers


def binary(rate: float, tpr: float, fpr: float) -> np.ndarray:
    return np.array([[(1 - rate) * (1 - fpr), (1 - rate) * fpr], [rate * (1 - tpr), rate * tpr]])


def five_grades(spread: float) -> np.ndarray:
    table = np.exp(-quadratic(range(5)) / spread**2)
    return table / table.sum()


def draw(truth: np.ndarray, questions: int, rows_each: int, rng: np.random.Generator) -> Tally:
    """Half of a question's rows repeat its first, so that rows are not independent."""
    cells = rng.choice(truth.size, (questions, rows_each), p=truth.ravel())
    cells = np.where(rng.random(cells.shape) < 0.5, cells[:, :1], cells).ravel()
    return Tally(*np.divmod(cells, len(truth)), truth.shape, np.ones(len(cells)), np.arange(len(cells)) // rows_each)


def coverage(draws: int) -> None:
    rng = np.random.default_rng(0)
    judges = [(0.98, 0.02), (0.9, 0.2), (0.9, 0.55), (0.5, 0.5)]
    truths = {f"rate {rate}, judge {judge}": binary(rate, *judge) for rate in (0.5, 0.9) for judge in judges}
    truths |= {f"five grades, spread {spread}": five_grades(spread) for spread in (0.7, 1.5)}
    designs = [(20, 1), (50, 1), (200, 1), (30, 5)]
    print(f"\n{'Coverage; questions x rows':32}", *(f"{f'{questions}x{rows}':>6}" for questions, rows in designs))
    for name, truth in truths.items():
        distances = quadratic(range(len(truth)))
        true = kappa(truth, distances)
        intervals = np.array([[kappa_interval(draw(truth, *d, rng), distances) for _ in range(draws)] for d in designs])
        covered = (intervals[..., 0] <= true) & (true <= intervals[..., 1])
        print(f"{name:32}", *(f"{share:6.3f}" for share in covered.mean(axis=1)))


def false_alarms(draws: int) -> None:
    records = right_answers(60)
    fair = JudgeKnobs(length=0, format=0, authority=0)
    judges = {
        "pass or fail, 5% noise": lambda seed: judge_by(is_right, 0.05, seed),
        "simulated, no bias": lambda seed: (
            lambda asked, repeat: VarnJudge(JudgeSettings(), fair, seed, repeat).grade("groundedness", asked)
        ),
    }
    print(f"\nFair judges given any finding by the probes, on {len(records)} answers")
    for name, judge in judges.items():
        findings = (probe(records, judge(seed), "groundedness")["p"].min() < 0.05 for seed in range(draws))
        print(f"{name:26} {sum(findings)} of {draws}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=500)
    draws = parser.parse_args().draws
    coverage(draws)
    false_alarms(draws)
