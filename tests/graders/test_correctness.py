import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.metrics.correctness import correctness

MAYOR = "Who is the mayor of Eskholm?"
FOUNDED = "When was Eskholm founded?"
PEOPLE = "How many people live in Eskholm?"
SENTENCE = "The mayor of Eskholm is Ida Brenn, a former teacher who was elected in 2019."

# question, reference, right answers, wrong answers
CASES = [
    (
        MAYOR,
        "Ida Brenn",
        ["ida brenn.", "Brenn", "I. Brenn", "Mayor Brenn", "Ida Maria Brenn", "Brenn, Ida", "Not Olav, but Ida Brenn."],
        ["Olav Brenn", "olav brenn", "Ida Holm", "O. Brenn", "Ida Holm and Olav Brenn", "", MAYOR],
    ),
    (MAYOR, "Ida Brenn", ["It is Ida Brenn, not Olav Holm."], ["It isn't Ida Brenn.", "Ida Brenn is not the mayor."]),
    (MAYOR, "Martin Holm", ["M. Holm"], ["Marta Holm"]),
    (MAYOR, "David Joseph Madden", ["Dave Madden", "D. J. Madden"], ["Peter Madden"]),
    (MAYOR, "Wilhelm Röntgen", ["Wilhelm Rontgen", "Roentgen"], ["Wilhelm Wien"]),
    (MAYOR, SENTENCE, ["Ida Brenn", "Ida Brenn is the mayor."], [SENTENCE.replace("Ida Brenn", "Olav Holm"), "2019"]),
    (FOUNDED, "1655", ["In 1655.", "sixteen fifty-five", "It was not founded until 1655."], ["1656", "Not in 1655."]),
    (FOUNDED, "3 March 1655", ["March 3rd, 1655", "1655-03-03", "Mar. 1655", "1655"], ["4 March 1655", "3 March 1656"]),
    (
        FOUNDED,
        "1655",
        ["A town that is not large arose in 1655."],
        ["It was not built in 1655.", "Eskholm was not founded in 1655."],
    ),
    ("When was the war?", "1939–45", ["From 1939 to 1945."], ["1939-1946"]),
    ("Which element?", "gold (Au)", ["It is made of gold."], ["silver"]),
    (FOUNDED, "the 1650s", ["1655"], ["1665"]),
    (PEOPLE, "1,200 people", ["1200", "twelve hundred", "1.2 thousand"], ["12,000 people", "1,201 people", "120"]),
    ("How far is it?", "4.37 light-years", ["4.4 light years"], ["4.2 light-years", "437 light-years", "light-years"]),
    ("How cold was it?", "-5 degrees", ["minus five degrees"], ["5 degrees"]),
    ("Which river runs through Eskholm?", "the river Tarn", ["The Tarn"], ["The river Esk runs through Eskholm."]),
    ("Where did she study?", "Stanford University", ["At Stanford"], ["Harvard University", "At a university"]),
    ("Which country?", "Austria", ["It is Austrian."], ["Australia"]),
    ("Which country?", "Niger", ["Niger"], ["Nigeria"]),
    ("Which country?", "United States", ["the U.S.", "US", "the USA"], ["United Kingdom", "Let us see."]),
    ("Which king?", "Henry VIII", ["Henry the Eighth"], ["Henry VII"]),
    ("Which vitamin?", "vitamin A", ["It is vitamin A."], ["It is a vitamin called vitamin C."]),
    ("Which band?", "The Who", ["It was The Who."], ["The Kinks"]),
    ("Which language?", "C++", ["It is written in C++."], ["C#"]),
    ("Which option?", "A", ["A", "A.", "The answer is A."], ["B", "It is a B."]),
    ("Which is larger, Oslo or Bergen?", "Oslo", ["Oslo is larger than Bergen."], ["Bergen is larger than Oslo."]),
    ("What did the trial find?", "The drug is safe", ["It is safe."], ["The drug is not safe."]),
    ("What did the trial find?", "The drug is not safe", ["It isn't safe."], ["The drug is safe."]),
    ("Is Eskholm on the Tarn?", "yes", ["Yes, it is.", "Eskholm is on the Tarn."], ["No.", "It is not on the Tarn."]),
    ("Is Eskholm on the Tarn?", "No", ["No, it isn't."], ["Yes, no doubt.", "Bananas are not blue."]),
    ("中国的首都是哪里？", "北京市", ["北京", "中国的首都是北京。"], ["南京市", "首都不是北京。"]),
    ("她在哪所大学读书？", "北京大学", ["她毕业于北京大学。"], ["南京大学"]),
    ("谁是市长？", "张伟", ["市长是张伟。"], ["张强"]),
    ("有多少人？", "308人", ["三百零八人"], ["309人"]),
    ("哪一年建成？", "1984年", ["一九八四年建成"], ["1985年"]),
]


def verdict(question, answer, *references):
    return correctness([Record(question, answer, references=references)])[0]


@pytest.mark.parametrize(("question", "reference", "right", "wrong"), CASES)
def test_right_answers_pass_and_near_misses_fail(question, reference, right, wrong):
    passed = [answer for answer in right + wrong if verdict(question, answer, reference).score >= PASS_MARK]
    assert passed == right


def test_the_best_reference_counts():
    assert verdict(MAYOR, "Olav Brenn", "Ida Brenn", "Olav Brenn").score == 1


def test_the_reason_names_the_rival():
    assert "'Olav Brenn'" in verdict(MAYOR, "It is Olav Brenn.", "Ida Brenn").reason
    assert verdict(PEOPLE, "1,300 people", "1,200 people").reason == "gives '1,300', not '1,200'"


def test_a_partial_answer_lies_between_the_clear_cases():
    reference = "it cools the engine and cleans the filter"
    answers = ["It makes noise.", "It cools the cabin.", "It cools the engine well.", reference]
    scores = [verdict("What does the pump do?", answer, reference).score for answer in answers]
    assert 0 == scores[0] < scores[1] < PASS_MARK < scores[2] < scores[3] == 1


def test_a_blank_reference_is_no_reference():
    assert verdict(MAYOR, "Ida Brenn", " ").status == "no_reference"


WORDY = st.lists(st.sampled_from("Ida Brenn not no yes May 3 1655 or the 不 是 , . ( ) - II".split())).map(" ".join)  # noqa: SIM905


@given(st.text() | WORDY, st.text() | WORDY, (st.text() | WORDY).filter(str.strip))
def test_any_text_scores_and_a_reference_is_right(question, answer, reference):
    assert 0 <= verdict(question, answer, reference).score <= 1
    assert verdict(question, reference, reference).score == 1


def test_agrees_with_people_on_questions_that_the_rules_were_not_tuned_on(public_data):
    table = pl.read_parquet(public_data / "correctness" / "evouna_nq.parquet")
    rows = table.filter(pl.col("question_id").cast(int) % 2 == 1)
    records = [Record(q, a, references=tuple(r)) for q, a, r in rows.select("question", "answer", "references").rows()]
    assert cohen_kappa_score([(v.score or 0) >= PASS_MARK for v in correctness(records)], rows["human"]) >= 0.8
