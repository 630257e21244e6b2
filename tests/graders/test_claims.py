import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.graders.base import Record
from judgelab.graders.claims import split_claims


def texts(answer, question="Tell me more.", history=()):
    return [claim.text for claim in split_claims(Record(question, answer, history=history))]


def test_pleasantries_are_dropped_and_offsets_point_into_the_answer():
    answer = "Great question! Eskholm was founded in 1655. I hope that helps."
    (claim,) = split_claims(Record("When was Eskholm founded?", answer))
    assert claim.text == answer[claim.start : claim.end] == "Eskholm was founded in 1655."


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "You're welcome! Is there anything else I can help with?",
        "Which town do you mean?",
        "好问题！希望对你有帮助。",
    ],
)
def test_no_claims(answer):
    assert texts(answer) == []


@pytest.mark.parametrize(
    "answer",
    [
        "**Eskholm** exports salted cod to the mainland [1][2].",
        "Based on the provided passages, Eskholm exports salted cod to the mainland (Passage 2).",
        "Sure! Here is what I found:\n\n- Eskholm exports [salted cod](https://example.org/cod) to the mainland.",
        "## Exports\nEskholm exports salted cod to the mainland. The documents do not say how much.",
        "Yes. Passage 1 states that Eskholm exports salted cod to the mainland. Let me know if you need more.",
    ],
)
def test_markup_citations_and_talk_of_the_sources_do_not_matter(answer):
    assert texts(answer) == ["Eskholm exports salted cod to the mainland."]


@pytest.mark.parametrize(
    "answer",
    [
        "Thanks to its harbour, Eskholm became the largest town.",
        "I do not know the year, but Olav Rusk founded the town.",
        "Did you know that Eskholm has the oldest lighthouse?",
        "Eskholm, a fishing port founded by Olav Rusk in 1655, has these sights:",
    ],
)
def test_a_fact_beside_filler_is_kept(answer):
    assert texts(f"{answer}\n- A harbour")[0] == answer


@pytest.mark.parametrize("answer", ["Olav Rusk", "1655.", "12.", "Yes.", "林晚"])
def test_a_short_answer_is_joined_to_its_question(answer):
    assert texts(answer, "What about Eskholm?") == [f"What about Eskholm? {answer}"]


def test_pronouns_are_resolved():
    assert texts("It was founded in 1655. Its mayor is Ida Brenn.", "When was Eskholm founded?") == [
        "Eskholm was founded in 1655.",
        "Eskholm's mayor is Ida Brenn.",
    ]
    assert texts("Ida Brenn is the mayor. She was elected in 2020.")[1] == "Ida Brenn was elected in 2020."


@pytest.mark.parametrize("second", ["It is wise to book early.", "They sell cod there.", "He built the harbour."])
def test_a_doubtful_pronoun_stays(second):
    assert texts(f"Eskholm is a port. {second}")[1] == second


def test_history_names_what_a_follow_up_is_about():
    history = ("Where is Eskholm?", "Eskholm lies on the Tarn.")
    assert texts("It was founded in 1655.", "When was it founded?", history) == ["Eskholm was founded in 1655."]
    assert texts("1655", "When was it founded?", history) == ["When was Eskholm founded? 1655"]


@given(st.text(), st.lists(st.sampled_from([*"aA.?:*#\n 1[]()镇。", "It ", "Yes", "Esk is "])).map("".join))
def test_claims_are_in_order_and_inside_the_answer(question, answer):
    end = 0
    for claim in split_claims(Record(question, answer)):
        assert end <= claim.start < claim.end <= len(answer)
        end = claim.end
