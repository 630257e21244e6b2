"""Targeted search beside random sampling, and the check for contamination on Varn.

python benchmarks/search.py search --data DATA [--seeds 20] [--draws 300]
python benchmarks/search.py contamination [--seeds 20]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from judgelab.analysis.contamination import ContaminationSettings, contamination
from judgelab.analysis.outcomes import outcomes_of
from judgelab.core.paths import conf_file
from judgelab.core.settings import read_yaml
from judgelab.evalsets.search import error_rate, regions_for, search
from judgelab.graders.base import PASS_MARK
from judgelab.pipeline.config import parse_config
from judgelab.pipeline.overrides import Values, merged, nested
from judgelab.pipeline.study import Study

BUDGETS = (60, 120, 200)


def run(values: Values) -> dict[str, pl.DataFrame]:
    config = parse_config(merged(nested(values), {"judge": {"metrics": ["correctness"]}}), "benchmark")
    outputs = Study(config).run("judge")
    tables = {file.stem: outputs[file.stem] for file in outputs.files.values() if file.suffix == ".parquet"}
    return tables | {"outcomes": outcomes_of(tables["scores"], tables["records"])}


def replay(values: Values, seeds: int, draws: int) -> Iterator[Values]:
    """The system answers the whole pool once, and each search looks its answers up."""
    tables = run(values)
    pool = tables["questions"].filter(split="dev")
    pool = pool.join(tables["outcomes"].filter(metric="correctness"), on="question_id", maintain_order="left")
    errors = (pool["value"] <= PASS_MARK).cast(float).to_numpy()
    for budget in BUDGETS:
        regions = regions_for(pool, tables["documents"], budget)
        searches = [search(regions, errors.take, budget, seed) for seed in range(max(seeds, draws))]
        found = np.array([asked["error"].sum() for asked in searches[:seeds]])
        rates, lo, hi = np.array([error_rate(asked) for asked in searches]).T
        truth = errors.mean()
        at_random = budget * truth  # exactly what random sampling finds on average
        yield {
            "pool": len(pool),
            "budget": budget,
            "truth": truth,
            "ratio": found.mean() / at_random,
            "worst": found.min() / at_random,
            "ceiling": min(budget, errors.sum()) / at_random,
            "bias": rates.mean() - truth,
            "bias_se": rates.std() / np.sqrt(len(rates)),
            "coverage": np.mean((lo <= truth) & (truth <= hi)),
            "width": np.mean(hi - lo),
        }


def searching(data: Path, seeds: int, draws: int) -> pl.DataFrame:
    lexical = {"generate.backend": "lexical", "judge.backend": "lexical"}
    studies: dict[str, Values] = {
        "Varn": {},
        "Varn, 200 towns": {"world.towns": 200},
        "SQuAD 2.0": {"world.documents": str(data / "qa/squad2_half_dev.json"), **lexical},
        "XQuAD English": {"world.documents": str(data / "qa/xquad.en.json"), **lexical},
    }
    return pl.DataFrame({"study": name, **row} for name in studies for row in replay(studies[name], seeds, draws))


def leaks(seeds: int) -> pl.DataFrame:
    """The shipped experiment with more clean variants, each of which is the reference in turn."""
    values = read_yaml(conf_file("experiment/contamination.yaml"))
    values["variants"] |= {
        "weaker": {"generate.simulator.follows_context": 0.6},
        "leaked_own_luck": {"generate.simulator.leak": 0.8, "seed": 1000},
        "dense": {"retrieve.method": "dense"},
        "weaker_closed_book": {"retrieve.method": "none", "generate.simulator.abstains": 0.6},
    }
    runs = (run(values | {"seed": seed, "world.seed": seed}) for seed in range(seeds))
    settings = [
        ContaminationSettings(public="public", reference=[name, f"{name.replace('dense', 'clean')}_closed_book"])
        for name in ("clean", "stronger", "weaker", "dense")
    ]
    table = pl.concat(
        contamination(each["outcomes"], each["records"], "correctness", own) for each in runs for own in settings
    )
    return (
        table.drop_nulls("reference")
        .group_by("reference", "system", maintain_order=True)
        .agg(
            pl.mean("public", "private", "repeats", "excess", "same_string", "same_fact"),
            runs=pl.len(),
            by_points_alone=(pl.col("excess_lo") > 0).sum(),
            named=(pl.col("verdict") == "leak").sum(),
        )
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["search", "contamination"])
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--draws", type=int, default=300, help="searches for the bias and the coverage")
    given = parser.parse_args()
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(searching(given.data, given.seeds, given.draws) if given.what == "search" else leaks(given.seeds))
