import polars as pl
import pytest

from judgelab.graders.base import as_records, record_hash
from judgelab.tables.schemas import GENERATION, LABELS, RECORDS, conform
from judgelab.worlds.settings import Knobs
from judgelab.worlds.world import Varn


def simulate_labels(records, metric, chosen=None, seed=0, **knobs):
    return Varn(Knobs(labels={"simulator": {"annotators": 1, **knobs}}), seed).labels(records, metric, chosen)


@pytest.fixture(scope="module")
def records():
    rows = [
        {
            "system": s,
            "question_id": f"q{n}",
            "trial": 0,
            "question": f"q{n}",
            "answer": s,
            "truth": {"correctness": n % 2},
        }
        for s in "ab"
        for n in range(1000)
    ]
    table = conform(pl.DataFrame(rows, {**RECORDS, **GENERATION}), RECORDS)
    return table.with_columns(record_hash=pl.Series(map(record_hash, as_records(table))))


def test_each_system_is_labelled_on_the_same_random_questions(records):
    labels = simulate_labels(records, "correctness", count=30, annotators=2)
    assert labels.schema == LABELS
    rows = labels.join(records, on="record_hash")
    assert rows.group_by("annotator", "system").len().sort("annotator", "system").rows() == [
        (f"simulated-{number}", system, 30) for number in (1, 2) for system in "ab"
    ]
    assert rows["question_id"].n_unique() == 30
    assert set(labels["record_hash"]) != set(simulate_labels(records, "correctness", count=30, seed=1)["record_hash"])


def test_more_labels_keep_the_earlier_ones(records):
    few, many = (simulate_labels(records, "correctness", count=count, flip=0.5) for count in (20, 50))
    assert set(few.rows()) < set(many.rows())


def test_annotators_flip_the_truth_independently_at_the_set_rate(records):
    rows = simulate_labels(records, "correctness", count=1000, annotators=2, flip=0.1).join(records, on="record_hash")
    flips = rows.group_by("record_hash").agg(n=(pl.col("value") != pl.col("truth").struct["correctness"]).sum())["n"]
    assert flips.mean() / 2 == pytest.approx(0.1, abs=0.015)
    assert (flips == 2).mean() == pytest.approx(0.01, abs=0.007)


def test_exactly_the_chosen_hashes_are_labelled(records):
    chosen = records["record_hash"][:3].to_list()
    labels = simulate_labels(records, "correctness", chosen, flip=0)
    assert dict(labels["record_hash", "value"].rows()) == dict(zip(chosen, [0, 1, 0], strict=True))


def test_no_truth_gives_no_labels(records):
    assert simulate_labels(records, "groundedness").equals(LABELS.to_frame())


def test_a_metric_with_no_truth_is_labelled_for_correctness(records):
    assert set(simulate_labels(records, "tone")["metric"]) == {"correctness"}
