import krippendorff
import numpy as np
import polars as pl
import pytest
from scipy.stats import kendalltau, spearmanr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from judgelab.auditing.agreement import audit
from judgelab.auditing.fitness import is_too_close
from judgelab.auditing.sampling import sample
from judgelab.core.errors import InputError
from judgelab.stats.agreement import kappa, nominal


def confusion(tp, fn, fp, tn):
    judge, human = np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [tp, fn, fp, tn], axis=1)
    return pl.DataFrame({"j": judge, "h": human})


def noisy(truth, error, rng):
    return (truth ^ (rng.random(len(truth)) < error)).astype(int)


def one(frame, judge="j", human="h", **options):
    (row,) = audit(frame, judge=judge, human=human, **options).to_dicts()
    return row


def assert_has(row, **expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=0.0005)


def test_worked_values():
    result = audit(confusion(150, 10, 20, 20), judge="j", human="h")
    assert result.columns[:8] == ["group", "n", "agreement", "kappa", "kappa_lo", "kappa_hi", "tpr", "fpr"]
    assert_has(result.row(0, named=True), group="all", n=200, agreement=0.85, kappa=0.483, fpr=0.5, fpr_n=40, tnr=0.5)
    assert_has(one(confusion(160, 0, 40, 0)), agreement=0.8, kappa=0, verdict="unfit")
    assert_has(one(confusion(178, 12, 8, 2)), agreement=0.9, kappa=0.115, verdict="unfit")


def test_labels_as_people_type_them(cases):
    assert_has(one(cases / "labels_typed.csv", "judge", "human"), n=200, agreement=0.85, kappa=0.483, fpr=0.5)


def test_an_undefined_kappa_says_so(cases):
    row = one(cases / "labels_all_pass.csv", "judge", "human")
    assert_has(row, agreement=1, kappa=None, kappa_lo=None, fpr=None, verdict="too few labels to say")
    assert "kappa is undefined" in row["note"]
    assert row["agreement_lo"] < 0.92


@pytest.mark.parametrize("counts", [(10, 0, 0, 10), (30, 0, 10, 0), (0, 5, 5, 0), (1, 0, 0, 1)])
def test_no_interval_has_zero_width(counts):
    row = one(confusion(*counts))
    names = [name.removesuffix("_lo") for name in row if name.endswith("_lo")]
    assert all(row[f"{name}_lo"] <= row[name] <= row[f"{name}_hi"] for name in names)
    assert min(row[f"{name}_hi"] - row[f"{name}_lo"] for name in names) > 0.01


def test_one_grade_throughout_still_has_an_interval():
    row = one(pl.DataFrame({"j": [4] * 20, "h": [4] * 20}))
    assert_has(row, kind="graded", agreement=1, kappa=None, spearman=None)
    assert row["agreement_lo"] < 0.92


def test_the_labels_that_it_asks_for_settle_the_verdict():
    few = one(confusion(14, 1, 2, 13))
    assert few["verdict"] == "too few labels to say"
    assert f"about {few['labels_needed']} labels" in few["note"]
    draws = np.random.default_rng(0).multinomial(few["labels_needed"], np.array([14, 1, 2, 13]) / 30, size=30)
    assert np.mean([one(confusion(*counts))["verdict"] == "fit" for counts in draws]) >= 0.7


def test_only_a_judge_near_the_bar_is_too_close_to_call():
    assert is_too_close(one(confusion(80, 20, 20, 80)))
    for counts in [(14, 1, 2, 13), (20, 0, 0, 0), (100, 0, 0, 100), (50, 50, 50, 50)]:
        assert not is_too_close(one(confusion(*counts)))
    one_verdict_labelled = one(confusion(80, 20, 20, 80).with_columns(h=pl.when(pl.col("j") == 0).then("h")))
    assert one_verdict_labelled["unrepresentative"] and not is_too_close(one_verdict_labelled)


def test_the_verdict_is_read_against_the_ceiling():
    rng = np.random.default_rng(0)
    truth = rng.random(3000) < 0.5
    frame = pl.DataFrame(
        {name: noisy(truth, error, rng) for name, error in [("j", 0.12), ("h", 0.15), ("other", 0.15)]}
    )
    assert one(frame)["verdict"] == "unfit"
    both = one(frame, human=["h", "other"])
    assert_has(both, verdict="fit", n=6000, ceiling_kappa=cohen_kappa_score(frame["h"], frame["other"]))


def test_people_who_agree_by_chance_excuse_no_judge():
    row = one(pl.DataFrame(np.random.default_rng(0).integers(2, size=(500, 3)), ["j", "a", "b"]), human=["a", "b"])
    assert row["verdict"] == "unfit"
    assert "guidelines" in row["note"]


def test_grades_from_several_people_wide_or_long():
    rng = np.random.default_rng(0)
    grades = (rng.integers(1, 6, 120) + rng.integers(-1, 2, (4, 120))).clip(1, 5).astype(float)
    grades[2:][rng.random((2, 120)) < 0.3] = np.nan
    wide = pl.DataFrame(dict(zip("jabc", grades, strict=True))).with_row_index("question_id")
    long = wide.unpivot(list("abc"), index=["question_id", "j"], variable_name="annotator", value_name="h")
    alpha = krippendorff.alpha(grades[1:], level_of_measurement="interval")
    assert_has(one(wide, human=list("abc")), kind="graded", ceiling_alpha=alpha)
    assert one(long) == one(wide, human=list("abc"))
    assert_has(one(wide, human="a"), kappa=cohen_kappa_score(grades[0], grades[1], weights="quadratic"))


def test_continuous_scores():
    rng = np.random.default_rng(0)
    human = rng.integers(2, size=400)
    score = 1 / (1 + np.exp(-rng.normal(3 * human + 1)))
    frame = pl.DataFrame({"j": score, "h": human})
    ranks = {"spearman": spearmanr(score, human)[0], "kendall": kendalltau(score, human)[0]}
    row = one(frame.to_pandas())
    assert_has(row, kind="continuous", auc=roc_auc_score(human, score), agreement=np.mean((score >= 0.5) == human))
    assert_has(row, verdict="unfit", **ranks)
    assert "another pass mark" in row["note"]
    assert one(frame, pass_mark=0.92)["verdict"] == "fit"
    assert one(frame.with_columns(pl.col("j") * 100))["kappa"] == row["kappa"]


def test_a_judge_that_follows_the_order_is_unfit():
    frame = pl.DataFrame({"h": ["a", "b"] * 100, "j": ["A", "B"] * 100, "again": ["a", "b"] * 60 + ["b"] * 80})
    assert_has(one(frame), kind="pairwise", verdict="fit")
    assert_has(one(frame, swapped="again"), consistency=0.8, favours_first=0.2, favours_second=0, agreement_no_ties=1)
    assert one(frame.with_columns(again=pl.lit("b")), swapped="again")["verdict"] == "unfit"


def test_judges_are_compared_on_the_items_that_all_scored():
    frame = confusion(45, 5, 7, 43).with_columns(best=pl.when(pl.int_range(100) >= 10).then("h"))
    worse, best = audit(frame, judge=["j", "best"], human="h").to_dicts()
    assert_has(worse, judge="j", n=90, unscored=10, mcnemar_p=2 * 0.5**12)
    assert_has(best, judge="best", n=90, mcnemar_p=None)
    assert "agrees less than best" in worse["note"]


def test_copies_of_a_question_do_not_narrow_the_interval():
    frame = confusion(30, 5, 5, 20).with_row_index("question_id")
    once, copied = one(frame), one(pl.concat([frame] * 10))
    assert_has(copied, n=600, kappa_lo=once["kappa_lo"], kappa_hi=once["kappa_hi"])


def test_it_says_where_the_judge_fails():
    rng = np.random.default_rng(0)
    truth, words = rng.random(900) < 0.6, rng.integers(1, 100, 900)
    frame = pl.DataFrame(
        {"h": truth, "j": noisy(truth, 0.05, rng) == 1, "answer": ["a " * count for count in words]}
    ).with_columns(slice=rng.choice(["fresh", "stale", "other"], 900), system=rng.choice(["x", "y"], 900))
    assert "Where" not in one(frame)["note"]
    blind = frame.with_columns(j=pl.col("j") | (pl.col("slice") == "stale"))
    assert "Where slice is stale it passes 100% of what people fail" in one(blind)["note"]
    wordy = frame.with_columns(j=pl.col("j") | pl.Series(words > 70))
    assert "Where length is long it passes" in one(wordy)["note"]
    verdicts = audit(wordy, judge="j", human="h", by="length")["group", "verdict"]
    assert dict(verdicts.rows()) == {"long": "unfit", "medium": "fit", "short": "fit"}


def test_weights_count_as_rows():
    frame = confusion(15, 10, 2, 20).with_columns(w=1 + 9 * pl.col("j"))
    assert_has(one(frame, weight="w"), n=47, agreement=0.85, kappa=0.483, fpr=0.5)
    with pytest.raises(InputError, match=r"row 15.*above 0"):
        one(frame.with_columns(w="j"), weight="w")


def test_a_planned_sample_is_weighted_back():
    rng = np.random.default_rng(0)
    truth = rng.random(2000) < 0.8
    table = pl.DataFrame({"j": 1 / (1 + np.exp(-rng.normal(np.where(truth, 3, -1.5), 1.5))), "truth": truth})
    samples = [
        sample(table, judge="j", n=150, seed=seed).with_columns(h=pl.when("chosen").then("truth")) for seed in range(30)
    ]
    rows, true = pl.DataFrame(map(one, samples)), one(table, human="truth")
    unweighted = np.mean([one(part.filter("chosen").select("j", "h"))["agreement"] for part in samples[:10]])
    assert rows["agreement"].mean() == pytest.approx(true["agreement"], abs=0.008)
    assert unweighted < true["agreement"] - 0.012
    assert ((rows["kappa_lo"] <= true["kappa"]) & (true["kappa"] <= rows["kappa_hi"])).mean() >= 0.9


def test_labels_picked_by_verdict_give_no_confident_wrong_answer():
    table, row = confusion(1500, 100, 200, 200), pl.int_range(pl.len())
    balanced = one(table.with_columns(h=pl.when((pl.col("j") == 0) | (row % 10 == 0)).then("h")))
    assert_has(balanced, agreement=0.85, kappa=0.483, fpr=0.5)
    assert one(table.with_columns(h=pl.when(pl.col("j") == 0).then("h")))["verdict"] == "too few labels to say"


def test_groups_without_labels_stay_in_the_table():
    frame = confusion(5, 1, 1, 5).with_columns(g="j", h=pl.when(pl.col("j") == 1).then("h"))
    assert audit(frame, judge="j", human="h", by="g")["n"].to_list() == [0, 6]
    assert_has(one(frame.with_columns(h=None)), n=0, kappa=None, verdict="too few labels to say")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"j": ["pass", "maybe"], "h": [1, 0]}, "row 1.*'maybe'"),
        ({"j": ["a", "modle_b"], "h": ["a", "b"]}, "row 1.*'modle_b'"),
        ({"j": [1], "human": [1]}, "no column 'h'"),
        ({"j": [], "h": []}, "no rows"),
    ],
)
def test_bad_input_is_named(columns, message):
    with pytest.raises(InputError, match=message):
        one(pl.DataFrame(columns))


def test_few_labels_blur_a_kappa_yet_pick_the_better_of_two_judges():
    rng = np.random.default_rng(0)
    # The better judge's errors are mostly among the worse one's, as when both find the same answers hard.
    human, difficulty = rng.random(4800) < 0.5, rng.random(4800)
    worse, better = human ^ (difficulty < 0.23), human ^ ((difficulty > 0.005) & (difficulty < 0.14))

    def kappas(judge, rows):
        tables = np.eye(4)[2 * human + judge][rows].sum(axis=-2).reshape(-1, 2, 2)
        return kappa(tables, nominal([0, 1]))

    assert [kappas(judge, ...)[0] for judge in (worse, better)] == pytest.approx([0.54, 0.73], abs=0.02)
    few, more = rng.integers(4800, size=(2000, 25)), rng.integers(4800, size=(2000, 50))
    assert np.quantile(kappas(worse, few), [0.05, 0.95]) == pytest.approx([0.26, 0.80], abs=0.05)
    assert np.mean(kappas(better, more) > kappas(worse, more)) >= 0.93


def test_mt_bench(public_data):
    first = audit(public_data / "pairwise/mtbench.parquet", judge="gpt4", human="winner", by="turn").row(0, named=True)
    assert_has(first, n=882, agreement=0.668, kappa=0.410, agreement_no_ties=0.858, agreement_no_ties_n=549)
    assert [first["ceiling_agreement"], first["ceiling_no_ties"]] == pytest.approx([0.65, 0.83], abs=0.005)
    assert first["verdict"] != "unfit"


def test_llmbar(public_data):
    table, orders = pl.read_parquet(public_data / "pairwise/llmbar.parquet"), ["a_shown_first", "b_shown_first"]
    gpt4, falcon = (one(table.filter(judge=name), orders, "human") for name in ("GPT-4", "Falcon"))
    assert_has(gpt4, consistency=0.928, favours_first=0.048, favours_second=0.024)
    assert_has(falcon, consistency=0.415, favours_first=0.568, favours_second=0.017, verdict="unfit")
    assert_has(one(table.filter(judge="GPT-4", subset="Natural"), orders, "human"), agreement_one_order=0.955)


def test_mtrag(public_data):
    assert_has(one(public_data / "groundedness/mtrag.parquet", "ragas_faithfulness", "human"), auc=0.816)


def test_an_exact_grade_is_not_tested_against_a_pass():
    human = [1, 2, 3, 4, 5] * 20
    frame = pl.DataFrame({"human": human, "grade": [min(n + 1, 5) for n in human], "share": [n / 5.5 for n in human]})
    result = audit(frame, judge=["grade", "share"], human="human")
    assert result["kind"].to_list() == ["graded", "continuous"]
    assert "mcnemar_p" not in result.columns


def test_a_pass_mark_beyond_the_judges_scale_is_the_peoples():
    frame = pl.DataFrame({"j": [0, 0, 0, 1, 1] * 8, "h": [1, 2, 3, 4, 5] * 8})
    assert (one(frame)["agreement"], one(frame, pass_mark=4)["agreement"]) == (0.8, 1)
    with pytest.raises(InputError, match="no score or label is above 5"):
        one(frame, pass_mark=70)
