import csv
import zipfile

import fastexcel
import polars as pl
import pytest
import xlsxwriter
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from judgelab.core.errors import InputError
from judgelab.tables.reader import open_table
from judgelab.tables.sheets import EXCEL_CELL, WRITERS, escaped, unescaped, write_table
from tests.studies import judgelab, read_table, write_lines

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


PIECES = [
    "\t",
    "\n",
    "\r\n",
    '"',
    "'",
    ",",
    ";",
    "|",
    "=1+1",
    "@a",
    "-",
    " ",
    "\\",
    "word",
    "é北",
    "Total",
    "_x0041_",
    "a\tb\n" * 300,
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).filter(str.strip)


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.lists(
        st.tuples(texts.map(str.strip), texts, texts, texts), min_size=1, max_size=5, unique_by=lambda row: row[:2]
    )
)
def test_every_sheet_and_export_reads_back_whole(tmp_path_factory, suffix, rows):
    folder = tmp_path_factory.mktemp("sheets")
    records = [{"question": question, "answer": answer, "contexts": [context]} for question, answer, context, _ in rows]
    source, sheet, export = write_lines(folder / "logs.jsonl", records), folder / f"s{suffix}", folder / f"e{suffix}"
    label = ["label", source, "--metric", "groundedness", "--labels", folder / "labels.jsonl"]
    assert judgelab(*label, "--sheet", sheet).status == 0
    blank = open_table(sheet).frame
    assert sorted(blank["question", "answer", "contexts"].rows()) == sorted(row[:3] for row in rows)
    reasons = {row[:2]: row[3] for row in rows}
    write_table(
        blank.with_columns(
            label=pl.lit("pass"), reason=pl.Series([reasons[key] for key in blank["question", "answer"].rows()])
        ),
        sheet,
    )
    assert judgelab(*label, "--import", sheet, "--export", export).status == 0
    table = open_table(export)
    assert table.frame["question", "answer", "human_reason"].rows() == [(*row[:2], row[3].strip()) for row in rows]
    assert table.lists("contexts").to_list() == [[row[2]] for row in rows]


def test_a_sheet_that_a_spreadsheet_saved_with_few_quotes_keeps_its_separator(tmp_path):
    table = pl.DataFrame({"question": ["a", "b"], "answer": ["cell\tcell\n" * 600 + "end"] * 2})
    table.write_csv(tmp_path / "saved.csv")
    assert read_table(tmp_path / "saved.csv").equals(table)


@pytest.mark.parametrize(("name", "message"), [("stray_far_cell", "XFD1048576"), ("repeated_huge_string", "500 MB")])
def test_a_workbook_is_sized_before_it_is_loaded(cases, monkeypatch, name, message):
    monkeypatch.setattr(fastexcel, "read_excel", pytest.fail)
    with pytest.raises(InputError, match=message):
        read_table(cases / f"{name}.xlsx")


def test_a_far_cell_matters_only_if_it_holds_something(tmp_path):
    for value in (None, "x"):
        with xlsxwriter.Workbook(tmp_path / f"{value}.xlsx") as book:
            sheet = book.add_worksheet("Labels")
            sheet.write_column("A1", ["judge", 1, 0])
            sheet.write("Z1048576", value, book.add_format({"bold": True}))
            sheet.write_column("B1", ["human", 1, 1])
            book.add_worksheet("Notes").write("XFD1048576", "far, but never read")
    assert read_table(tmp_path / "None.xlsx")["judge"].to_list() == [1, 0]
    with pytest.raises(InputError, match=r"sheet 'Labels'.*Z1048576"):
        read_table(tmp_path / "x.xlsx")
