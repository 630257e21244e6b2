import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.text.words import sentence_spans, sentences, terms, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Li came at 3.5 p.m. today. She left!", ["Dr. Li came at 3.5 p.m. today.", "She left!"]),
        ("It was founded in 1655. J. Brenn agrees", ["It was founded in 1655.", "J. Brenn agrees"]),
        ('He said "go." They went.', ['He said "go."', "They went."]),
        ("镇长是林晚。建于1850年", ["镇长是林晚。", "建于1850年"]),
        ("# Head\n1. one\n2. two, which\nwraps", ["# Head", "1. one", "2. two, which\nwraps"]),
        (" \n ", []),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == expected


@given(st.text("ab A.!。\n#-1"))
def test_sentences_lose_nothing_but_white_space(text):
    assert "".join("".join(text[start:end] for start, end in sentence_spans(text)).split()) == "".join(text.split())


def test_terms_are_stems_and_pairs_of_unspaced_characters():
    assert terms("The MAYORS of 1,200 towns") == ["mayor", "1,200", "town"]
    assert terms("建于１８５０年") == ["建", "于", "建于", "1850", "年"]
    assert words("नमस्ते दुनिया") == ["नमस्ते", "दुनिया"]


@pytest.mark.parametrize(
    ("text", "count"), [("Gov. Brenn met Sen. Holm.", 1), ("It reached No. 1 in May.", 1), ("No. It opened in May.", 2)]
)
def test_titles_end_no_sentence_and_a_bare_no_does(text, count):
    assert len(sentences(text)) == count
