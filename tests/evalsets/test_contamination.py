from datetime import date

import polars as pl
import pytest

from judgelab.analysis.contamination import CONTAMINATION, ContaminationSettings, contamination, question_sets
from judgelab.analysis.outcomes import outcomes_of
from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.core.settings import read_yaml, validated
from judgelab.evalsets.canaries import find_canaries, make_canaries
from judgelab.tables.schemas import RECORDS, conform
from tests.studies import ROOT, run


def records_of(**columns):
    rows = len(next(iter(columns.values())))
    names = [f"q{number}" for number in range(rows)]
    return conform(pl.DataFrame({"system": "a", "question_id": names, "question": names, **columns}), RECORDS)


def check(records, **settings):
    outcomes = records.select("system", "question_id", metric=pl.lit("m"), value=1.0)
    return contamination(outcomes, records, "m", ContaminationSettings(**settings))


def sets(records, **settings):
    return question_sets(records, ContaminationSettings(**settings)).sort("question_id")["set"].to_list()


def test_the_experiment_finds_the_leak_and_accuses_no_one_else():
    values = read_yaml(ROOT / "conf/experiment/contamination.yaml")
    settings = ContaminationSettings(**values.pop("metrics")["contamination"])
    outputs = run({**values, "judge.metrics": ["correctness"]}, until="judge")
    table = contamination(
        outcomes_of(outputs["scores"], outputs["records"]), outputs["records"], "correctness", settings
    )
    rows = {row["system"]: row for row in table.to_dicts()}
    leaked = rows["leaked_closed_book"]
    assert (leaked["verdict"], leaked["reference"]) == ("leak", "clean_closed_book")
    assert "leak" not in (rows["stronger"]["verdict"], rows["stronger_closed_book"]["verdict"])
    assert rows["clean"]["gap_lo"] > 0, "the public set is easier"
    assert 0 < rows["leaked"]["excess"] < leaked["excess"] / 2, "retrieval hides most of the leak"
    assert leaked["same_string"] == 0 < leaked["same_fact"]
    assert leaked["repeats"] > leaked["private"] + 0.4, "reworded questions leak too"
    assert leaked["private"] == rows["clean_closed_book"]["private"]


def test_a_system_that_is_weak_on_a_mostly_private_topic_is_not_accused():
    topics = ["river"] * 160 + ["mayor"] * 40 + ["river"] * 40 + ["mayor"] * 160
    asked = records_of(
        question=[f"{topic} of q{n}" for n, topic in enumerate(topics)], public=[True] * 200 + [False] * 200
    )
    records = pl.concat([asked, asked.with_columns(system=pl.lit("b"))])
    passes = (pl.col("system") == "a") | pl.col("question").str.contains("river")
    outcomes = records.select("system", "question_id", metric=pl.lit("m"), value=passes.cast(float))
    table = contamination(outcomes, records, "m", ContaminationSettings(public="public", reference="a"))
    assert table["verdict", "excess"].row(1) == ("unclear", pytest.approx(0.6))


def test_without_settings_there_is_no_row():
    table = check(records_of(public=[True, False]))
    assert table.is_empty()
    assert table.schema == CONTAMINATION


@pytest.mark.parametrize("marks", [[True, False], [1, 0], ["Yes ", "no"], ["Public", "private"], ["yes", None]])
def test_public_questions_are_marked_as_people_mark_them(marks):
    assert sets(records_of(seen=marks), public="seen") == ["public", "private"]


@pytest.mark.parametrize(
    "days", [["2025-06-30T23:00", "2025/7/1", None], [date(2025, 6, 30), date(2025, 7, 1), None]], ids=["text", "date"]
)
def test_questions_up_to_the_cutoff_are_public_and_undated_ones_are_left_out(days):
    assert sets(records_of(day=days), dated="day", cutoff="2025-06-30") == ["public", "private"]
    assert digest(ContaminationSettings(dated="day", cutoff=date(2025, 6, 30)).model_dump())


def test_a_private_copy_of_a_public_question_is_not_private():
    records = records_of(question=["Who is its mayor?", "who is its mayor", "Is it wet?"], public=[True, False, False])
    assert sets(records, public="public") == ["public", "repeats", "private"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"public": "publik"}, "no column of the questions.*public"),
        ({"public": "day"}, "Question 'q0': day is 'soon'"),
        ({"dated": "day", "cutoff": "2025-01-01"}, "Question 'q0': day is 'soon'. Write a date"),
        ({"public": "public", "reference": "b"}, "names 'b', which is no variant"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        check(records_of(public=[True, False], day=["soon", "2025-01-01"]), **settings)


@pytest.mark.parametrize("values", [{"dated": "day"}, {"reference": "a"}, {"canaries": ["the"]}])
def test_settings_that_cannot_work_are_refused(values):
    with pytest.raises(InputError):
        validated(ContaminationSettings, values, "params.yaml")


def test_no_verdict_is_given_without_a_reference_or_without_private_questions():
    assert "Name a clean" in check(records_of(public=[True, False]), public="public")["finding"].item()
    both = pl.concat(records_of(system=[name] * 2, public=[True, True]) for name in "ab")
    assert check(both, public="public", reference="a")["verdict"].to_list() == ["reference", "not compared"]


def test_a_canary_counts_only_when_the_model_was_not_shown_it():
    made = make_canaries(2)
    canary, line, question = made["canary", "line", "question"].row(0)
    assert canary in line
    assert canary not in question
    assert made["canary"].n_unique() == 2
    records = records_of(
        system=["recites", "reads", "guesses", "fails"],
        question=[question] * 4,
        answer=[f"It is {canary.upper()}.", line, "0123456789abcdef", None],
        contexts=[None, [line], [], []],
    )
    assert find_canaries(records, made["canary"].to_list()).rows() == [("recites", "q0", canary)]
    assert check(records, canaries=canary)["verdict"].to_list() == ["leak", *["not compared"] * 3]
