import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgelab.auditing.checkup import Checkup
from judgelab.auditing.estimation import METHODS, estimate
from judgelab.auditing.sampling import sample
from judgelab.core.errors import InputError
from judgelab.stats.correction import prediction_powered
from judgelab.stats.intervals import wilson
from judgelab.tables.reader import open_table


def simulated(rate, tpr, fpr, labels, rows=500, draws=1, seed=0):
    """The first rows of each draw are labelled, which is at random since rows are independent."""
    rng = np.random.default_rng(seed)
    truth = rng.random(rows * draws) < rate
    judge = rng.random(rows * draws) < np.where(truth, tpr, fpr)
    draw, row = np.divmod(np.arange(rows * draws), rows)
    table = pl.DataFrame({"draw": draw, "row": row, "judge": judge, "truth": truth}).cast({pl.Boolean: pl.Float64})
    return labelling(table, pl.col("row") < labels)


def labelling(table, condition):
    return table.with_columns(human=pl.when(condition).then("truth"))


def run(table, **options):
    return estimate(table, judge="judge", human="human", **options)


def one(table, **options):
    return run(table, **options).row(0, named=True)


def coverage(results, truth):
    return ((results["lo"] <= truth) & (truth <= results["hi"])).mean()


def width(results):
    return (results["hi"] - results["lo"]).mean()


def test_the_worked_example():
    judge = [1] * 38 + [0] * 12 + [1] * 700 + [0] * 300
    table = pl.DataFrame({"judge": judge, "human": [1] * 30 + [0] * 20 + [None] * 1000})
    assert one(table, method="labels")["estimate"] == pytest.approx(0.60)
    assert one(table, method="ppi")["estimate"] == pytest.approx(0.54)
    assert one(table, method="judge")["estimate"] == pytest.approx(738 / 1050)
    assert one(table, method="Rogan_Gladen")["estimate"] == pytest.approx((738 / 1050 + 0.6 - 1) / (1 + 0.6 - 1))
    assert one(table)["estimate"] == pytest.approx(738 / 1050 * 30 / 38)


def test_typed_labels(cases):
    result = run(cases / "labels_typed.csv")
    assert result.columns[:6] == ["group", "n", "labelled", "estimate", "lo", "hi"]
    assert result.row(0)[:3] == ("all", 230, 200)
    assert one(cases / "labels_typed.csv", method="labels")["estimate"] == pytest.approx(0.8)


@pytest.mark.parametrize("method", ["stratified", "ppi++", "ppi", "labels"])
def test_labels_that_all_pass_leave_room_for_failures(cases, method):
    result = one(cases / "labels_all_pass.csv", method=method)
    assert result["estimate"] == 1
    assert result["lo"] < 0.92


@pytest.mark.parametrize(
    ("rate", "tpr", "fpr", "labels", "widest"),
    [(0.95, 0.9, 0.2, 20, 1.1), (0.05, 0.5, 0.5, 50, 1.1), (0.3, 1, 1, 20, 1.1), (0.5, 0.98, 0.02, 200, 0.6)],
)
def test_the_default_covers_and_is_no_wider_than_labels_alone(rate, tpr, fpr, labels, widest):
    table = simulated(rate, tpr, fpr, labels, rows=2000, draws=300)
    results, alone = run(table, by="draw"), table.group_by("draw").agg(pl.col("human").mean())
    _, lo, hi = wilson(alone["human"], labels)
    assert coverage(results, rate) >= 0.92
    assert width(results) <= widest * (hi - lo).mean()


def test_the_judge_alone_is_narrow_and_misses():
    table = simulated(0.32, 0.92, 0.55, 50, draws=50)
    judged = run(table, by="draw", method="judge")
    assert coverage(judged, 0.32) == 0
    assert width(judged) < width(run(table, by="draw")) / 2


def test_plain_ppi_with_a_poor_judge_is_wider_than_labels_alone():
    table = simulated(0.32, 0.92, 0.55, 50, draws=100)
    plain, alone, tuned = (width(run(table, by="draw", method=method)) for method in ("ppi", "labels", "ppi++"))
    assert plain > 1.1 * alone > 1.1 * tuned


def test_the_normal_interval_undercovers_with_few_labels():
    table = simulated(0.95, 0.98, 0.2, 50, draws=400)
    human, judge = table["human"].to_numpy(), table["judge"].to_numpy()
    normal = prediction_powered(human, judge, 1.0 * np.isfinite(human), np.full(400, 500))
    assert coverage(normal._asdict(), 0.95) < 0.9
    assert coverage(run(table, by="draw"), 0.95) >= 0.93


def test_a_good_judge_multiplies_labels():
    results = run(simulated(0.5, 0.97, 0.03, 40, rows=250, draws=400), by="draw")
    assert 0.25 / ((results["estimate"] - 0.5) ** 2).mean() > 120
    assert results["worth"].mean() > 60  # the interval claims less, since it must allow for errors not yet seen


def test_pooled_rogan_gladen_fails_when_errors_differ_by_system():
    systems = {"plain": simulated(0.5, 0.9, 0.05, 400, 4000), "verbose": simulated(0.3, 0.95, 0.55, 400, 4000, seed=1)}
    table = pl.concat(rows.with_columns(system=pl.lit(name)) for name, rows in systems.items())
    pooled = run(table, by="system", method="rogan-gladen")
    assert coverage(pooled, pl.Series([0.5, 0.3])) == 0
    assert pooled["estimate"][1] > pooled["estimate"][0]
    apart = run(table, by="system", method="rogan-gladen", errors_by="system")
    assert coverage(apart, pl.Series([0.5, 0.3])) == 1
    assert coverage(run(table, method="rogan-gladen", errors_by="system"), 0.4) == 1


def test_graded_scores_are_worth_more_than_their_verdicts():
    rng = np.random.default_rng(0)
    chance = rng.random(100_000)
    table = simulated(0, 0, 0, 0, draws=200).with_columns(
        judge=0.5 + chance / 2, truth=1.0 * (rng.random(100_000) < chance)
    )
    table = labelling(table, pl.col("row") < 80)
    graded = run(table, by="draw")
    assert coverage(graded, 0.5) >= 0.92
    assert graded["worth"].mean() > 1.25 * run(table.with_columns(pl.col("judge") >= 0.5), by="draw")["worth"].mean()


def test_ratings_are_estimated_on_their_own_scale():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, 100_000)
    table = simulated(0, 0, 0, 0, draws=200).with_columns(truth=truth, judge=10 * truth + rng.normal(20, 7, 100_000))
    table = labelling(table, pl.col("row") < 50)
    results = run(table, by="draw")
    assert coverage(results, 3) >= 0.92
    assert width(results) < 0.8 * width(run(table, by="draw", method="labels"))


def test_an_exports_label_scale_is_used_in_place_of_a_guess():
    table = pl.DataFrame({"judge": [0.1, 0.2] * 50, "human": [1] * 10 + [None] * 90})
    stated = table.with_columns(label_scale=pl.lit("1 to 5"))
    guessed, result = one(table), one(stated)
    assert (guessed["lo"] < 1, guessed["hi"]) == (True, 1)
    assert (result["lo"], result["hi"]) == pytest.approx((1, 1 + 4 * (1 - guessed["lo"])))
    assert not Checkup(open_table(stated), ["judge"], ["human"]).is_rate
    assert sample(stated, judge="judge", human="human", width=0.5)["chosen"].any()
    assert not sample(table, judge="judge", human="human", width=0.5)["chosen"].any()
    with pytest.raises(InputError, match="these labels are ratings"):
        run(stated, method="rogan-gladen")
    assert one(stated, method="judge") == one(table, method="judge")
    assert estimate(stated.rename({"human": "mine"}), judge="judge", human="mine").equals(run(table))


@pytest.mark.parametrize("scale", ["pass/fail", "1 to 5 as 0 to 1", "2 to 5", "1 to 1", None])
def test_a_label_scale_that_gives_no_range_for_the_labels_changes_nothing(scale):
    table = simulated(0.5, 0.9, 0.1, 50)
    assert one(table.with_columns(label_scale=pl.lit(scale, pl.String))) == one(table)


def test_repeats_of_a_question_add_no_certainty():
    table = simulated(0.6, 0.9, 0.2, 40, rows=200).with_columns(question_id="row")
    once, repeated = run(table), run(pl.concat([table] * 5))
    assert width(repeated) == pytest.approx(width(once), rel=0.1)
    assert width(run(pl.concat([table.drop("question_id")] * 5))) < 0.6 * width(once)


def two_systems(labels, seed):
    """The second gets a tenth more of the same questions right."""
    rng = np.random.default_rng(seed)
    ease, fooled = np.tile(rng.random(300), 2), np.tile(rng.random(300) < 0.15, 2)
    truth = ease < np.repeat([0.5, 0.6], 300)
    columns = {"system": np.repeat(["a", "b"], 300), "question_id": np.tile(np.arange(300), 2)}
    table = pl.DataFrame(columns | {"truth": 1.0 * truth, "judge": truth ^ fooled})
    return labelling(table, pl.col("question_id") < labels)


@pytest.mark.parametrize("labels", [60, 300])
def test_a_difference_is_paired_by_question(labels):
    def differences(tables):
        results = pl.concat(run(table, by="system", baseline="a").tail(1) for table in tables)
        return results.select(lo="difference_lo", hi="difference_hi")

    tables = [two_systems(labels, seed) for seed in range(80)]
    assert coverage(differences(tables), 0.1) >= 0.9
    assert width(differences(tables[:10])) < 0.7 * width(differences(t.drop("question_id") for t in tables[:10]))


@pytest.mark.parametrize("method", [method for method in METHODS if method != "judge"])
def test_labels_on_the_judges_failures_alone_give_no_estimate(method):
    table = labelling(simulated(0.7, 0.9, 0.2, 0), pl.col("judge") == 0)
    result = one(table, method=method)
    assert result["estimate"] is None
    assert "not drawn at random" in result["note"]
    if method == "stratified":
        assert result["lo"] < 0.7 < result["hi"]


@pytest.mark.parametrize("picked", [pl.col("truth") == 0, pl.col("truth") != pl.col("judge")])
def test_labels_picked_by_their_outcome_give_no_estimate(picked):
    result = one(labelling(simulated(0.7, 0.9, 0.2, 0), picked))
    assert result["estimate"] is None
    assert result["lo"] < 0.7 < result["hi"]


def test_labels_that_lean_to_failures_are_weighted_back():
    table = labelling(simulated(0.7, 0.9, 0.2, 0, draws=200), pl.col("row") < 200 - 194 * pl.col("judge"))
    results = run(table, by="draw")
    assert coverage(results, 0.7) >= 0.92
    assert results["note"].str.contains("not drawn at random").all()
    assert run(table, by="draw", method="labels")["estimate"].count() == 0


def test_labels_on_one_system_do_not_speak_for_another():
    table = simulated(0.7, 0.9, 0.2, 50).with_columns(system=pl.col("row") >= 250)
    assert one(table)["estimate"] is None


def test_rows_that_the_judge_left_unscored_count():
    table = simulated(0.5, 1, 0, 200, rows=2000).with_columns(judge=pl.when(truth=1).then("judge"))
    result = one(table)
    assert result["estimate"] == pytest.approx(table["truth"].mean())
    assert (result["judge_only"], result["unscored"]) == (1, table["judge"].null_count())
    assert "unscored" in result["note"]
    assert one(labelling(table, (pl.col("row") < 200) & (pl.col("truth") == 1)))["estimate"] is None


def test_a_table_that_is_all_labelled_gives_its_mean_and_wilsons_interval():
    table = simulated(0.5, 1, 0, 30, rows=30)
    assert run(table).row(0)[3:6] == pytest.approx(np.array(wilson(table["truth"].mean(), 30)), abs=1e-4)


def test_a_group_without_labels_has_nulls_and_a_note():
    table = simulated(0.5, 0.9, 0.1, 50, draws=2).with_columns(human=pl.when(draw=0).then("human"))
    result = run(table, by="draw", baseline="0").row(1, named=True)
    assert [result[name] for name in ("labelled", "estimate", "lo", "difference")] == [0, None, None, None]
    assert result["note"] == "No row is labelled."


CELLS = st.none() | st.sampled_from([0.0, 1.0, 0.5, -2.0, 5.0]) | st.floats(0, 1, width=16)


@settings(max_examples=150)
@given(st.lists(st.tuples(CELLS, CELLS, st.integers(0, 1), st.none() | st.integers(0, 5)), min_size=1, max_size=40))
@pytest.mark.filterwarnings("error")
def test_any_table_gives_an_ordered_interval_of_some_width(rows):
    table = pl.DataFrame(rows, dict.fromkeys(["judge", "human", "system", "question_id"], pl.Float64), orient="row")
    for method in ("stratified", "ppi++", "judge"):
        results = run(table, by="system", method=method)
        assert results["n"].sum() == len(rows)
        for mean, lo, hi in results.select("estimate", "lo", "hi").drop_nulls().rows():
            assert lo <= mean <= hi and lo < hi


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ppi+"}, "Did you mean"),
        ({"by": "drw"}, "Did you mean 'draw'"),
        ({"by": "draw", "baseline": "7"}, "not one of the groups"),
        ({"method": "ppi", "baseline": "all"}, "baseline goes with"),
        ({"errors_by": "draw"}, "rogan-gladen"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        run(simulated(0.5, 0.9, 0.1, 50), **options)


def test_a_cell_that_is_no_verdict_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("Judge,Human\npass,yes\n0.5,maybe\n")
    with pytest.raises(InputError, match=r"t\.csv, \w+ 3: human is 'maybe'"):
        run(tmp_path / "t.csv")


def test_importing_loads_no_scipy():
    check = "import sys, judgelab.auditing.estimation, judgelab.auditing.sampling; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
