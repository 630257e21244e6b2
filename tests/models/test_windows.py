import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from judgelab.models.local import token_windows


def by_spaces(text, **options):
    return {"offset_mapping": [match.span() for match in re.finditer(r"\S+", text)]}


@given(st.integers(0, 300), st.integers(16, 64))
def test_windows_fit_overlap_and_leave_nothing_out(length, limit):
    words = [str(number) for number in range(length)]
    windows = [window.split() for window in token_windows(by_spaces, " ".join(words), limit)]
    assert all(len(window) <= limit for window in windows)
    assert {word for window in windows for word in window} == set(words)
    assert all(second[0] in first for first, second in pairwise(windows))
