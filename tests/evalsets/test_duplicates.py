from itertools import combinations
from math import log

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from judgelab.evalsets.duplicates import PAIRS, SHARED_WEIGHT, duplicate_questions, near_duplicates
from judgelab.tables.schemas import QUESTIONS, conform
from judgelab.worlds.varn.corpus import build_corpus
from judgelab.worlds.varn.questions import build_questions


def kinds(pairs):
    return pairs.select("first", "second", "kind").rows()


def asked(*texts):
    return conform(pl.DataFrame({"question": texts}, {"question": pl.String}), QUESTIONS)


def test_case_and_punctuation_do_not_hide_a_copy_and_word_order_does_not_hide_a_meaning():
    texts = ["Who is the mayor of Eskholm?", "who is the MAYOR of Eskholm", "Who is Eskholm's mayor?", "Is it wet?"]
    assert kinds(near_duplicates(texts)) == [(0, 1, "string"), (0, 2, "meaning")]
    assert kinds(near_duplicates(["临川镇的镇长是谁？", "临川镇的镇长是谁?"])) == [(0, 1, "string")]


def test_another_question_about_the_same_thing_is_no_duplicate():
    assert near_duplicates(["When was Eskholm founded?", "Who founded Eskholm?", "When was Norvik founded?"]).is_empty()


def test_positions_are_in_each_list_when_there_are_others():
    texts = ["Is it wet?", "Eskholm's main export?", "main export of Eskholm", "Eskholm's main export", "Is it wet?"]
    others = ["Is it dry?", "Main export of Eskholm!"]
    pairs = duplicate_questions(asked(*texts), asked(*others))
    assert kinds(pairs) == [(1, 1, "meaning"), (2, 1, "string"), (3, 1, "meaning")]


def test_nothing_gives_an_empty_table():
    for pairs in (near_duplicates([]), near_duplicates(["?", "!"]), duplicate_questions(asked("?"), asked())):
        assert pairs.is_empty()
        assert pairs.schema == PAIRS


def test_many_copies_give_one_pair_each():
    assert len(near_duplicates(["the same"] * 5000)) == 4999


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.frozensets(st.sampled_from("klmnopq"), min_size=1), unique=True, max_size=25))
def test_filtering_finds_what_comparing_every_pair_finds(sets):
    def weight(found):
        return sum(log(1 + len(sets) / sum(term in other for other in sets)) for term in found)

    pairs = combinations(enumerate(sets), 2)
    expected = [(i, j) for (i, a), (j, b) in pairs if round(weight(a & b) / weight(a | b), 9) >= SHARED_WEIGHT]
    assert near_duplicates([" ".join(sorted(found)) for found in sets])["first", "second"].rows() == expected


def test_the_two_wordings_of_a_fact_on_varn_are_found_by_fact_alone():
    questions = build_questions(build_corpus(40, 0)[1], comparisons=False)
    pairs = duplicate_questions(questions, questions).filter(pl.col("first") != pl.col("second"))
    assert set(pairs["kind"]) == {"fact"}
    assert len(pairs) == questions["answerable"].sum() // 2
    ids = questions["question_id"]
    assert all(ids[first][:-1] == ids[second][:-1] for first, second in pairs["first", "second"].rows())


def test_a_document_and_reference_make_a_fact_unless_the_reference_is_a_yes_or_no():
    rows = {
        "question": ["Which river?", "Name the waterway", "Is it old?", "Has it a port?", "What flows there?"],
        "references": [["Tarn"], ["tarn."], ["Yes"], ["yes"], ["Tarn"]],
        "gold_doc_ids": [["a"], ["a"], ["a"], ["a"], ["b"]],
    }
    questions = conform(pl.DataFrame(rows), QUESTIONS)
    assert kinds(duplicate_questions(questions[1::2], questions[::2])) == [(0, 0, "fact")]
    assert kinds(duplicate_questions(questions[1:], questions[:1])) == [(0, 0, "fact")]
