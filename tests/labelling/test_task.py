from collections import Counter

import pytest

from judgelab.core.errors import InputError
from judgelab.labelling.criteria import criterion_of
from judgelab.labelling.sources import find_table, open_task
from judgelab.labelling.task import NO_ANSWER


def queued(path, metric="correctness", **options):
    task = open_task(criterion_of(metric, **options), *find_table(path, "records"))
    return [task.shown(task.items[key]) for key in task.queue()]


def many(answers, questions=400):
    return [
        {"system": f"s{system}", "question": f"Q{number}?", "answer": answer}
        for system, answer in enumerate(answers)
        for number in range(questions)
    ]


def test_the_queue_mixes_systems_whatever_the_files_order(write_records):
    rows = many("ab")
    queue = queued(write_records(rows))
    assert 35 <= Counter(item["answer"] for item in queue[:100])["a"] <= 65
    assert queued(write_records(rows[::-1])) == queue


def test_identical_records_come_once_and_missing_answers_never(write_records):
    assert sorted(item["answer"] for item in queued(write_records(many(["a", "a", "b", None], 1)))) == ["a", "b"]


def test_a_chosen_column_narrows_the_queue(write_records, rows):
    path = write_records([{**row, "chosen": "yes" if row["question_id"] == "002" else ""} for row in rows])
    assert [item["question"] for item in queued(path)] == ["Who built mill 2?"] * 2


def test_a_common_answer_is_on_either_side_equally_often(write_records):
    pairs = queued(write_records(many("aaaaab")), pairs=True)
    assert len(pairs) == 400
    assert 170 <= Counter(pair["answer_a"] for pair in pairs)["a"] <= 230


def test_every_two_systems_meet_with_few_pairs_a_question(write_records):
    pairs = queued(write_records(many("abcde", 50)), pairs=True)
    assert len(pairs) == 250
    assert len({frozenset((pair["answer_a"], pair["answer_b"])) for pair in pairs}) == 10


def test_one_system_gives_no_pairs(write_records):
    with pytest.raises(InputError, match="two systems"):
        queued(write_records(many("a", 2) * 2), pairs=True)


@pytest.mark.parametrize(
    ("metric", "fields"),
    [
        ("correctness", {"references", "answer"}),
        ("groundedness", {"contexts", "answer"}),
        ("context_relevance", {"contexts"}),
        ("next_step", {"answer"}),
    ],
)
def test_people_see_what_the_criterion_needs(records, metric, fields):
    assert set(queued(records, metric)[0]) == {"history", "question", *fields}


def test_without_a_reference_the_contexts_are_shown(write_records):
    [item] = queued(write_records([{"question": "Q?", "answer": "A", "contexts": ["C"], "answerable": False}]))
    assert (item["contexts"], item["note"]) == (["C"], NO_ANSWER)


def test_a_rubric_brings_its_own_words_and_scale():
    criterion = criterion_of("completeness")
    assert criterion.text.startswith("How much of what the contexts offer")
    assert [choice.value for choice in criterion.choices] == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert "1: None of it." in criterion.legend


@pytest.mark.parametrize(
    ("metric", "scale", "message"),
    [
        ("corectness", None, "Did you mean 'correctness'"),
        ("ndcg", None, "calculated, not judged"),
        ("correctness", "5-1", "lowest and highest"),
        ("correctness", "five", "lowest and highest"),
    ],
)
def test_a_task_that_would_waste_work_is_refused(metric, scale, message):
    with pytest.raises(InputError, match=message):
        criterion_of(metric, scale)
