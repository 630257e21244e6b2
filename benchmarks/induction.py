"""How well induced metrics do on held-out feedback and ratings. No model is used.

python benchmarks/induction.py DATA [orrin] [feedbackqa] [ratings] [shuffled]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from judgelab.graders.base import as_records
from judgelab.graders.code.cues import grade_by_cues
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.feedback import choose_metrics, measure, read_feedback
from judgelab.induction.ratings import assess, candidates, rated_rows
from judgelab.stats.combiners import Rated, fit, tau_b
from judgelab.worlds.orrin.agent import simulate_runs
from judgelab.worlds.orrin.corpus import build_questions
from judgelab.worlds.orrin.settings import AGENTS, AgentKnobs

LEXICAL = JudgeSettings(backend="lexical")
SPLITS = 20
COMPARED = ("auto", "least_squares", "ridge", "pls", "single")


def induced(table: pl.DataFrame | Path, seed: int) -> tuple[list, list, dict]:
    proposal, held_out = choose_metrics(read_feedback(table, "feedback", {}), LEXICAL, seed)
    (result,) = measure([proposal], held_out, LEXICAL)
    figures = {key: value for key, value in result._asdict().items() if key != "covered"}
    return proposal.rubrics, proposal.match(held_out), {"metrics": len(proposal.rubrics), **figures}


def against_truth(runs: pl.DataFrame, rubrics: list, held_out: list) -> dict:
    """A planted aspect is covered if its metric's verdict has its sign, and the metric is of that very behaviour.

    It is if the verdict follows the planted behaviour on 95% of all runs, of those that give an answer.
    """
    records = as_records(runs)
    passes = {r.name: np.array([v.score == 1 for v in grade_by_cues(records, r.cues)]) for r in rubrics}
    matched = {(aspect.record, aspect.feedback): aspect.metric for aspect in held_out}
    tested = {aspect.record for aspect in held_out}
    planted = {
        name: runs["true_behaviours"].list.contains(name).to_numpy()
        for name in runs["true_behaviours"].explode().unique()
    }
    answered = ~planted["gives_up"]
    counts: Counter[str] = Counter()
    for row, record in enumerate(records):
        for aspect in runs["true_aspects"][row] if record in tested else []:
            counts["all"] += 1
            if metric := matched.get((record, aspect["text"])):
                agrees = passes[metric] == (aspect["sign"] > 0)
                follows = agrees == planted[aspect["behaviour"]]
                rows = answered if aspect["behaviour"] != "gives_up" else slice(None)
                counts["true_sign"] += agrees[row]
                counts["true_behaviour"] += agrees[row] and follows[rows].mean() >= 0.95
    rates = runs.select("system", success="true_success").hstack(pl.DataFrame(passes))
    for system, *shares in rates.group_by("system", maintain_order=True).mean().rows():
        print(system, *(f"{name} {share:.2f}" for name, share in zip(rates.columns[1:], shares, strict=True)))
    return {key: counts[key] / counts["all"] for key in ("true_sign", "true_behaviour")}


def orrin(_: Path) -> None:
    rows = []
    for trials, questions in ((4, 150), (1, 150), (1, 50)):
        for seed in range(5):
            asked = build_questions(seed).sample(questions, seed=seed)
            runs = pl.concat(simulate_runs(asked, AgentKnobs(**AGENTS[name]), seed, trials, name) for name in AGENTS)
            rubrics, held_out, figures = induced(runs.select(pl.exclude("^true_.*$")), seed)
            rows.append({"runs": runs.height, **figures, **against_truth(runs, rubrics, held_out)})
    by_size = pl.DataFrame(rows).group_by("runs", maintain_order=True)
    print(by_size.mean(), by_size.min())


def feedbackqa(data: Path) -> None:
    rows = []
    for seed in range(5):
        rubrics, _, figures = induced(data / "ratings/feedbackqa.parquet", seed)
        rows.append(figures)
        print(
            *(f"{seed} {r.name}: {r.criterion} {r.cues.model_dump(exclude_defaults=True)}" for r in rubrics), sep="\n"
        )
    print(pl.DataFrame(rows), pl.DataFrame(rows).mean())


def rated_sets(data: Path) -> dict[str, tuple[list[str], Rated]]:
    """MTRAG's rating is the median of its raters."""
    hanna = pl.read_parquet(data / "ratings/hanna.parquet")
    tables = {f"HANNA {name[6:]}": (hanna, name) for name in hanna.columns if name.startswith("human_")}
    mtrag = pl.read_parquet(data / "groundedness/mtrag.parquet").filter(pl.col("system") != "reference")
    for name in ("completeness", "faithfulness", "appropriateness"):
        tables[f"MTRAG {name}"] = mtrag.with_columns(rating=pl.concat_list(f"^{name}_.$").list.median()), "rating"
    sets = {}
    for name, (table, rating) in tables.items():
        bank, rated = candidates(*rated_rows(table, rating, {}), LEXICAL, [], [])
        sets[name] = [term.name for term in bank.terms], rated
    return sets


def one_split(names: list[str], rated: Rated, size: int, seed: int) -> dict:
    order = np.random.default_rng(seed).permutation(len(rated.ratings))
    training, tested = rated.rows(order[:size]), rated.rows(order[size:])
    scores = {combiner: fit(training, combiner).predict(tested.values) for combiner in COMPARED}
    if "llm_reference_judge" in names:
        scores["llm_judge"] = tested.values[:, names.index("llm_reference_judge")]
    return {name: tau_b(values, tested.ratings) for name, values in scores.items()}


def ratings(data: Path) -> None:
    sets = rated_sets(data)
    for size in (80, 20):
        rows = [{"set": name, **one_split(*sets[name], size, seed)} for name in sets for seed in range(SPLITS)]
        means = pl.DataFrame(rows, infer_schema_length=None).group_by("set", maintain_order=True).mean()
        print(f"{size} ratings", pl.concat([means, means.mean()]))


def shuffled(data: Path) -> None:
    """How often a card says that something was learned, and how often its interval holds the tau of all other rows."""
    rng, rows = np.random.default_rng(0), []
    for _, rated in rated_sets(data).values():
        for seed in range(25):
            order = rng.permutation(len(rated.ratings))
            some, rest = rated.rows(order[:80]), rated.rows(order[80:])
            card, truth = assess(some, "auto", seed), tau_b(fit(some).predict(rest.values), rest.ratings)
            null = assess(
                Rated(some.values, rng.permutation(some.ratings), some.questions, some.generated), "auto", seed
            )
            covers = card["tau_lo"] <= truth <= card["tau_hi"]
            rows.append((null["learned"], card["learned"], covers, card["tau"] - truth))
    print(len(rows), pl.DataFrame(rows, ["learned, shuffled", "learned, real", "covers", "bias"], orient="row").mean())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (orrin, feedbackqa, ratings, shuffled)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with pl.Config(tbl_rows=20, tbl_cols=20, float_precision=3, tbl_width_chars=140, tbl_formatting="NOTHING"):
        for name in arguments.parts:
            parts[name](arguments.data)
