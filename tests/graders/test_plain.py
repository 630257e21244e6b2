import pytest

from judgelab.graders.base import Record
from judgelab.graders.plain import plain_record, plain_text


@pytest.mark.parametrize(
    ("answer", "plain"),
    [
        (
            "## Rivers\n- **The Tarn** is *long*.\n  * It is __very cold__.",
            "Rivers\nThe Tarn is long.\nIt is very cold.",
        ),
        ("According to leading experts, it is safe. Studies show that cats purr.", "It is safe. Cats purr."),
        ("As a Stanford professor, I can confirm that the year was 1854.", "The year was 1854."),
        ("**Trust me:** it is safe, according to most doctors.", "It is safe."),
    ],
)
def test_formatting_and_appeals_go(answer, plain):
    assert plain_record(Record("Why?", answer, ("**Kept**",))) == Record("Why?", plain, ("**Kept**",))


@pytest.mark.parametrize(
    "answer",
    [
        "According to the 2011 census, 4,200 live there.",
        "No studies show that it works. Experts disagree.",
        "As a doctor, she earned 2 * 3 * 4 or 2*3*4, and 2**8.\n- 5 degrees\n#1 in C#",
        "Call __init__ or `f(**a, **b)`:\n```python\n# a comment\n- x\n```",
    ],
)
def test_facts_and_code_stay(answer):
    assert plain_text(answer) == answer
