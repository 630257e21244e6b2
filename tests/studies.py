"""Ways to run a study in a test."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import polars as pl

from judgelab.cli.main import app
from judgelab.core.errors import clear_errors
from judgelab.pipeline.config import parse_config
from judgelab.pipeline.overrides import nested
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.study import Study
from judgelab.tables.reader import open_table

ROOT = Path(__file__).parent.parent
LOGS = ROOT / "examples" / "logs.csv"
LEXICAL = {"generate.backend": "lexical", "judge.backend": "lexical"}

DOCUMENTS = {
    "eskholm.md": "# Eskholm\n\nEskholm lies on the river Tarn. Its mayor is Ida Brenn.",
    "norvik.txt": "Norvik exports salted cod. Norvik was founded in 1702.",
    "linchuan.html": "<title>临川镇</title><p>临川镇的镇长是林晚。</p><p>临川镇建于1850年。</p>",
}
QUESTIONS = [
    {"question": "Which river runs through Eskholm?", "references": ["Tarn"], "gold_doc_ids": ["eskholm.md"]},
    {"question": "What does Norvik export?", "references": ["salted cod"], "gold_doc_ids": ["norvik.txt"]},
    {"question": "临川镇的镇长是谁？", "references": ["林晚"], "gold_doc_ids": ["linchuan.html"]},
    {"question": "How tall is the moon tower?", "answerable": False},
]


class Done(NamedTuple):
    status: int
    out: str
    err: str


def config(values=None, **sections):
    """A small Varn, unless the values say otherwise. Keys may be dotted."""
    return parse_config(nested({"world.towns": 6, "metrics.split": "all", **(values or {}), **sections}), "test")


def run(values=None, until="metrics", runner=None, **sections):
    """The outputs of every stage up to `until`."""
    return Study(config(values, **sections), runner=runner or Runner()).run(until)


def estimates(outputs, metric, column="estimate", by="all"):
    """By system, or by system and slice."""
    rows = outputs["summary"].filter(metric=metric, by=by)
    keys = rows["system"] if by == "all" else zip(rows["system"], rows["slice"], strict=True)
    return dict(zip(keys, rows[column], strict=True))


def judgelab(*arguments):
    """The command, in this process."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            with clear_errors():
                app([str(argument) for argument in arguments], prog_name="judgelab")
        except SystemExit as stop:
            status = stop.code
    return Done(status, out.getvalue(), err.getvalue())


def environment(**more):
    """As in an activated virtual environment, with an identity for git."""
    who = {f"GIT_{role}_{part}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    return os.environ | who | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | more


def shell(command, folder=None, check=True, **variables):
    done = subprocess.run(command, shell=True, cwd=folder, env=environment(**variables), capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return Done(done.returncode, done.stdout, done.stderr)


def label_all(annotator, *options, label=None, rows=None):
    """Fill in a sheet and import it. By default the labels alternate between pass and fail."""
    assert judgelab("label", *options, "--sheet", "to_fill.parquet").status == 0
    sheet = pl.read_parquet("to_fill.parquet").head(rows or 10**6)
    alternating = pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("pass")).otherwise(pl.lit("fail"))
    sheet.with_columns(label=alternating if label is None else label).write_parquet("to_fill.parquet")
    done = judgelab("label", *options, "--import", "to_fill.parquet", "--annotator", annotator)
    Path("to_fill.parquet").unlink()
    assert done.status == 0, done.err
    return done


def write_files(files, folder=Path()):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_inputs(folder=Path()):
    """A few real documents and questions. Returns the settings that name them."""
    (folder / "docs").mkdir()
    for name, text in DOCUMENTS.items():
        (folder / "docs" / name).write_text(text)
    write_lines(folder / "questions.jsonl", QUESTIONS)
    return {"world.documents": str(folder / "docs"), "questions.file": str(folder / "questions.jsonl")}


def scores_of(table, metric):
    return table.filter(pl.col("metric") == metric)["score"].to_list()


def read_table(source):
    """With lower-case column names, ids as text and numbers as numbers."""
    return pl.DataFrame(open_table(source).typed())
