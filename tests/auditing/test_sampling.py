import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgelab.auditing.estimation import estimate
from judgelab.auditing.sampling import sample
from judgelab.core.errors import InputError
from judgelab.tables.sheets import write_table


def answers(rows=1000, seed=0):
    """A judge that is seldom wrong at the ends of its scale, on a large good system and a small poor one."""
    rng = np.random.default_rng(seed)
    small = rng.random(rows) < 0.1
    judge = np.where(small, rng.choice([0, 0.5, 1], rows), rng.choice([0, 0.5, 1], rows, p=[0.15, 0.1, 0.75]))
    truth = rng.random(rows) < np.where(small, judge / 2, 0.05 + 0.93 * judge)
    system, topic = np.where(small, "-small", "large"), rng.choice(["x", "y"], rows)
    return pl.DataFrame({"System": system, "topic": topic, "judge": judge, "truth": 1.0 * truth})


def labelled(table, condition="chosen"):
    return table.with_columns(human=pl.when(condition).then("truth"))


def run(table, **options):
    return estimate(table, judge="judge", human="human", **options)


def planned(seed=0, n=80):
    return labelled(sample(answers(), judge="judge", n=n, by="system", seed=seed))


def test_the_table_is_kept_and_the_seed_decides_the_rows():
    table = answers()
    first, again, other = (sample(table, judge="judge", n=80, seed=seed) for seed in (0, 0, 1))
    assert first.select(table.columns).equals(table)
    assert first["chosen"].sum() == 80
    assert first.equals(again) and not first.equals(other)


def test_a_pandas_frame_keeps_its_headers():
    pytest.importorskip("pandas")
    assert sample(answers().to_pandas(), judge="judge", n=80, by="system").equals(planned().drop("human"))


def test_labels_go_where_the_judge_is_unsure():
    shares = sample(answers(), judge="judge", n=100).group_by("judge").agg(pl.col("chosen").mean()).sort("judge")
    assert shares["chosen"][1] > shares["chosen"][0] > shares["chosen"][2]


def second_round(seed):
    return labelled(sample(planned(seed, 30), judge="judge", human="human", n=50, by=["system", "topic"], seed=seed))


def some_left_unlabelled(seed):
    return labelled(planned(seed), pl.col("chosen") & (pl.int_range(pl.len()) < 700))


def failures_labelled_too(seed):
    return labelled(planned(seed), pl.col("chosen") | (pl.col("truth") == 0))


@pytest.mark.parametrize(
    ("draw", "by"),
    [
        (planned, None),
        (planned, "topic"),
        (second_round, None),
        (some_left_unlabelled, None),
        (failures_labelled_too, None),
    ],
)
def test_the_estimate_honours_the_design(draw, by):
    truth = answers().filter(topic="x")["truth"].mean() if by else answers()["truth"].mean()
    results = pl.concat(run(draw(seed), by=by).head(1) for seed in range(80))
    assert results["estimate"].mean() == pytest.approx(truth, abs=0.015)
    assert ((results["lo"] <= truth) & (truth <= results["hi"])).mean() >= 0.92


@pytest.mark.parametrize("method", ["labels", "ppi", "ppi++", "rogan-gladen"])
def test_every_method_weights_planned_labels(method):
    tables, truth = [planned(seed, 200) for seed in range(20)], answers()["truth"].mean()
    assert np.mean([table["human"].mean() for table in tables]) < truth - 0.1
    assert np.mean([run(table, method=method)["estimate"] for table in tables]) == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_the_design_survives_a_file_and_a_sort(tmp_path, suffix):
    table = planned()
    write_table(table.sort("chosen", "judge"), tmp_path / f"t{suffix}")
    for ours, expected in zip(
        run(tmp_path / f"t{suffix}", by="system").rows(), run(table, by="system").rows(), strict=True
    ):
        assert ours == pytest.approx(expected)


def test_a_second_round_adds_rows_where_the_first_found_errors():
    table = pl.DataFrame({"judge": np.arange(2000) % 2, "truth": np.arange(2000) % 4 == 1})
    first = labelled(sample(table, judge="judge", n=100))
    second = sample(first, judge="judge", human="human", n=100)
    assert second["human"].equals(first["human"])
    assert second.filter(first["chosen"])["sample_round"].to_list() == [1] * 100
    assert second.filter(sample_round=2).height == 100
    assert second.filter(sample_round=2)["judge"].mean() > 0.8


def test_earlier_random_labels_join_the_design_and_picked_ones_do_not():
    random = sample(labelled(answers(), pl.int_range(pl.len()) < 100), judge="judge", human="human", n=20)
    assert (random["sample_round"] == 0).sum() == 100
    assert random.filter("chosen")["human"].to_list() == [None] * 20
    picked = sample(labelled(answers(), pl.col("truth") == 0), judge="judge", human="human", n=100)
    result = run(labelled(picked, pl.col("chosen") | pl.col("human").is_not_null()))
    assert result["lo"][0] < answers()["truth"].mean() < result["hi"][0]
    assert "left out" in result["note"][0]


def test_a_stratum_without_labels_widens_the_interval():
    result = run(labelled(planned(), pl.col("chosen") & (pl.col("judge") < 1)))
    assert result["estimate"][0] is None
    assert result["lo"][0] < answers()["truth"].mean() < result["hi"][0]


def test_the_chosen_rows_alone_are_refused():
    with pytest.raises(InputError, match="only the rows that were chosen"):
        run(planned().filter("chosen"))


def test_a_width_without_labels_asks_for_what_labels_alone_need():
    assert sample(answers(), judge="judge", width=0.1)["chosen"].sum() == 381


def test_a_first_round_shows_that_a_width_needs_fewer():
    table, widths = answers(4000), []
    for seed in range(5):
        first = labelled(sample(table, judge="judge", n=80, seed=seed))
        second = labelled(sample(first, judge="judge", human="human", width=0.1))
        assert second["chosen"].sum() < 250
        widths.append(run(second).select(pl.col("hi") - pl.col("lo")).item())
    assert np.mean(widths) == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give the number"),
        ({"n": -1}, "cannot be"),
        ({"n": 3, "by": ["system", "topic"]}, "get no label"),
        ({"width": 0}, "above 0"),
        ({"width": 0.001}, "more rows"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        sample(answers(), judge="judge", **options)


def test_a_users_own_column_called_chosen_is_not_overwritten():
    with pytest.raises(InputError, match="Rename it"):
        sample(answers().with_columns(chosen=pl.lit("a reply")), judge="judge", n=10)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.none() | st.floats(-9, 9), st.none() | st.integers(0, 2)), min_size=1), st.integers(8, 20))
@pytest.mark.filterwarnings("error")
def test_each_round_chooses_n_more_rows_while_any_are_left(rows, n):
    table = pl.DataFrame(rows, {"judge": pl.Float64, "system": pl.Int64}, orient="row").with_columns(truth=1)
    first = sample(table, judge="judge", n=n)
    second = sample(labelled(first), judge="judge", human="human", n=n, by="system")
    assert (first["chosen"].sum(), second["chosen"].sum()) == (min(n, len(rows)), min(2 * n, len(rows)))
    assert run(labelled(second))["lo"][0] < 1
