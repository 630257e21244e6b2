import polars as pl
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sklearn.metrics import cohen_kappa_score

from judgelab.graders.metrics.reference import bleu, contains, context_recall, exact_match, rouge_l, token_f1

WORDS = [
    "the",
    "The",
    "cat",
    "sat",
    "on",
    "mat.",
    "3.5",
    "1,200",
    "well-known",
    "isn't",
    "(yes)",
    "1939-45",
    "a,",
    "$5",
]
PROSE = st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join)


def test_exact_match_ignores_case_punctuation_and_articles():
    assert exact_match("the U.S. Senate!", ["House", "US senate"]) == 1
    assert exact_match("the Senate floor", ["Senate"]) == 0


@pytest.mark.parametrize(("answer", "reference"), [("35", "3.5"), ("", "A"), ("the", "A"), ("?", "!"), ("5", "-5")])
def test_normalising_does_not_make_unlike_answers_equal(answer, reference):
    assert exact_match(answer, [reference]) == token_f1(answer, [reference]) == 0


@pytest.mark.parametrize(
    ("answer", "reference", "expected"),
    [
        ("It is Ida Brenn's.", "ida brenn", 1),
        ("It is in the U.S. now", "US", 1),
        ("It is Ida Brenn1.", "Ida Brenn", 1),
        ("中国的首都是北京。", "北京", 1),
        ("It is in Brennholm", "Brenn", 0),
        ("It costs 1655", "65", 0),
        ("It is 2.5", "5", 0),
        ("anything", "", 0),
    ],
)
def test_contains_whole_words(answer, reference, expected):
    assert contains(answer, [reference]) == expected


def test_token_f1_by_hand():
    assert token_f1("the cat sat, sat down", ["a dog", "The cat sat"]) == pytest.approx(2 * 2 / (4 + 2))
    assert token_f1("北京大学", ["北京"]) == pytest.approx(2 * 2 / (4 + 2))


@given(PROSE, PROSE)
def test_rouge_l_equals_rouge_score(answer, reference):
    expected = RougeScorer(["rougeL"]).score(reference, answer)["rougeL"].fmeasure
    assert rouge_l(answer, [reference]) == pytest.approx(expected)


@given(PROSE, PROSE)
def test_bleu_equals_sacrebleu(answer, reference):
    assert bleu(answer, [reference]) == pytest.approx(sacrebleu.sentence_bleu(answer, [reference]).score / 100)


def test_chinese_is_scored_by_character():
    answer, reference = "中国的首都是北京。", "北京是中国的首都。"
    expected = sacrebleu.sentence_bleu(answer, [reference], tokenize="zh").score / 100
    assert bleu(answer, [reference]) == pytest.approx(expected)
    assert rouge_l(answer, [reference]) == pytest.approx(5 / 8)


def test_context_recall_is_the_best_share_of_a_reference():
    contexts = ["Ida was elected.", "The Who played."]
    assert context_recall(contexts, ["Olav", "the election of Ida Brenn"]) == pytest.approx(2 / 3)
    assert context_recall(contexts, ["The Who"]) == 1
    assert context_recall([], ["Ida"]) == 0


@pytest.mark.parametrize("metric", [exact_match, contains, token_f1, rouge_l, bleu])
@given(st.text(), st.text())
def test_any_text_scores_from_0_to_1(metric, answer, reference):
    assert 0 <= metric(answer, [reference]) <= 1
    assert metric(answer, []) == 0


def test_contains_agrees_with_people_as_published(public_data):
    table = pl.read_parquet(public_data / "correctness" / "evouna_nq.parquet")
    found = [contains(*row) for row in table.select("answer", "references").rows()]
    assert cohen_kappa_score(found, table["human"]) == pytest.approx(0.649, abs=0.015)
