import json

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from judgelab.core.errors import InputError
from judgelab.tables.reader import open_table
from tests.studies import read_table

CLEAN = pl.DataFrame({"question_id": ["007", "8"], "note": ["a, b", "two\nlines"], "score": [0.5, 1.25], "n": [1, 2]})
BODY = '007,"a, b",0.5,1\n8,"two\nlines",1.25,2\n'
HEADER = "question_id,note,score,n\n"


def saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        HEADER + BODY,
        "\ufeff" + (HEADER + BODY).replace("\n", "\r\n"),
        (HEADER + BODY).replace("\n", "\r"),
        " Question ID ,NOTE,Score,N\n" + BODY,
        "Review,,,\nExported,2024-03-01\n\n" + HEADER + "\n" + BODY + ",,,\n  \n",
        HEADER + BODY + "Total,,1.75,3\n",
        'sep=;\nquestion_id;note;score;n\n007;a, b;0,5;1\n8;"two\nlines";1,250;2\n',
        'question_id\tnote\tscore\tn\n007\ta, b\t50%\t1\n8\t"two\nlines"\t1.25\t2\n',
        ',question_id,note,score,n,\n0,007, "a, b",0.5,1,\n1,8,"two\nlines",1.25,2,\n',
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_table(tmp_path, text):
    assert_frame_equal(read_table(saved(tmp_path, "t.csv", text)), CLEAN)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", CLEAN.write_parquet),
        ("t.jsonl", CLEAN.write_ndjson),
        ("t.json", CLEAN.write_json),
        ("t.xlsx", CLEAN.write_excel),
        ("t.TSV", lambda path: CLEAN.write_csv(path, separator="\t")),
        ("wrapped.json", lambda path: path.write_text(json.dumps({"version": 1, "data": CLEAN.to_dicts()}))),
        ("columns.json", lambda path: path.write_text(json.dumps(CLEAN.to_dict(as_series=False)))),
        ("pandas.json", lambda path: CLEAN.to_pandas().to_json(path)),
        ("pandas.parquet", lambda path: CLEAN.to_pandas().set_axis([5, 3]).to_parquet(path, index=True)),
    ],
)
def test_every_container_gives_the_same_table(tmp_path, name, write):
    write(tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), CLEAN)


def test_a_title_above_a_mostly_blank_last_column(tmp_path):
    table = read_table(saved(tmp_path, "t.csv", "Labels\njudge,human\n1,0\n" + "1,\n" * 9))
    assert table.columns == ["judge", "human"]
    assert table["human"].to_list() == [0] + [None] * 9


def test_an_error_names_the_row_of_the_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Cover").write("A1", "Support bot")
        sheet = book.add_worksheet("Labels")
        for cell, row in {"B2": ["Labels"], "B4": ["ID", "Human"], "B5": [1, True], "B7": [2, "maybe"]}.items():
            sheet.write_row(cell, row)
    with pytest.raises(InputError, match=r"t\.xlsx, row 7: human is 'maybe'"):
        open_table(tmp_path / "t.xlsx").labels("Human")


def test_an_error_names_the_line_of_json(tmp_path):
    with pytest.raises(InputError, match="line 3: human is '2'"):
        open_table(saved(tmp_path, "t.jsonl", '{"human": true}\n\n{"human": 2}\n')).labels("human")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "a,b\ncafé,1\n".encode("cp1252"), "not UTF-8.*CSV UTF-8"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "not UTF-8"),
        ("t.jsonl", '{"a": 1}'.encode("utf-16"), "not UTF-8"),
        ("t.csv", "a,b\n1,2\n1,2,3\n1,2\n", "row 3: it has 3 cells"),
        ("t.csv", "question\nWho?\nWell, who?\nWhy?\n", "row 3: it has 2 cells"),
        ("t.csv", 'a,b\n1,"open\n2,3\n', "row 2: a quoted cell is not closed"),
        ("t.csv", "a,A\n1,2\n", "two columns named 'a'"),
        ("t.csv", "\n\n", "is empty"),
        ("t.jsonl", '{"a": 1}\n{"a": }\n', "line 2: not valid JSON"),
        ("t.json", '[{"a": 1}, 5]', "item 2: expected an object"),
        ("t.parquet", "a,b\n", "cannot be read as Parquet"),
        ("t.xlsx", "a,b\n", "not an Excel workbook"),
        ("t.docx", "", "is not a table"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_table(saved(tmp_path, name, text))


def test_json_of_mixed_shapes_can_be_stored(tmp_path):
    rows = [
        {"id": 7, "meta": {"topic": "cod"}, "mixed": 1, "cut": "ok", "huge": 10**30, "none": {}},
        {"id": 8.0, "meta": None, "mixed": ["a"], "cut": "half \ud83d", "huge": 1, "none": {}},
    ]
    table = read_table(saved(tmp_path, "t.json", json.dumps(rows)))
    table.write_parquet(tmp_path / "t.parquet")
    assert table.to_dict(as_series=False) == {
        "id": ["7", "8"],
        "meta.topic": ["cod", None],
        "mixed": ["1", '["a"]'],
        "cut": ["ok", "half \ufffd"],
        "huge": [str(10**30), "1"],
    }


def test_typed_labels(cases):
    table = open_table(cases / "labels_typed.csv")
    judge, human = table.labels("Judge"), table.labels("Human")
    assert (human.count(), human.null_count()) == (200, 30)
    assert (judge == human).mean() == 0.85


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0,5", "1,250"], [0.5, 1.25]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["−1e-2", "１２", "1 200"], [-0.01, 12, 1200]),
        (["NaN", "#DIV/0!", " ", "n/a", "3"], [None, None, None, None, 3]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert open_table(pl.DataFrame({"x": cells})).numbers("x").to_list() == values


def test_an_ambiguous_number_is_not_guessed(tmp_path):
    path = saved(tmp_path, "t.csv", 'x,code\n"1,234",012\n')
    assert read_table(path).row(0) == ("1,234", "012")
    with pytest.raises(InputError, match="row 2: x is '1,234'"):
        open_table(path).numbers("x")


def test_label_studio_gives_one_row_a_human_annotation(tmp_path):
    def annotation(person, choice, **more):
        result = [
            {"from_name": "human", "type": "choices", "value": {"choices": [choice]}},
            {"from_name": "stars", "type": "rating", "value": {"rating": 4}},
        ]
        return {"completed_by": person, "result": result, **more}

    done = [annotation(3, "Pass"), annotation({"id": 4, "email": "ida@example.org"}, "Fail")]
    tasks = [
        {"id": 1, "data": {"answer": "unseen"}, "annotations": [], "predictions": [annotation(0, "Pass")]},
        {"id": 2, "data": {"answer": "Tarn"}, "annotations": [*done, annotation(5, "Pass", was_cancelled=True)]},
    ]
    table = read_table(saved(tmp_path, "export.json", json.dumps(tasks)))
    assert table.columns == ["answer", "task_id", "annotator", "human", "stars"]
    assert table.rows() == [("Tarn", "2", "3", "Pass", 4), ("Tarn", "2", "ida@example.org", "Fail", 4)]
