import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import judgelab
from judgelab.core.errors import InputError
from judgelab.core.settings import read_yaml
from judgelab.graders.base import as_records, record_hash
from judgelab.induction.ratings import induce_from_ratings
from judgelab.labelling.store import LABELS_FILE, Label
from judgelab.stats.combiners import tau_b
from judgelab.tables.files import append_lines
from judgelab.tables.records import read_records
from tests import mock_model
from tests.mock_endpoint import MockEndpoint

pytestmark = pytest.mark.usefixtures("here")
LEXICAL = {"backend": "lexical"}
FACTS = ["cod", "salt", "wool", "tar"]


def rated(rows=60, seed=0):
    """People like answers that name more of the exports, and that come quickly."""
    rng = np.random.default_rng(seed)
    named, latency = rng.integers(1, 5, rows), rng.uniform(0, 3, rows)
    return pl.DataFrame(
        {
            "question": [f"What does town {row} export?" for row in range(rows)],
            "answer": [f"It exports {' and '.join(FACTS[:count])}." for count in named],
            "references": [[" ".join(FACTS)]] * rows,
            "latency": latency,
            "noise": rng.normal(size=rows),
            "stars": (named - latency + 2).round().clip(1, 5),
        }
    )


def scored(table, name, **judge):
    return judgelab.score(table, judge=LEXICAL | {"metrics": [name, "token_f1"]} | judge).filter(metric=name)


def test_the_saved_metric_follows_the_ratings_of_new_answers():
    card = induce_from_ratings(rated(), "stars", name="liked", judge=LEXICAL)
    assert card["learned"] and card["beats_single"] and card["judge"] == "lexical"
    assert card["tau_lo"] < card["tau"] < card["tau_hi"]
    assert {term["name"]: term["weight"] for term in card["weights"]}["latency"] < 0
    new = rated(seed=1).with_columns(question_id=pl.int_range(100, 160))
    scores = scored(new, "liked").sort("question_id")["score"].to_numpy()
    assert scores.min() >= 0 and scores.max() <= 1
    assert tau_b(scores, new["stars"].to_numpy()) == pytest.approx(card["tau"], abs=0.1)


def test_shuffled_ratings_say_that_nothing_was_learned():
    card = induce_from_ratings(rated().with_columns(pl.col("stars").shuffle(0)), "stars", judge=LEXICAL)
    assert not card["learned"]
    assert card["statement"].startswith("Nothing was learned")


def test_a_table_of_numbers_needs_no_judge_and_unrated_rows_are_skipped():
    table = rated().select("latency", "noise", pl.when(pl.int_range(60) >= 10).then("stars"))
    table.write_csv("numbers.csv")
    card = induce_from_ratings("numbers.csv", "Stars")
    assert (card["n"], card["judge"], card["candidates"]) == (50, None, ["latency", "noise"])
    assert "no better than the best single metric (latency)" in card["statement"]


def test_other_ratings_by_people_are_not_candidates_unless_asked_for():
    near = (pl.col("stars") + pl.int_range(60) % 2).clip(1, 5)
    doubted = ["human_judgement", "fluency", "stars_2", "thumbs"]
    table = rated().drop("question", "answer", "references")
    table = table.with_columns(near.alias(name) for name in [*doubted, "llm_rating", "true_stars", "user_id"])
    table = table.with_columns(copy=pl.col("stars"))
    card = induce_from_ratings(table, "stars", ignore="noi*")
    assert card["candidates"] == ["latency", "llm_rating"]
    assert set(card["left_out"]) == {*doubted, "copy"}
    assert set(induce_from_ratings(table, "stars", use="*")["candidates"]) == {
        "latency",
        "noise",
        "llm_rating",
        *doubted,
    }


def test_a_rating_is_not_its_own_candidate_under_another_name():
    card = induce_from_ratings(rated().rename({"stars": "faithfulness"}), "faithfulness", use="*", judge=LEXICAL)
    assert not any("faithfulness" in name for name in card["candidates"])


def test_a_candidate_with_many_gaps_is_left_out():
    table = rated().select("latency", "stars", pl.when(pl.col("noise") > 0).then("noise"))
    assert induce_from_ratings(table, "stars")["left_out"] == {"noise": "missing on too many rows"}


def test_no_file_is_overwritten():
    table = rated().select("latency", "stars")
    assert [induce_from_ratings(table, "stars")["name"] for _ in range(2)] == ["stars_composed", "stars_composed_2"]
    for name in ("stars_composed", "correctness", "next_step"):
        with pytest.raises(InputError, match="already a metric"):
            induce_from_ratings(table, "stars", name=name)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (rated(5), {}, "5 answers rated"),
        (rated().with_columns(stars=3), {}, "every stars is the same"),
        (rated().with_columns(stars=pl.lit("fine")), {}, "stars is 'fine'"),
        (rated().select("stars"), {}, "nothing to compose from"),
        (rated(), {"use": "latncy"}, "Did you mean 'latency'"),
        (rated(), {"name": "../up"}, "only letters"),
        (rated(), {"combiner": "rigde"}, "Did you mean 'ridge'"),
        (None, {}, "no labels"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(InputError, match=message):
        induce_from_ratings(table, "stars", judge=LEXICAL, **options)
    assert not Path("conf").exists()


def test_a_study_joins_its_labels_to_its_records():
    records = read_records(rated())
    labels = [
        Label(record_hash=record_hash(record), metric="quality", value=(stars - 1) / 4, annotator="ann")
        for record, stars in zip(as_records(records), records["stars"], strict=True)
    ]
    append_lines(labels[:40], LABELS_FILE)
    records.drop("stars").reverse().write_parquet("data/records.parquet")
    card = induce_from_ratings(None, "quality", judge=LEXICAL)
    assert card["n"] == 40 and card["learned"]
    with pytest.raises(InputError, match="Did you mean 'quality'"):
        induce_from_ratings(None, "qualty")


def model(call):
    """Only its first criterion is of any use: whether the answer names wool."""
    keys = list(call.schema["properties"])
    if "overall" in keys:
        single = [{"name": f"Check {n}", "criterion": "Is it polite?" if n else "Wool is named."} for n in range(12)]
        scaled = [{"name": "Depth", "criterion": "How deep?", **dict.fromkeys("12345", "A level.")}] * 5
        return json.dumps({"single": single, "scaled": scaled, "overall": "Rate it."})
    if "Wool is named." in call.system:
        return json.dumps(
            {"reason": "", "verdict": "pass" if "wool" in mock_model.blocks(call.user, "answer")[0] else "fail"}
        )
    return None


def test_a_model_writes_criteria_and_is_not_tested_on_what_it_saw():
    table = rated(24).select("question", "answer", stars=pl.col("answer").str.contains("wool"))
    with MockEndpoint(script=model) as mock:
        judge = {"backend": "llm", "model": "mock", "base_url": mock.url}
        card = induce_from_ratings(table, "stars", name="liked", judge=judge)
        assert scored(table, "liked", **judge)["score"].n_unique() == 2
    generated = {*card["candidates"], *card["left_out"]} - {"answer_relevance", "abstained"}
    assert len(generated) == 17 and {"like_the_examples", "optimised"} < generated
    assert (card["n"], card["judge"], card["weights"][0]["name"]) == (18, "mock", "check_0")
    assert any("<judged" in call.user for call in mock.calls)
    assert read_yaml(Path(card["file"]))["terms"][0]["rubric"]["criterion"] == "Wool is named."
    with pytest.raises(InputError, match="needs a language model"):
        scored(table, "liked")


def test_a_failed_rewrite_keeps_the_first_wording():
    table = rated(12).select("question", "answer", stars=pl.col("answer").str.contains("wool"))
    with MockEndpoint(script=lambda call: "Sorry." if "<judged" in call.user else model(call)) as mock:
        card = induce_from_ratings(table, "stars", judge={"backend": "llm", "model": "mock", "base_url": mock.url})
    assert "optimised" in {*card["candidates"], *card["left_out"]}


def test_hanna(public_data):
    card = induce_from_ratings(
        pl.read_parquet(public_data / "ratings/hanna.parquet").sample(80, seed=0), "human_complexity"
    )
    assert card["learned"] and len(card["candidates"]) == 72 and len(card["left_out"]) == 5


def test_a_metric_stays_a_candidate_where_it_does_not_apply_to_some_rows():
    contexts = [[] if row % 10 == 0 else [f"Town {row} exports cod and salt."] for row in range(60)]
    card = induce_from_ratings(rated().with_columns(contexts=pl.Series(contexts)), "stars", judge=LEXICAL)
    assert "groundedness" in card["candidates"]
    assert card["n"] == 54
