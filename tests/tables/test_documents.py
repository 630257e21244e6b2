import datetime

import polars as pl
import pytest
from matplotlib.figure import Figure

from judgelab.core.errors import InputError
from judgelab.tables.documents import read_documents

PAGE = """<!doctype html><html><head><title>Norvik &amp; around</title><style>p {color: red}</style>
<meta name="date" content="2023-05-01"><script>alert("<p>no</p>")</script></head>
<body><nav><a href="/">Home</a></nav><h1>The <em>town</em></h1><p>It exports
   salted <b>cod</b>.<br>It is old.<h2>Harbour</h2><ul><li><p>Deep</p><li>Cold</ul>
<table><tr><th>Year<th>Boats<tr><td>1702<td>4</table><pre>a
  b</pre></body></html>"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def test_a_folder(tmp_path, capsys):
    files = {
        "b.txt": "\ufeffPlain.\r\nText.",
        "a/esk.md": "---\ntitle: 'Esk: a town'\ndate: 2024-03-01\nlayout: {{ page }}\n---\n# Other\n\nOld.",
        "a/tarn.MD": "```\n# code\n```\n\n## The Tarn\n\nA river.",
        "blank.txt": " \n",
        "logo.png": "",
        ".git/notes.txt": "hidden",
    }
    write(tmp_path, files)
    assert read_documents(tmp_path).rows() == [
        ("a/esk.md", "Esk: a town", "2024-03-01", "# Other\n\nOld."),
        ("a/tarn.MD", "The Tarn", None, files["a/tarn.MD"]),
        ("b.txt", "b", None, "Plain.\nText."),
    ]
    notes = capsys.readouterr().err
    assert "skipped logo.png" in notes
    assert "skipped blank.txt (no text" in notes


def test_html_becomes_markdown_blocks(tmp_path):
    write(tmp_path, {"norvik.html": PAGE})
    blocks = ["# The town", "It exports salted cod.\nIt is old.", "## Harbour", "- Deep", "- Cold"]
    text = "\n\n".join([*blocks, "Year | Boats", "1702 | 4", "a\n  b"])
    assert read_documents(tmp_path / "norvik.html").rows() == [("norvik.html", "Norvik & around", "2023-05-01", text)]


def test_pdfs(tmp_path, capsys):
    pytest.importorskip("pypdf")
    figure = Figure()
    figure.savefig(tmp_path / "scan.pdf")
    figure.text(0.1, 0.5, "Eskholm is old.")
    figure.savefig(tmp_path / "esk.pdf", metadata={"Title": "Eskholm"})
    assert read_documents(tmp_path).rows() == [("esk.pdf", "Eskholm", None, "Eskholm is old.")]
    assert "skipped scan.pdf" in capsys.readouterr().err
    write(tmp_path, {"broken.pdf": "not a PDF"})
    with pytest.raises(InputError, match=r"broken\.pdf cannot be read as a PDF"):
        read_documents(tmp_path)


def test_a_table_keeps_ids_and_other_columns(tmp_path):
    write(tmp_path, {"d.csv": "ID,Content,Year\n007,1702,1702\n"})
    expected = {"doc_id": "007", "title": None, "date": None, "text": "1702", "year": 1702}
    assert read_documents(tmp_path / "d.csv").to_dicts() == [expected]


def test_an_excel_day_has_no_time(tmp_path):
    pl.DataFrame({"text": ["Old."], "date": [datetime.date(2024, 3, 1)]}).write_excel(tmp_path / "d.xlsx")
    assert read_documents(tmp_path / "d.xlsx").rows() == [("1", None, "2024-03-01", "Old.")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("doc_id,text\n", "holds no documents"),
        ("doc_id,text\na,x\n\na,y\n", "row 4: the doc_id 'a' is a duplicate of the one in row 2"),
        ("doc_id,text\n,x\n", "row 2: doc_id is blank"),
        ("doc_id,words\na,x\n", "no 'text' column. Its columns are: doc_id, words"),
    ],
)
def test_bad_corpora(tmp_path, text, message):
    write(tmp_path, {"d.csv": text})
    with pytest.raises(InputError, match=message):
        read_documents(tmp_path / "d.csv")


def test_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="holds no documents"):
        read_documents(tmp_path)


def test_a_blank_file_is_named(tmp_path):
    write(tmp_path, {"blank.md": " "})
    with pytest.raises(InputError, match=r"blank\.md holds no documents"):
        read_documents(tmp_path / "blank.md")
