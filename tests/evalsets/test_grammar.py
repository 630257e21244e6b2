import pytest

from judgelab.evalsets.grammar import cloze_gaps, language_of, reworded


def asked(sentence):
    return dict(cloze_gaps(sentence, language_of(sentence)))


@pytest.mark.parametrize(
    ("sentence", "question", "answer"),
    [
        ("The old harbour wall (now a ruin) was built in 1702.", "in what year was the old harbour wall built", "1702"),
        ("Sales fell, but the night ferry carries 340 cars.", "the night ferry carries how many cars", "340"),
        ("The river Tarn flows through the centre.", "which river flows through the centre", "Tarn"),
        ("The current mayor is Ida Brenn, who won.", "who or what is the current mayor", "Ida Brenn"),
        ("- The **monthly** fee is $12.50.", "how much is the monthly fee", "$12.50"),
        ("Norvik exports salted cod.", "Norvik exports what", "salted cod"),
        ("临川镇建于1850年。", "临川镇建于哪一年", "1850年"),
        (
            "Le pont est ouvert depuis 1923 pour les voitures.",
            "Le pont est ouvert depuis ___ pour les voitures",
            "1923",
        ),
    ],
)
def test_a_statement_becomes_a_question(sentence, question, answer):
    assert asked(sentence)[question] == answer


@pytest.mark.parametrize("sentence", ["He was born in 1856.", "They sold 40 boats.", "他出生于1856年。", "Thanks!"])
def test_nothing_is_asked_about_someone_unnamed(sentence):
    assert not asked(sentence)


def test_synonyms_leave_names_and_articles_whole():
    assert reworded("the main firm in Main Street built an area") == "the chief firm in Main Street constructed an area"
