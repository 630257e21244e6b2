"""The leaderboard, `compare` and a run's decision agree on which system is better."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from judgelab import compare
from judgelab.analysis.contrast import contrast
from judgelab.analysis.outcomes import by_question
from judgelab.analysis.run import Run
from judgelab.tables.parquet import to_parquet, write_whole

OLD, NEW = [1] * 50 + [0] * 50, [0] * 3 + [1] * 77 + [0] * 20


def questions(values):
    return by_question(pl.DataFrame({"value": values}, {"value": float}).with_row_index("question_id"))


def opened(folder="data"):
    return Run.in_folder(Path(folder), folder)


@pytest.mark.parametrize("split", ["all", "dev"])
@pytest.mark.parametrize("metric", ["correctness", "wrong_abstention"])
@pytest.mark.parametrize("seed", range(4))
def test_the_leaderboard_compare_and_the_decision_agree(write_run, seed, metric, split):
    rng = np.random.default_rng(seed)
    scores = (rng.random((2, 80)) < [[0.4], [0.6]]).astype(float).tolist()
    scores[1][: 4 * seed] = [None] * 4 * seed
    write_run("data", dict(zip("ab", scores, strict=True)), metric, split)
    decision, (first, second) = opened().decision, opened()["leaderboard"].to_dicts()
    assert (decision.best, decision.tied) == (first["system"], [second["system"]] if second["tied"] else [])
    assert decision.lead == pytest.approx((second["gap"], second["gap_lo"], second["gap_hi"]), abs=1e-6)
    found, (row,) = opened().contrast(second["system"], decision.best), compare().differences.to_dicts()
    assert found.lead == pytest.approx(decision.lead)
    assert (row["b"], row["verdict"]) == (decision.best, "tied" if decision.tied else "better")
    assert (row["difference"], row["lo"], row["hi"]) == pytest.approx((found.difference, found.lo, found.hi))


def test_compare_takes_the_leaderboards_best_but_confirms_one_chosen_on_dev(write_run):
    best_on_dev = [q % 5 != 4 for q in range(100)]
    write_run("data", {"base": [0] * 100, "best_on_dev": best_on_dev, "best": [0] * 5 + [1] * 95})
    assert compare().differences["b"][0] == opened().decision.best == "best"
    assert compare(held_out=True).differences["b"][0] == "best_on_dev"


def test_an_exact_tie_goes_to_the_first_system_everywhere(write_run):
    write_run("data", {"none": [None] * 4, "first": [1, 0, 1, 0], "base": [0, 1, 0, 1]})
    board = opened()["leaderboard"].with_columns(is_baseline=pl.col("system") == "base")
    write_whole(Path("data/leaderboard.parquet"), to_parquet(board))
    assert board["system"][0] == compare().differences["b"][0] == opened().decision.best == "first"
    assert opened().decision.tied == ["base", "none"]


def test_a_single_system_has_no_lead(write_run):
    write_run("data", {"app": OLD})
    assert (opened().decision.best, opened().decision.tied, opened().decision.lead) == ("app", [], None)


def test_a_contrast_across_two_runs(write_run):
    write_run("before", {"app": OLD})
    write_run("after", {"app": NEW})
    found = opened("after").contrast("app", "app", before=opened("before"))
    assert (found.n, found.difference, found.verdict) == (100, pytest.approx(0.27), "better")


def test_the_questions_needed_are_counted_from_the_shared_ones():
    old, new = [1] * 9 + [0] * 15 + [1] * 76, [0] * 9 + [1] * 91
    whole = contrast(questions(old), questions(new), "correctness")
    holed = contrast(questions([*old, *[None] * 5, *[1] * 5]), questions([*new, *[1] * 5, *[None] * 5]), "correctness")
    assert holed.more_questions == whole.more_questions > 0


def test_a_runs_labels(write_run):
    write_run("data", {"app": OLD})
    assert opened().labels.filter(metric="correctness").is_empty()
    write_whole(Path("data/labels.parquet"), to_parquet(pl.DataFrame({"metric": ["correctness"], "value": [1.0]})))
    assert opened().labels["value"].to_list() == [1]
