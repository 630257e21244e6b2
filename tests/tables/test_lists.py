import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.tables.lists import BadList, lists, parse_list

AWKWARD = st.text("ab '\"\\,[]|\n\tnu0é林😀\x7f\u2028", max_size=8)
ITEMS = st.lists(AWKWARD | st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=5)
WRITERS = {
    "json": json.dumps,
    "json_unescaped": lambda items: json.dumps(items, ensure_ascii=False, indent=1),
    "python": repr,
    "numpy": lambda items: str(np.array(items, dtype=object)),
    "numpy_repr": lambda items: repr(np.array(items, dtype=str)),
    "numpy_scalars": lambda items: repr(list(np.array(items))),
}


@pytest.mark.parametrize("writer", WRITERS)
@given(ITEMS)
def test_a_written_list_reads_back(writer, items):
    cell = WRITERS[writer](items)
    assert parse_list(cell) == items
    assert lists(pl.Series([cell])).to_list() == [items]


@given(st.text("[]{}'\"\\,: \nan1.", max_size=14))
def test_any_cell_is_read_alike_alone_and_in_a_column_or_is_refused(text):
    cell = f"[{text}]"
    with suppress(BadList):
        assert lists(pl.Series([cell])).to_list() == [parse_list(cell)]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("a|b", ["a|b"]),
        ("[1] Brenn says so [2]", ["[1] Brenn says so [2]"]),
        ("[citation needed]", ["[citation needed]"]),
        ("[007, 12]", ["007", "12"]),
        ("['a' None 'b']", ["a", None, "b"]),
        ("[{'text': 'a', 'score': 1}\n {'text': 'b'}]", ["a", "b"]),
        ('[{"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image"}]}]', ["user: Hi"]),
    ],
)
def test_other_cells(cell, items):
    assert lists(pl.Series([cell, None])).to_list() == [items, None]


@pytest.mark.parametrize("cell", ["['a', 'cut sho", "['a' ... 'z']", "['a', ..., 'z']", "[" * 10_000 + "]" * 10_000])
def test_a_broken_list_is_refused(cell):
    with pytest.raises(BadList):
        parse_list(cell)
