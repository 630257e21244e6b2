"""What docs/architecture.md says it takes to add a metric or a config key, done on a copy of the library."""

import json
import shutil

import polars as pl
import pytest

import judgelab
from judgelab.graders.metric import Metric, built_in
from tests.studies import LOGS, ROOT, shell

COMMAND = 'python -c "from judgelab.cli.main import main; main()"'
METRIC = """
from judgelab.graders.base import Verdict
from judgelab.graders.metric import Guideline, Metric

def _long(records, judge):
    return [Verdict(float(len(record.answer.split()) > judge.settings.long_from)) for record in records]

METRICS = [
    Metric(
        "too_long",
        phrase="running on",
        direction=-1,
        in_auto=True,
        guideline=Guideline("The answer is longer than it need be.", ("question", "answer")),
        derive=_long,
    )
]
"""


@pytest.fixture
def checkout(tmp_path):
    for name in ("judgelab", "conf", "stages"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def add_after(file, line, addition):
    text = file.read_text()
    assert text.count(line) == 1
    file.write_text(text.replace(line, f"{line}\n{addition}"))


def test_a_metric_takes_one_file_and_a_key_two(checkout):
    (checkout / "judgelab/graders/metrics/length.py").write_text(METRIC)
    add_after(checkout / "judgelab/graders/settings.py", "    strip_style: bool = False", "    long_from: int = 50")
    add_after(checkout / "params.yaml", "\njudge:", "  long_from: 50")

    done = shell(f"{COMMAND} score {LOGS} judge=lexical judge.long_from=7 metrics.primary=too_long --out o", checkout)
    rates = pl.read_csv(LOGS).group_by("system").agg((pl.col("answer").str.count_matches(r"\S+") > 7).mean())
    metrics = json.loads((checkout / "o/metrics.json").read_text())
    assert {name: own["too_long"] for name, own in metrics["systems"].items()} == dict(rates.rows())
    assert rates["answer"].n_unique() == 2
    assert metrics["best"] == rates.sort("answer")["system"][0]
    assert "on running on" in done.out

    shell(f"{COMMAND} label o --sheet sheet.csv", checkout)
    assert "longer than it need be" in (checkout / "sheet.csv").read_text()


def test_a_metric_whose_scores_leave_the_range_is_refused(here, monkeypatch):
    monkeypatch.setitem(built_in(), "words", Metric("words", formula=lambda record: len(record.answer.split())))
    with pytest.raises(ValueError, match="not from 0 to 1"):
        judgelab.score(LOGS, backend="lexical", metrics=["words"])
