"""How well induced metrics do on held-out feedback and ratings.

python benchmarks/induction.py DATA [orrin] [ratings] [shuffled]
python benchmarks/induction.py DATA feedbackqa --base-url URL --model NAME [--answers 40] [--max-tokens 768]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from judgelab.graders.settings import JudgeSettings
from judgelab.induction.feedback import choose_rubrics, measure_coverage, read_feedback
from judgelab.induction.ratings import cross_validate, rated_rows, score_candidates
from judgelab.stats.combiners import Rated, fit, tau_b
from judgelab.worlds.orrin.agent import simulate_runs
from judgelab.worlds.orrin.corpus import build_questions
from judgelab.worlds.orrin.feedback import SimulatedFeedbackModel
from judgelab.worlds.orrin.settings import AGENTS, AgentKnobs

LEXICAL = JudgeSettings(backend="lexical")
SPLITS = 20
COMPARED = ("auto", "least_squares", "ridge", "pls", "single")


def orrin(_: argparse.Namespace) -> None:
    """With Orrin's simulated model."""
    rows = []
    for trials, questions in ((2, 150), (1, 50), (1, 20)):
        for seed in range(5):
            asked, model = build_questions(seed).sample(questions, seed=seed), SimulatedFeedbackModel(seed)
            runs = pl.concat(simulate_runs(asked, AgentKnobs(**AGENTS[name]), seed, trials, name) for name in AGENTS)
            rubrics, held_out = choose_rubrics(read_feedback(runs, "feedback", {}), model, seed)
            figures = measure_coverage(rubrics, held_out, model)._asdict()
            metrics = len(figures.pop("covered"))
            rows.append({"runs": runs.height, "aspects": len(held_out), "metrics": metrics, **figures})
    by_size = pl.DataFrame(rows).group_by("runs", maintain_order=True)
    print(by_size.mean(), by_size.min())


def feedbackqa(options: argparse.Namespace) -> None:
    """The real command, on a random sample of answers with all their feedback. Set JUDGELAB_CACHE to keep the calls."""
    table, key = pl.read_parquet(options.data / "ratings/feedbackqa.parquet"), ["question", "answer"]
    answers = table.select(key).unique(maintain_order=True).sample(options.answers, seed=0)
    judge = {"backend": "llm", "model": options.model, "base_url": options.base_url, "max_tokens": options.max_tokens}
    overrides = [f"judge.{name}={value}" for name, value in (judge | {"concurrency": 1, "timeout": 3000}).items()]
    with tempfile.TemporaryDirectory() as folder:
        table.join(answers, on=key, how="semi", maintain_order="left").write_parquet(Path(folder, "sample.parquet"))
        command = [Path(sys.executable).with_name("judgelab"), "induce", "sample.parquet", "--feedback", "feedback"]
        subprocess.run([*command, *overrides], cwd=folder, check=True)


def rated_sets(data: Path) -> dict[str, tuple[list[str], Rated]]:
    """MTRAG's rating is the median of its raters."""
    hanna = pl.read_parquet(data / "ratings/hanna.parquet")
    tables = {f"HANNA {name[6:]}": (hanna, name) for name in hanna.columns if name.startswith("human_")}
    mtrag = pl.read_parquet(data / "groundedness/mtrag.parquet").filter(pl.col("system") != "reference")
    for name in ("completeness", "faithfulness", "appropriateness"):
        tables[f"MTRAG {name}"] = mtrag.with_columns(rating=pl.concat_list(f"^{name}_.$").list.median()), "rating"
    sets = {}
    for name, (table, rating) in tables.items():
        terms, rated, _ = score_candidates(*rated_rows(table, rating, {}), LEXICAL, [], [])
        sets[name] = [term.name for term in terms], rated
    return sets


def one_split(names: list[str], rated: Rated, size: int, seed: int) -> dict:
    order = np.random.default_rng(seed).permutation(len(rated.ratings))
    training, tested = rated.rows(order[:size]), rated.rows(order[size:])
    scores = {combiner: fit(training, combiner).predict(tested.values) for combiner in COMPARED}
    if "llm_reference_judge" in names:
        scores["llm_judge"] = tested.values[:, names.index("llm_reference_judge")]
    return {name: tau_b(values, tested.ratings) for name, values in scores.items()}


def ratings(options: argparse.Namespace) -> None:
    sets = rated_sets(options.data)
    for size in (80, 20):
        rows = [{"set": name, **one_split(*sets[name], size, seed)} for name in sets for seed in range(SPLITS)]
        means = pl.DataFrame(rows, infer_schema_length=None).group_by("set", maintain_order=True).mean()
        print(f"{size} ratings", pl.concat([means, means.mean()]))


def shuffled(options: argparse.Namespace) -> None:
    """How often a card says that something was learned, and how often its interval holds the tau of all other rows."""
    rng, rows = np.random.default_rng(0), []
    for _, rated in rated_sets(options.data).values():
        for seed in range(25):
            order = rng.permutation(len(rated.ratings))
            some, rest = rated.rows(order[:80]), rated.rows(order[80:])
            card, truth = cross_validate(some, "auto", seed), tau_b(fit(some).predict(rest.values), rest.ratings)
            null = cross_validate(
                Rated(some.values, rng.permutation(some.ratings), some.questions, some.generated), "auto", seed
            )
            covers = card["tau_lo"] <= truth <= card["tau_hi"]
            rows.append((null["learned"], card["learned"], covers, card["tau"] - truth))
    print(len(rows), pl.DataFrame(rows, ["learned, shuffled", "learned, real", "covers", "bias"], orient="row").mean())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (orrin, feedbackqa, ratings, shuffled)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["orrin", "ratings", "shuffled"])
    parser.add_argument("--base-url")
    parser.add_argument("--model")
    parser.add_argument("--answers", type=int, default=40)
    parser.add_argument("--max-tokens", type=int, default=768)
    arguments = parser.parse_args()
    if "feedbackqa" in arguments.parts and not (arguments.base_url and arguments.model):
        parser.error("feedbackqa needs --base-url and --model")
    with pl.Config(tbl_rows=20, tbl_cols=20, float_precision=3, tbl_width_chars=140, tbl_formatting="NOTHING"):
        for name in arguments.parts:
            parts[name](arguments)
