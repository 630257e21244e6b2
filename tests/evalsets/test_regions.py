import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from judgelab.evalsets.search import REST, SMALL_SLICES, find_regions
from judgelab.tables.schemas import DOCUMENTS, QUESTIONS, conform
from judgelab.worlds.varn.corpus import build_corpus
from judgelab.worlds.varn.questions import build_questions


def regions_of(documents=None, most=10, smallest=3, **columns):
    documents = conform(pl.DataFrame(documents or {"doc_id": ["a"]}), DOCUMENTS)
    return find_regions(conform(pl.DataFrame(columns), QUESTIONS), documents, most, smallest)


def test_varns_attributes_emerge_from_the_words():
    documents, facts = build_corpus(40, 0)
    questions = build_questions(facts, comparisons=False)
    found = find_regions(questions, documents, 30, 5).with_columns(
        attribute=questions["question_id"].str.extract("/(.*)/")
    )
    reworded = found.filter(slice="paraphrase")
    assert reworded["topic"].n_unique() == reworded["topic", "attribute"].n_unique() == 6
    assert reworded.filter(attribute="mayor")["topic"][0] == "heads, council"


def test_titles_are_topics_where_they_group_more_questions_than_words_do():
    documents = {"doc_id": ["a1", "a2", "b"], "title": ["Rivers", "Rivers", "Ports"]}
    gold = [["a1"], ["a2"], ["a2"], ["b"], ["b"], ["b"], [], []]
    found = regions_of(documents, question=[f"word{number}?" for number in range(8)], gold_doc_ids=gold)
    assert found["topic"].to_list() == ["Rivers"] * 3 + ["Ports"] * 3 + [REST] * 2


def test_chinese_topics_are_named_by_two_characters():
    questions = [f"{town}{thing}" for thing in ("人口", "镇长") for town in "甲乙丙丁"] + ["你好", "再见"]
    assert regions_of(question=questions)["topic"].to_list() == ["人口"] * 4 + ["镇长"] * 4 + [REST] * 2


def test_the_smallest_slices_share_a_region_when_there_are_too_many():
    found = regions_of(most=2, question=list("vwxyz"), slice=["a", "b", "b", "b", "c"])
    assert found["slice"].to_list() == [SMALL_SLICES, "b", "b", "b", SMALL_SLICES]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.text("xy ", max_size=8), st.sampled_from(["a", "b", None])), min_size=1), st.integers(1, 5)
)
def test_every_question_is_in_one_of_no_more_regions_than_allowed(rows, most):
    questions, slices = zip(*rows, strict=True)
    found = regions_of(most=most, smallest=1, question=questions, slice=slices)
    assert len(found.drop_nulls()) == len(rows)
    assert found.n_unique() <= most
