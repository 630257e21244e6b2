import polars as pl

from judgelab.auditing.disagreements import disagreements


def test_each_disagreement_comes_once_under_its_cause():
    rows = [
        ("Oslo it is.", 0.9, 1, 1, None),
        ("Bergen, yes", 0.9, 1, 0, "people disagree"),
        ("Not in Oslo", 0.9, 0, 0, "false pass: holds a reference"),
        ("Oslo? Never", 1.0, 0, None, "false pass: holds a reference"),
        ("Bergen then", 0.52, 0, 0, "false pass: near the pass mark"),
        ("Its capital", 0.0, 1, 1, "false fail: worded unlike the references"),
        ("I don't know", 0.1, 1, 1, "false fail: the answer abstains"),
        ("Unlabelled.", 0.1, None, None, None),
        ("Not scored.", None, 1, 1, None),
    ]
    frame = pl.DataFrame(rows, ["answer", "score", "ann", "bo", "cause"], orient="row").with_columns(
        references=["Oslo"]
    )
    found = disagreements(frame, judge="score", human=["ann", "bo"])
    assert sorted(found["cause"]) == sorted(frame["cause"].drop_nulls())
    assert found["cause"].equals(found["source_cause"])
    assert found["answer", "cases"].rows()[:2] == [("Oslo? Never", 2), ("Not in Oslo", 2)]


def test_pairwise_causes():
    rows = [
        ("a", "b", "a", "the verdict changes with the order"),
        ("tie", "tie", "a", "only the judge sees a tie"),
        ("b", "b", "tie", "only people see a tie"),
        ("a", "a", "b", "opposite winners: the judge picks the longer"),
        ("b", "b", "a", "opposite winners"),
    ]
    frame = pl.DataFrame(rows, ["j", "again", "h", "expected"], orient="row")
    frame = frame.with_columns(answer_a=pl.lit("A long one"), answer_b=pl.lit("Short"))
    found = disagreements(frame, judge="j", swapped="again", human="h")
    assert len(found) == 5
    assert found["cause"].equals(found["expected"])


def test_grades_and_several_judges():
    frame = pl.DataFrame({"one": [5, 2, 3], "two": [1, 3, 3], "h": [1, 3, 3]})
    found = disagreements(frame, judge=["one", "two"], human="h")
    assert found["grader", "cause"].rows() == [("one", "too high"), ("one", "too low: by one grade")]
    assert disagreements(frame, judge="two", human="h").is_empty()
