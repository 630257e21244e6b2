"""Systems' names stay text and stay one, and every metric can stand alone."""

import csv
import re
from pathlib import Path

import polars as pl
import pytest

import judgelab as package
from judgelab.core.errors import InputError
from judgelab.graders.metric import built_in
from tests.studies import LOGS, estimates, judgelab, run, write_files, write_lines

NAMES = ["beta", "beta", "BETA", "café", "cafe\u0301", '=HYPERLINK("x")']
VARIANTS = {"bold": {"generate.simulator.abstains": 0}, "shy": {"index.header": "none"}}


def test_a_name_is_one_system_and_no_formula(here):
    write_lines("logs.jsonl", [{"system": name, "question": f"Q{n}?", "answer": "A"} for n, name in enumerate(NAMES)])
    assert "2 spellings of 'beta'" in judgelab("score", "logs.jsonl", "judge=lexical").err
    systems = {row["system"] for row in csv.DictReader(Path("report/leaderboard.csv").read_text().splitlines())}
    assert systems == {"beta", "café", '\'=HYPERLINK("x")'}


def test_the_table_commands_read_names_alike():
    table = pl.DataFrame({"system": NAMES, "judge": 1, "human": 1})
    assert package.estimate(table, judge="judge", human="human", by="system")["n"].to_list() == [1, 3, 2]
    battles = pl.DataFrame({"model_a": NAMES, "model_b": [*NAMES[3:], *NAMES[:3]], "winner": "tie"})
    assert len(package.rank(battles)) == 3
    with pytest.raises(InputError, match="only in case"):
        run(variants={"beta": {}, "BETA": {}})


@pytest.mark.parametrize("metric", built_in())
def test_every_metric_works_alone_and_as_primary(tmp_path_factory, monkeypatch, metric):
    monkeypatch.setenv("JUDGELAB_CACHE", str(tmp_path_factory.getbasetemp() / "every_metric"))
    outputs = run(
        {"world.towns": 2, "judge.metrics": [metric], "labels.simulator.count": 0}, "report", variants=VARIANTS
    )
    assert outputs["leaderboard"]["metric"][0] == metric


@pytest.mark.parametrize("metric", ["abstained", "wrong_abstention"])
def test_the_system_that_abstains_least_leads_on_abstaining(metric):
    outputs = run({"metrics.primary": metric}, "report", variants=VARIANTS)
    rates, (best, second) = estimates(outputs, metric), outputs["leaderboard"].to_dicts()
    assert (best["system"], second["rank"], best["frontier"]) == ("bold", 2, True)
    assert second["gap"] == pytest.approx(rates["shy"] - rates["bold"]) and second["gap_lo"] > 0
    assert outputs["selection"]["estimate"][0] == pytest.approx(rates["bold"], abs=0.01)
    assert b"lower is better" in outputs.files["index.html"].read_bytes()


def test_a_metric_may_have_the_name_of_a_leaderboard_column(here):
    write_files({"conf/rubrics/system.yaml": "version: 1\nchecks:\n  - require: days\n"})
    assert judgelab("score", LOGS, "judge=lexical", "judge.metrics=[system]").status == 0
    header = re.search(r"(?s)<thead>.*?</thead>", Path("report/index.html").read_text())[0]
    assert re.findall(r">([^<>\n]+)</th>", header)[:3] == ["Rank", "System", "System score"]
