"""From scores to summaries, the leaderboard and the causes of failure."""

import numpy as np
import polars as pl
import pytest

from judgelab.analysis.causes import breakdown
from judgelab.auditing.study import CORRECTED
from judgelab.core.errors import InputError
from judgelab.pipeline.stages import metrics
from judgelab.pipeline.stages.metrics import MetricsSettings
from judgelab.stats.intervals import confidence_against_best, paired_difference
from judgelab.tables.schemas import DOCUMENTS, GENERATION, RECORDS, SCORES, conform
from tests.studies import estimates, run


def measured(scores, records=None, documents=(), **settings):
    """`scores` are rows of system, question_id, trial, metric, score; a null score is a failed call."""
    scores = pl.DataFrame(scores, ["system", "question_id", "trial", "metric", "score"], orient="row")
    status = pl.when(pl.col("score").is_null()).then(pl.lit("timeout")).otherwise(pl.lit("ok"))
    scores = conform(scores.with_columns(status=status), SCORES)
    table = scores.select("system", "question_id", "trial").unique(maintain_order=True)
    table = table.hstack(pl.DataFrame(records)) if records else table
    table = conform(conform(table, RECORDS), GENERATION).with_columns(pl.col("question").fill_null("Who?"))
    corpus = conform(pl.DataFrame({"text": documents}, {"text": str}), DOCUMENTS)
    return metrics.run(
        metrics.Params(metrics=MetricsSettings(**{"split": "all"} | settings)),
        corpus,
        table.lazy(),
        scores.lazy(),
        CORRECTED.to_frame(),
    )


def correctness(**systems):
    return [(name, str(q), 0, "correctness", score) for name, row in systems.items() for q, score in enumerate(row)]


def test_a_question_counts_once_however_many_trials_it_has():
    rows = [("a", "1", trial, "correctness", 1.0) for trial in range(9)] + [("a", "2", 0, "correctness", 0.0)]
    row = measured(rows)["leaderboard"].row(0, named=True)
    assert (row["estimate"], row["n"], row["rows"]) == (0.5, 2, 10)


def test_pass_at_k_comes_with_trials():
    rows = [("a", "1", trial, "correctness", float(trial < 2)) for trial in range(5)]
    outputs = measured(rows)
    assert [estimates(outputs, metric)["a"] for metric in ("pass@2", "pass^2", "pass@5")] == pytest.approx(
        [0.7, 0.1, 1]
    )


def test_the_majority_of_a_jury_decides():
    rows = [("a", "1", 0, "correctness", score) for score in (0.6, 0.55, 0.0)]
    assert estimates(measured(rows), "correctness") == {"a": 1}


def test_unscored_rows_are_counted_and_bounded_and_can_make_a_tie():
    board = measured(correctness(a=[1.0] * 40 + [None] * 60, b=[0.0] * 30 + [1.0] * 70))["leaderboard"]
    assert board.select("system", "estimate", "unscored", "floor", "ceiling", "tied").rows() == [
        ("a", 1.0, 60, 0.4, 1.0, True),
        ("b", 0.7, 0, 0.7, 0.7, True),
    ]


def test_a_clear_gap_is_ranked_and_a_small_one_is_tied():
    best = [1.0] * 80 + [0.0] * 20
    board = measured(correctness(weak=[0.0] * 40 + best[40:], near=[0.0, *best[1:]], best=best))["leaderboard"]
    assert board["system", "rank", "tied"].rows() == [("best", 1, True), ("near", 1, True), ("weak", 3, False)]
    assert board["change"].to_list() == pytest.approx([0.4, 0.39, None])


def test_systems_on_different_questions_are_compared_unpaired():
    rows = [
        (name, f"{name}{q}", 0, "correctness", float(q < n)) for name, n in (("a", 45), ("b", 10)) for q in range(50)
    ]
    assert measured(rows)["leaderboard"]["gap", "tied"].row(1) == (pytest.approx(0.7), False)


def test_equal_systems_are_seldom_told_apart():
    rng, ruled_out = np.random.default_rng(0), 0
    for _ in range(1500):
        passes = rng.random((12, 100)) < rng.random(100)
        best = passes[passes.mean(axis=1).argmax()]
        ruled_out += paired_difference(best, passes[0], confidence_against_best(12)).lo > 0
    assert ruled_out / 1500 < 0.05


def test_the_two_rates_of_abstaining_stand_apart():
    rows = [("a", str(q), 0, "abstained", score) for q, score in enumerate([1.0, 0.0, 0.0, 0.0, 1.0])]
    outputs = measured(rows, {"answerable": [True] * 4 + [False]})
    assert (estimates(outputs, "wrong_abstention"), estimates(outputs, "right_abstention")) == ({"a": 0.25}, {"a": 1})


@pytest.mark.parametrize(
    ("setting", "hint"),
    [({"primary": "corectness"}, "'correctness'"), ({"baseline": "aa"}, "'a'"), ({"slices": ["splt"]}, "'split'")],
)
def test_a_mistyped_name_gets_the_nearest(setting, hint):
    with pytest.raises(InputError, match=f"Did you mean {hint}"):
        measured(correctness(a=[1.0]), **setting)


GOLD = {"doc_id": "gold", "start": None, "end": None}
OTHER = GOLD | {"doc_id": "other"}
SOUND = {"recall": 1.0, "abstained": 0.0, "answer_relevance": 1.0, "groundedness": 1.0}


@pytest.mark.parametrize(
    ("cause", "scores", "record"),
    [
        ("not_in_corpus", {}, {"answerable": False}),
        ("not_in_corpus", {"recall": None, "context_recall": 0.0}, {"references": ["Olav Rusk"], "gold_doc_ids": []}),
        ("not_retrieved", {"recall": None, "context_recall": 0.0}, {"references": ["ida brenn"], "gold_doc_ids": []}),
        ("not_retrieved", {"recall": 0.0, "groundedness": 0.0, "abstained": 1.0}, {}),
        ("cut_off", {"groundedness": 0.0}, {"retrieved": [OTHER, OTHER, GOLD]}),
        ("wrong_abstention", {"abstained": 1.0, "answer_relevance": 0.0}, {}),
        ("off_topic", {"answer_relevance": 0.0}, {}),
        ("invented", {"groundedness": 0.0}, {}),
        ("stale_source", {}, {"context_dates": ["2026", "2009"]}),
        ("not_used", {}, {"context_dates": ["2009", "2026"]}),
    ],
)
def test_a_failure_gets_the_most_upstream_cause(cause, scores, record):
    rows = [("a", "1", 0, name, v) for name, v in ({"correctness": 0.0} | SOUND | scores).items() if v is not None]
    usual = {"answer": "Mira Quist", "contexts": ["Ida Brenn", "Mira Quist"], "answerable": True}
    usual |= {"gold_doc_ids": ["gold"], "retrieved": [GOLD, OTHER]}
    assert measured(rows, [usual | record], ["Ida Brenn is mayor."])["failures"]["cause"].to_list() == [cause]


@pytest.mark.parametrize(
    ("found", "if_found", "right"), [(0.82, 0.85, 0.751), (0.92, 0.85, 0.806), (0.82, 0.95, 0.833)]
)
def test_what_is_lost_to_retrieval_and_to_generation(found, if_found, right):
    shares = {(True, 1.0): found * if_found, (True, 0.0): found * (1 - if_found)}
    shares |= {(False, 1.0): (1 - found) * 0.3, (False, 0.0): (1 - found) * 0.7}
    rows = [case for case, share in shares.items() for _ in range(round(1000 * share))]
    unknown = ["groundedness", "abstained", "context_relevance_score", "groundedness_score", "answer_relevance_score"]
    traced = pl.DataFrame(rows, ["found", "correctness"], orient="row")
    traced = traced.with_columns(system=pl.lit("a"), **dict.fromkeys(unknown, pl.lit(None, pl.Float64)))
    row = breakdown(traced).row(0, named=True)
    assert 1 - row["lost_to_retrieval"] - row["lost_to_generation"] == pytest.approx(right)
    if right == 0.751:
        assert (row["lost_to_retrieval"], row["lost_to_generation"]) == pytest.approx((0.126, 0.123))


def test_a_context_limit_cuts_passages_off_but_leaves_recall_alone():
    outputs = run(variants={"all": {}, "limited": {"generate.context_limit": 20}})
    assert len(set(estimates(outputs, "recall").values())) == 1
    assert set(outputs["failures"].filter(cause="cut_off")["system"]) == {"limited"}


def test_one_split_can_be_counted_alone():
    outputs = run({"metrics.split": "held_out"})
    assert estimates(outputs, "correctness", "n") == {"baseline": (outputs["questions"]["split"] == "held_out").sum()}


def test_a_slope_takes_out_what_length_earns_and_no_more():
    rows = [
        (system, f"q{n}", 0, "style", score) for system, score in (("terse", 0.5), ("wordy", 0.8)) for n in range(9)
    ]
    answers = {"answer": ["One."] * 9 + ["One. Two. Three. Four. Five."] * 9}
    outputs = measured(rows, answers, length_slopes={"style": 0.05})
    assert estimates(outputs, "style_at_equal_length") == pytest.approx({"terse": 0.6, "wordy": 0.7})
    assert estimates(outputs, "style") == pytest.approx({"terse": 0.5, "wordy": 0.8})
    with pytest.raises(InputError, match="Did you mean 'style'"):
        measured(rows, answers, length_slopes={"stile": 0.05})
