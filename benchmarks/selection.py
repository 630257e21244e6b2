"""The winner's curse and its correction, and how often the gate fails, on Varn.

    python benchmarks/selection.py {sweeps,gate,real} [--draws N]

`sweeps` and `gate` run 24 variants 8 times to learn each question's chance of passing, and draw studies from those
chances. `real` runs the pipeline for every seed.
"""

import argparse
import itertools

import numpy as np
import polars as pl

from judgelab.analysis.gate import Hypothesis
from judgelab.analysis.leaderboard import rank_systems, selection
from judgelab.analysis.outcomes import by_question, outcomes_of
from judgelab.analysis.summary import summarise
from judgelab.pipeline.config import parse_config
from judgelab.pipeline.study import Study

GRID = itertools.product(("bm25", "dense", "hybrid"), (2, 3, 4, 5), ("plain", "strict"))
VARIANTS = {f"{m} {k} {p}": {"retrieve": {"method": m, "k": k}, "generate": {"prompt": p}} for m, k, p in GRID}
BASELINE = list(VARIANTS).index("bm25 3 plain")
rng = np.random.default_rng(0)


def passes(variants: dict[str, object], trials: int = 1) -> np.ndarray:
    """The share of trials that pass, as (questions, variants)."""
    values = {"variants": variants, "generate": {"trials": trials}, "judge": {"metrics": ["correctness"]}}
    outputs = Study(parse_config(values, "benchmark")).run("judge")
    outcomes = outcomes_of(outputs["scores"], outputs["records"])
    table = outcomes.pivot("system", index="question_id", values="value", aggregate_function="mean")
    return table.select(list(variants)).to_numpy()


def median(chances: np.ndarray) -> np.ndarray:
    return chances[:, [chances.mean(axis=0).argsort()[len(VARIANTS) // 2]]]


def drawn(chances: np.ndarray, questions: int) -> np.ndarray:
    asked = chances[rng.integers(len(chances), size=questions)]
    return (rng.random(asked.shape) < asked).astype(float)


def chosen(values: np.ndarray, truths: np.ndarray) -> dict[str, float]:
    """What the leaderboard says of (questions, variants), against the truth."""
    question, system = np.indices(values.shape).reshape(2, -1).astype(str)
    outcomes = pl.DataFrame({"system": system, "question_id": question, "value": values.ravel()})
    outcomes = outcomes.with_columns(metric=pl.lit("correctness"), score="value", truth="value")
    board = rank_systems(outcomes, summarise(outcomes, outcomes, []), "correctness", str(BASELINE))
    row = selection(outcomes, board).row(0, named=True)
    truth, alone, beats = truths[int(row["system"])], board["tied"].sum() == 1, (board["change_lo"] > 0).any()
    return {
        "alone at rank 1": alone,
        "beats baseline": beats,
        "either": alone or beats,
        "true best tied": board.filter(system=str(truths.argmax()))["tied"][0],
        "observed - truth": row["observed"] - truth,
        "corrected - truth": row["estimate"] - truth,
        "covered": row["lo"] <= truth <= row["hi"],
        "noise floor": row["noise_floor"],
    }


def fails(old: np.ndarray, new: np.ndarray, alpha: float = 0.05) -> bool:
    before, after = (by_question(pl.DataFrame({"value": side}).with_row_index("question_id")) for side in (old, new))
    return Hypothesis("", "", "correctness", 1, 0, after, before).test(alpha).result == "fail"


def dropped(values: np.ndarray, mean: float) -> np.ndarray:
    """Passes fail at random, 10 points' worth on average."""
    return values * (rng.random(len(values)) >= 0.1 / mean)


def sweeps(draws: int = 400) -> None:
    chances = passes(VARIANTS, trials=8)
    worlds = {"24 reruns": np.tile(median(chances), 24), "24 variants": chances}
    rows = []
    for (name, world), questions in itertools.product(worlds.items(), (30, 60, 480)):
        found = pl.DataFrame(chosen(drawn(world, questions), world.mean(axis=0)) for _ in range(draws))
        rows.append({"sweep": name, "questions": questions} | found.mean().row(0, named=True))
    print(pl.DataFrame(rows))


def gate(draws: int = 2000) -> None:
    chances, rows = passes(VARIANTS, trials=8), []
    systems = {"baseline": chances[:, [BASELINE]], "median": median(chances), "coin flips": np.full((600, 1), 0.55)}
    for (name, chance), checks in itertools.product(systems.items(), (1, 6)):
        alarms, caught = [], []
        for _ in range(draws):
            old, new = (rng.random((2, checks, 600)) < chance.T).astype(float)
            alarms.append(any(fails(*pair, 0.05 / checks) for pair in zip(old, new, strict=True)))
            caught.append(fails(old[0], dropped(new[0], chance.mean()), 0.05 / checks))
        rows.append({"system": name, "checks": checks, "false alarms": np.mean(alarms), "caught": np.mean(caught)})
    print(pl.DataFrame(rows))


def real(draws: int = 5) -> None:
    runs = [passes({str(seed): {"seed": seed} for seed in range(24 * n, 24 * n + 24)}) for n in range(draws)]
    reruns = np.hstack(runs)
    # Each sweep's 600 questions also make ten sweeps of 60, whose truth is their mean over all the seeds.
    for questions in (60, 600):
        parts = rng.permutation(600).reshape(-1, questions)
        found = [chosen(run[part], np.full(24, reruns[part].mean())) for run in runs for part in parts]
        print(f"{len(found)} sweeps of {questions} questions", pl.DataFrame(found).mean())
    pairs = [(old, new) for run in runs for old, new in itertools.permutations(run.T, 2)]
    alarms = np.mean([fails(old, new) for old, new in pairs])
    caught = np.mean([fails(old, dropped(new, reruns.mean())) for old, new in pairs])
    print(f"{len(pairs):,} pairs of {reruns.shape[1]} reruns: false alarms {alarms:.3f}, drops caught {caught:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    benchmarks = {"sweeps": sweeps, "gate": gate, "real": real}
    parser.add_argument("what", choices=benchmarks)
    parser.add_argument("--draws", type=int)
    arguments = parser.parse_args()
    with pl.Config(tbl_cols=-1, tbl_rows=-1, tbl_width_chars=200, float_precision=3):
        benchmarks[arguments.what](*filter(None, [arguments.draws]))
