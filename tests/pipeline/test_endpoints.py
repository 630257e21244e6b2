"""Whole runs against a model server: faults, crashes, budgets and keys."""

import json
import signal
import subprocess
import time
from pathlib import Path

import polars as pl
import pytest

from judgelab.core.errors import RunStopped
from judgelab.pipeline.runner import Runner
from tests.llama_server import MODEL
from tests.mock_endpoint import MockEndpoint, chat_reply, error
from tests.studies import environment, estimates, judgelab, run, shell, write_inputs, write_lines

RUBRIC = "version: 1\ncriterion: The answer is polite.\n"


def through(url, model="mock", sections=("generate", "judge"), **more):
    endpoint = {"backend": "llm", "model": model, "base_url": url} | more
    return {f"{section}.{key}": value for section in sections for key, value in endpoint.items()} | {"world.towns": 2}


def arguments(values):
    return [f"{key}={value}" for key, value in values.items()]


def command(values, *more):
    return judgelab("run", *arguments(values), "--out", "out", *more)


@pytest.fixture
def mock(here):
    with MockEndpoint() as endpoint:
        yield endpoint


def test_faults_and_concurrency_change_no_record_and_no_score(here, monkeypatch):
    results = []
    for faults, concurrency in (({}, 1), ({"rate_429": 0.1, "rate_500": 0.05, "rate_garbled": 0.05}, 64)):
        monkeypatch.setenv("JUDGELAB_CACHE", str(here / str(concurrency)))
        with MockEndpoint(**faults) as endpoint:
            outputs = run(through(endpoint.url, concurrency=concurrency))
        results.append((outputs["records"].drop("seconds"), outputs["scores"], endpoint.requests))
    (records, scores, calls), (records_again, scores_again, calls_again) = results
    assert records.equals(records_again)
    assert scores.equals(scores_again)
    assert calls_again > 1.1 * calls
    assert scores.filter(metric="correctness")["score"].n_unique() > 1


def test_after_a_kill_only_the_calls_in_flight_are_repeated(here, monkeypatch):
    with MockEndpoint(latency=0.02) as endpoint:
        values = through(endpoint.url, concurrency=4)
        process = subprocess.Popen(["judgelab", "run", *arguments(values), "--out", "out"], env=environment())
        while endpoint.answered < 50 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
        resumed, calls = run(values)["scores"], endpoint.requests
        monkeypatch.setenv("JUDGELAB_CACHE", str(here / "clean"))
        assert run(values)["scores"].equals(resumed)
        assert 0 <= calls - (endpoint.requests - calls) <= 4


def test_a_new_rubric_regrades_without_regenerating(mock):
    answers = run(through(mock.url))["records"]
    Path("conf/rubrics").mkdir(parents=True)
    for text in (RUBRIC, RUBRIC.replace("polite", "brief")):
        Path("conf/rubrics/tone.yaml").write_text(text)
        before, runner = mock.requests, Runner()
        outputs = run(through(mock.url) | {"judge.metrics": ["auto", "tone"]}, runner=runner)
        assert "generate" not in dict(runner.computed)
        assert mock.requests - before == len(answers)
        assert "tone" in outputs["scores"]["metric"]


def test_equal_requests_are_paid_once_across_variants_and_trials_are_not(mock):
    values = through(mock.url, sections=["generate"])
    run(values, variants={"a": {}, "b": {"generate.context_limit": 999}})
    assert mock.requests == 30
    assert "pass^3" in run(values | {"generate.trials": 3})["summary"]["metric"]
    assert mock.requests == 90


def test_an_edited_prompt_reruns_only_the_variant_that_uses_it(mock):
    Path("conf/prompts").mkdir(parents=True)
    variants = {"plain": {}, "mine": {"generate.prompt": "mine"}}
    for wording in ("Read {contexts} {json: 1}\n{question}", "Study {contexts} {json: 1}\n{question}"):
        Path("conf/prompts/mine.md").write_text(wording)
        runner = Runner()
        run(through(mock.url, sections=["generate"]), runner=runner, variants=variants)
    assert [variant for stage, variant in runner.computed if stage == "generate"] == ["mine"]
    assert mock.calls[-1].user.startswith("Study [1]")
    assert "{json: 1}" in mock.calls[-1].user


def test_rewriting_context_lines_and_embeddings(mock):
    mock.script = lambda call: "- A LINE\n- ANOTHER" if "messages" in call.body else None
    values = {"generate.model": "mock", "generate.base_url": mock.url, "world.towns": 2}
    embedded = {"index": {"embedder": "llm", "endpoint": {"model": "mock", "base_url": mock.url}}}
    variants = {how: {"retrieve.rewrite": how} for how in ("none", "hyde", "subquestions")}
    variants |= {"context": {"index.header": "context"}, "dense": {"retrieve.method": "dense", **embedded}}
    retrieved = run(values, until="retrieve", variants=variants)["retrieved"]
    assert retrieved.filter(system="context")["header"].str.ends_with(": - A LINE - ANOTHER").all()
    best = dict(retrieved.group_by("system").agg(pl.max("score")).iter_rows())
    assert best["hyde"] <= 2 / 61 + 1e-6 < best["subquestions"] <= 3 / 61 + 1e-6 < best["dense"] <= 1.0001
    assert any(call.path.endswith("/embeddings") for call in mock.calls)


def test_a_jury_with_repeats(mock):
    jury = {"judge.jury": [{"model": "a"}, {"model": "b"}], "judge.repeats": 2, "judge.metrics": ["answer_relevance"]}
    scores = run(through(mock.url, sections=["judge"]) | jury)["scores"]
    assert set(scores["judge", "repeat"].iter_rows()) == {("a", 0), ("a", 1), ("b", 0), ("b", 1)}
    assert mock.requests == 4 * (scores.filter(judge="a", repeat=0)["reason"] != "The answer abstains.").sum()


def test_a_dry_run_sends_nothing_and_counts_what_the_run_then_spends(mock):
    values = through(mock.url, sections=["judge"], price_input=1, price_output=2)
    planned = command(values, "--dry-run").out
    assert (mock.requests, Path("out").exists()) == (0, False)
    assert command(values).status == 0
    assert f"would make {mock.requests} calls" in planned
    assert "at a cost of about" in planned
    assert "would make 0 calls" in command(values, "--dry-run").out


def test_a_dry_run_counts_the_judging_of_answers_not_yet_written(mock):
    planned = command(through(mock.url), "--dry-run").out
    assert "generate: 30 calls to make" in planned
    assert "groundedness: 30 calls to make" in planned


def test_tokens_cost_and_latency_reach_the_leaderboard(mock):
    done = command(through(mock.url, price_input=2, price_output=10))
    row = pl.read_parquet("out/leaderboard.parquet").row(0, named=True)
    assert row["cost_per_1000"] == pytest.approx((2 * row["input_tokens"] + 10 * row["output_tokens"]) / 1000, abs=1e-5)
    assert row["median_seconds"] > 0
    assert "a model of its own family" in done.out


def test_a_budget_holds_across_dvc_stages_and_a_rerun_goes_on(mock):
    judgelab("init", ".", *arguments(through(mock.url)), "budget.calls=70", "variants.only.seed=0")
    stopped = shell("dvc repro", check=False)
    assert (mock.requests, "budget of 70 calls" in stopped.err, "Traceback" in stopped.err) == (70, True, False)
    shell("judgelab run budget.calls=null")
    assert len({json.dumps(call.body) for call in mock.calls}) == mock.requests > 70


def test_rows_that_fail_for_good_are_bounded_and_retried_by_the_next_dvc_run(mock):
    values = through(mock.url, sections=["judge"], retries=0) | {"judge.metrics": "[answer_relevance]"}
    mock.script = lambda call: "No idea." if "mayor" in call.user else None
    done = command(values)
    assert (done.status, "lies between" in done.out) == (3, True)
    assert "No idea." in Path("out/index.html").read_text()

    judgelab("init", ".", *arguments(values), "metrics.max_unscored=1", "variants.only.seed=0")
    shell("dvc repro judge")
    failed = pl.read_parquet("data/scores.parquet")["score"].null_count()
    mock.script, before = None, mock.requests
    shell("dvc repro judge")
    assert mock.requests - before == failed > 0
    assert pl.read_parquet("data/scores.parquet")["score"].null_count() == 0


def test_errors_neither_count_as_failures_nor_vanish(mock):
    """Hard questions fail most. Counting errors as failures, or dropping them, would each mislead; bounds do not."""
    values = through(mock.url, sections=["generate"]) | {"world.towns": 8, "judge.backend": "lexical"}
    truth = estimates(run(values), "correctness")["baseline"]
    hard = ("altitude", "area", "mayor")
    mock.script = lambda call: (
        error(400, "Too long.") if any(word in call.user.split("Question:")[1] for word in hard) else None
    )
    row = run(values | {"seed": 1})["leaderboard"].row(0, named=True)
    assert row["floor"] <= truth < row["estimate"] <= row["ceiling"]


def test_a_key_reaches_no_file_and_no_message(mock, cache, monkeypatch):
    key = "sk-test-0123456789abcdef"
    monkeypatch.setenv("MY_KEY", key)
    mock.script = lambda call: error(400, f"Echo {call.headers['authorization']}") if "mayor" in call.user else None
    done = command(through(mock.url, api_key_env="MY_KEY"))
    assert mock.calls[0].headers["authorization"] == f"Bearer {key}"
    assert "Echo" in Path("out/index.html").read_text()
    files = [file for folder in (cache, Path()) for file in folder.rglob("*") if file.is_file()]
    contents = [pl.read_parquet(f).write_json() if f.suffix == ".parquet" else f.read_text("latin-1") for f in files]
    assert not any(key in content for content in [*contents, done.out, done.err])


def test_a_bad_key_stops_the_run(mock):
    mock.script = lambda call: error(401, "No.")
    with pytest.raises(RunStopped):
        run(through(mock.url))
    assert judgelab("doctor", *arguments(through(mock.url))).status == 3
    mock.script = None
    assert "served as mock-0001" in judgelab("doctor", *arguments(through(mock.url))).out


def test_paid_calls_are_pruned_only_when_asked(mock):
    values = through(mock.url, sections=["generate"])
    run(values)
    assert "30 entries" in judgelab("cache", "--prune").out
    assert "30 entries" in judgelab("cache", "--prune", "--paid", "--older-than", 1).out
    run(values)
    assert mock.requests == 30
    assert "empty" in judgelab("cache", "--prune", "--paid").out


def test_generator_and_judge_through_llama_cpp(here, llama_url):
    values = write_inputs() | through(llama_url, MODEL, concurrency=2) | {"generate.max_tokens": 200}
    outputs = run(values | {"retrieve.k": 1, "questions.limit": 2, "judge.max_tokens": 400})
    answered = outputs["records"].filter(status="ok")
    assert len(answered) > 0
    assert (answered["output_tokens"] > 0).all()
    assert len(outputs["scores"].filter(judge=MODEL, status="ok", metric="answer_relevance")) > 0


def test_a_jury_may_mix_back_ends(mock):
    jury = {"judge.jury": [{"model": "a"}, {"backend": "lexical"}], "judge.metrics": ["answer_relevance"]}
    assert set(run(through(mock.url, sections=["judge"]) | jury)["scores"]["judge"]) == {"a", "lexical"}


def test_a_judge_of_pairs_follows_strip_style_and_repeats(here):
    seen = []

    def script(call):
        if "answer_A" in call.user:
            seen.append(call.user)

    rows = [{"system": name, "question": "Who?", "answer": f"**{name}** did."} for name in ("Ida", "Olav")]
    study = {"world.records": write_lines("logs.jsonl", rows), "arena.pairs": "all", "judge.metrics": ["abstained"]}
    with MockEndpoint(script=script) as mock:
        judge = through(mock.url, sections=["judge"], strip_style=True, repeats=3)
        assert run(study | judge, until="arena")["battles"]["status"].to_list() == ["ok"]
    assert len(seen) == 2 * 3
    assert "**" not in "".join(seen)


def test_a_logged_system_of_the_judges_family_is_flagged(mock):
    rows = [{"system": name, "question": "Who?", "answer": "Ida did."} for name in ("gpt-4-0613", "llama-2")]
    judge = through(mock.url, "openai/gpt-4o", sections=["judge"])
    done = judgelab("score", write_lines("logs.jsonl", rows), *arguments(judge))
    assert "openai/gpt-4o judged gpt-4-0613, which" in done.out
    assert "judged llama-2" not in done.out


def test_verdicts_in_prose_are_counted_and_unknown_ones_go_to_people(here):
    def script(call):
        return chat_reply(call, "So: [[unknown]]" if "Olav" in call.user else '{"reason": "", "verdict": "pass"}')

    rows = [{"question": f"Who did {number}?", "answer": name} for number, name in enumerate(["Ida", "Olav", "Piet"])]
    with MockEndpoint(script=script) as mock:
        judge = arguments(through(mock.url, sections=["judge"], metrics="answer_relevance"))
        assert judgelab("score", write_lines("logs.jsonl", rows), *judge).status == 3
    assert pl.read_parquet("report/judging.parquet")["fallbacks"].to_list() == [1]
    assert judgelab("label", "report", "--unscored", "--sheet", "sheet.csv").status == 0
    assert pl.read_csv("sheet.csv")["answer"].to_list() == ["Olav"]
