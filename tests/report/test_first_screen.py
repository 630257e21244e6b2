"""What the first screen says of logs whose faults are known."""

import pytest

from tests.studies import LEXICAL, judgelab, run, write_inputs, write_lines

pytestmark = pytest.mark.usefixtures("here")


def logged(system, right, missed=0, wrong=0):
    """Of the failures, some were not shown the answer, and the others gave another."""
    kinds = ["right"] * right + ["missed"] * missed + ["wrong"] * wrong
    return [
        {
            "system": system,
            "question": f"Who is the mayor of Town{number}?",
            "references": ["Ida Brenn"],
            "contexts": ["Boats sail at dawn." if kind == "missed" else f"The mayor of Town{number} is Ida Brenn."],
            "answer": f"The mayor of Town{number} is {'Ida Brenn' if kind == 'right' else 'Olaf Stein'}.",
        }
        for number, kind in enumerate(kinds)
    ]


def said(rows, *overrides):
    done = judgelab("score", write_lines("logs.jsonl", rows), "judge.backend=lexical", *overrides)
    assert done.status == 0, done.err
    return " ".join(done.out.split())


def test_it_says_why_the_other_system_is_behind():
    text = said(logged("good", 48, wrong=12) + logged("blind", 18, missed=30, wrong=12))
    assert "good has 12 failures" in text
    assert "blind loses most to “not retrieved”: 50.0% of its answers, against 0.0%." in text


def test_a_winner_with_few_failures_does_not_decide_what_to_fix():
    text = said(logged("good", 29, wrong=1) + logged("blind", 10, missed=20))
    assert "Most common failure: not retrieved. The systems have 21 failures. In 20," in text


def test_equal_systems_are_level_and_the_fix_is_never_missing():
    text = said(logged("a", 20) + logged("b", 20))
    assert "It is level with b" in text
    assert "Nothing failed" in text


def test_a_column_of_labels_is_pointed_out():
    rows = [row | {"human": 1} for row in logged("a", 5)]
    assert "labels.columns.correctness=human" in said(rows)
    assert "Against 5 labels" in said(rows, "labels.columns.correctness=human")


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"references": ["Ida Brenn; Brenn"]}, "was read as one answer"),
        ({"references": ["She has led the town for years. " * 5]}, "On references this long"),
        ({"question": "临川镇的镇长是谁？"}, "Not all of this is English"),
    ],
)
def test_records_unlike_those_the_judge_was_made_for_get_a_note(change, note):
    assert note not in said(logged("a", 5))
    assert note in said([row | change for row in logged("a", 5)])


def test_questions_made_by_rules_must_not_choose_a_method_of_retrieval():
    study = {"world.documents": write_inputs()["world.documents"], "retrieve.method": "bm25", **LEXICAL}
    for change, warns in (({"retrieve.k": 1}, False), ({"retrieve.method": "none"}, True)):
        outputs = run(study, until="report", variants={"a": {}, "b": change})
        assert ("favours BM25" in " ".join(outputs.files["answer.txt"].read_text().split())) == warns


def test_answers_of_several_models_to_one_question_are_rival_systems():
    rows = [row | {"model": row.pop("system")} for row in logged("small", 2, wrong=18) + logged("large", 20)]
    rows = [{name: value for name, value in row.items() if name != "system"} for row in rows]
    assert "large is best" in said(rows)
    assert "system scores 100.0%" in said([*rows[:2], *rows[22:]])


def test_a_reference_that_declines_makes_an_abstention_right():
    rows = [row | {"references": ["The documents do not say."], "answer": "I don't know."} for row in logged("a", 5)]
    assert "Passing the whole triad: 100.0%" in said(rows, "metrics.primary=triad")


def test_the_next_commands_find_the_report_folder():
    said(logged("good", 30) + logged("blind", 5, missed=25))
    assert judgelab("gate", "--min", "correctness=0.6").status == 1
    assert "better" in judgelab("compare").out
    assert "Wrote 55 rows" in judgelab("label", "--sheet", "sheet.csv").out
