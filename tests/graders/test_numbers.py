from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.text.numbers import find_numbers

SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()  # noqa: SIM905
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def values(text):
    return [number.value for number in find_numbers(text)]


def spell(number):
    for size, name in [(10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred")]:
        if number >= size:
            rest = number % size
            return f"{spell(number // size)} {name}" + (f"{' and' * (rest < 100)} {spell(rest)}" if rest else "")
    if number < 20:
        return SMALL[number]
    return TENS[number // 10 - 2] + (f"-{SMALL[number % 10]}" if number % 10 else "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$1,234.50 or 1.234,5 or 3,5", "1234.5 1234.5 3.5"),
        ("1939-1945, 10 - 20, -5 and −$3", "1939 1945 10 20 -5 -3"),
        ("1.5 million, 5k, 2bn, 1e-3, .5", "1500000 5000 2000000000 0.001 0.5"),
        ("the twenty-first, the 3rd", "21 3"),
        ("a dozen; a hundred and five; two and a half", "12 105 2.5"),
        ("two and a half million; half a million", "2500000 500000"),
        ("three point one four; minus two", "3.14 -2"),
        ("ten minus two; 10 minus 2", "10 2 10 2"),
        ("between one hundred and two hundred", "100 200"),
        ("between two thousand and three thousand", "2000 3000"),
        ("nineteen eighty-four; one two three", "1984 1 2 3"),
        ("1 1/2 cups on 3/4/2020", "1.5 3 4 2020"),
        ("三百二十万，一九八四年，3.5亿，十五，两千零五，百分之二十", "3200000 1984 350000000 15 2005 20"),
        ("四分之三，十分之一", "0.75 0.1"),
        ("someone often takes B12", ""),
        ("FİVE ſix", ""),
    ],
)
def test_numbers_as_people_write_them(text, expected):
    assert values(text) == list(map(Decimal, expected.split()))


@given(st.integers(0, 10**12 - 1))
def test_a_number_reads_the_same_in_every_form(number):
    for written in (str(number), f"{number:,}", spell(number), spell(number).upper()):
        assert values(f"It is {written}, I think.") == [number]


@given(st.text() | st.text("0123456789.,/-e 十百万点一k"))
def test_any_text_gives_numbers_in_order(text):
    edges = [edge for number in find_numbers(text) for edge in (number.start, number.end)]
    assert edges == sorted(edges)
