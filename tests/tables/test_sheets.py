import csv
import zipfile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.errors import InputError
from judgelab.tables.reader import open_table, read_table
from judgelab.tables.sheets import EXCEL_CELL, WRITERS, escaped, unescaped, write_table

FORMULAS = ["=1+1", "+1", "- a list", "@SUM(A1)", "\t=1", "'=1"]
TEXTS = ['a, "b";=c', "two\nlines", "北京 🙂", "{=A1}", "<r><t>x</t></r>", "http://example.org", "1/2", " spaced "]


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_reader_gives_back_what_was_written(tmp_path, suffix):
    count = len(TEXTS)
    table = pl.DataFrame(
        {
            "question_id": [f"{n:03}" for n in range(count)],
            "answer": TEXTS,
            "score": [-0.123456789, None] * (count // 2),
            "chosen": [True, False] * (count // 2),
            "contexts": [["a", 'b\'s "c"'], []] * (count // 2),
        }
    )
    path = tmp_path / "new" / f"table{suffix}"
    write_table(table, path)
    plain = ["question_id", "answer", "score"]
    assert read_table(path).select(plain).to_dicts() == table.select(plain).to_dicts()
    assert open_table(path).lists("contexts").to_list() == table["contexts"].to_list()
    assert open_table(path).labels("chosen").to_list() == table["chosen"].to_list()


def test_no_cell_of_a_csv_starts_a_formula(tmp_path):
    write_table(pl.DataFrame({"=header": FORMULAS, "n": -1}), tmp_path / "table.csv")
    rows = list(csv.reader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["'=header", "n"], *([f"'{text}", "-1"] for text in FORMULAS)]


def test_a_workbook_holds_formulas_as_text(tmp_path):
    write_table(pl.DataFrame({"answer": FORMULAS, "n": 1}), tmp_path / "table.xlsx")
    with zipfile.ZipFile(tmp_path / "table.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
    assert read_table(tmp_path / "table.xlsx")["answer"].to_list() == FORMULAS


@given(st.lists(st.text("'=+-@\t a")))
def test_escaping_can_be_undone(texts):
    assert unescaped(escaped(pl.Series(texts, dtype=pl.String))).to_list() == texts


@pytest.mark.parametrize(("name", "message"), [("table.txt", "must end in"), ("table.xlsx", "characters in a cell")])
def test_what_cannot_be_written_whole_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(pl.DataFrame({"answer": ["x" * (EXCEL_CELL + 1)]}), tmp_path / name)
    assert not (tmp_path / name).exists()
