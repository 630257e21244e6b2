import json
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from judgelab.cli import auditing
from judgelab.core.errors import InputError
from tests import studies
from tests.judged import right_answers
from tests.mock_endpoint import MockEndpoint

app = typer.Typer()
app.command()(auditing.audit)
app.command()(auditing.probe)

JUDGE = """from pathlib import Path
def judge(record, metric):
    return record["references"][0] in record["answer"] or Path("soft").exists() or "**" in record["answer"]
"""


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def faults(*arguments):
    return [row["probe"] for row in run("probe", *arguments, "--json") if row["fault"]]


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(r.question, r.answer, list(r.contexts), list(r.references)) for r in right_answers(60)]
    Path("data").mkdir()
    pl.DataFrame(rows, ["question", "answer", "contexts", "references"], orient="row").write_parquet(
        "data/records.parquet"
    )
    Path("params.yaml").write_text("judge:\n  simulator: {length: 0, format: 0, authority: 0.9}\n")
    Path("mine.py").write_text(JUDGE)


def test_audit_prints_a_table_or_json_and_writes_the_disagreements(cases):
    command = ["audit", cases / "labels_typed.csv", "--judge", "Judge", "--human", "Human"]
    assert "It passes 50% of what people fail" in " ".join(run(*command).split())
    (row,) = run(*command, "--json", "--disagreements", "read.csv")
    assert (row["group"], row["n"], row["fpr"]) == ("all", 200, 0.5)
    assert pl.read_csv("read.csv")["cause"].to_list() == ["false pass"] * 20 + ["false fail"] * 10
    with pytest.raises(InputError, match=r"read\.csv exists"):
        run(*command, "--disagreements", "read.csv")


def test_audit_prints_an_undefined_kappa(cases):
    assert "kappa is undefined" in run("audit", cases / "labels_all_pass.csv", "--judge", "judge", "--human", "human")


def test_probe_takes_the_studys_judge_with_overrides():
    assert faults() == ["authority"]
    assert faults("judge.simulator.authority=0", "judge.simulator.format=0.9") == ["markdown"]


def test_probe_takes_a_file_and_the_users_own_judge():
    Path("params.yaml").unlink()
    assert faults("data/records.parquet", "--judge", "mine.py:judge", "--own", "system") == ["markdown"]


def test_drift_looks_past_the_cache_and_fails_the_command():
    command = ["probe", "--judge", "mine.py:judge", "--drift", "--json"]
    assert [run(*command)[0]["status"] for _ in range(2)] == ["recorded", "steady"]
    Path("soft").touch()
    assert run(*command, status=1)[0]["status"] == "drifted"
    Path("soft").unlink()
    Path("mine.py").write_text(JUDGE + "# edited\n")
    assert run(*command, status=1)[0]["status"] == "void"


def test_a_language_model_judges_its_own_answers_and_a_new_prompt_voids_its_record():
    with MockEndpoint() as mock:
        command = [
            "probe",
            "judge.backend=llm",
            "judge.model=mock",
            f"judge.base_url={mock.url}",
            "--limit",
            12,
            "--json",
        ]
        own = run(*command)[-1]
        assert (own["probe"], own["n"], own["effect"]) == ("own answers", 12, 0)
        run(*command, "--drift")
        before = mock.requests
        assert run(*command, "--drift")[0]["status"] == "steady"
        assert mock.requests == before + 12
        Path("conf/prompts").mkdir(parents=True)
        Path("conf/prompts/judge_groundedness.md").write_text("Be strict.")
        assert "judge_groundedness.md was" in run(*command, "--drift", status=1)[0]["note"]
    recorded = json.loads(Path("data/sentinels_groundedness.json").read_text())["judge"]
    assert recorded["served version"] == "llm mock-0001"
    # As release 0.1.0 recorded them. One more would void every record that users have.
    assert {key for key in recorded if key.endswith(".yaml")} == {"answer_relevance.yaml", "correctness.yaml"}


def test_only_keys_that_change_verdicts_void_the_record():
    run("probe", "--drift")
    assert "steady" in run("probe", "--drift", "judge.concurrency=2")
    assert "void" in run("probe", "--drift", "judge.simulator.noise=0.4", status=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--metric", "groundednes"], "Did you mean 'groundedness'"),
        (["--metric", "recall"], "must name one that reads it"),
        (["--metric", "context_relevance"], "must name one that reads it"),
        (["--own", "sistem"], "Did you mean 'system'"),
        (["--judge", "mine.py:jugde"], "no function 'jugde'"),
        (["nowhere.csv"], "nowhere.csv"),
    ],
)
def test_probe_names_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        run("probe", *arguments)


def test_a_judge_of_pairs_is_run_on_a_table_of_pairs_and_set_against_its_winners(here):
    (here / "longer.py").write_text('def pick(pair):\n    return "ab"[len(pair["answer_b"]) > len(pair["answer_a"])]\n')
    pairs = [
        {"question": f"Why {number}?", "answer_a": "For this reason.", "answer_b": "No.", "winner": winner}
        for number, winner in enumerate(["model_a", "model_a", "model_a", "model_b"])
    ]
    file = studies.write_lines("pairs.jsonl", pairs)
    done = studies.judgelab("probe", "--pairs", file, "--judge", "longer.py:pick", "--json")
    figures = {row["probe"]: row["estimate"] for row in json.loads(done.out)}
    assert (figures["consistent"], figures["accuracy"]) == (1, 0.75)


@pytest.mark.parametrize(
    ("judge", "human", "has_rates"),
    [
        (["pass"] * 9, ["pass"] * 3 + [None] * 6, True),
        ([1, 2, 3, 4, 5, 5], [1, 3, 3, 4, 4, None], True),
        ([10, 80, 55, 95], [0, 1, 0, None], True),
        ([1, 0, 1], [None] * 3, True),
        (["a", "b", "tie"], ["a", "a", "tie"], False),
    ],
)
def test_every_kind_of_verdict_gets_a_page(here, judge, human, has_rates):
    pl.DataFrame({"j": judge, "h": human}).write_csv("verdicts.csv")
    assert studies.judgelab("audit", "verdicts.csv", "--judge", "j", "--human", "h", "--out", "out").status == 0
    assert ("True rates" in (here / "out/index.html").read_text()) == has_rates


def test_a_page_of_the_users_own_is_never_replaced(here):
    (here / "index.html").write_text("<h1>Home</h1>")
    examples = studies.ROOT / "examples"
    audit = ["audit", examples / "verdicts.csv", "--judge", "judge", "--human", "human"]
    for command in (audit, ["score", examples / "logs.csv", "judge=lexical"]):
        assert "would be overwritten" in studies.judgelab(*command, "--out", ".").err
    assert (here / "index.html").read_text() == "<h1>Home</h1>"
