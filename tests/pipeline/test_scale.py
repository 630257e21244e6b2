"""A run in many small batches gives what a run in one gives."""

import polars as pl
import pytest

from judgelab.analysis import outcomes
from judgelab.core import progress
from judgelab.tables import batches
from tests.mock_endpoint import MockEndpoint
from tests.studies import LEXICAL, run, write_lines

TABLES = ("records", "scores", "evidence", "judging", "summary", "leaderboard", "failures", "breakdown")


def in_order(table):
    return table.sort(pl.col(pl.String, pl.Int32, pl.Int64))


@pytest.mark.parametrize("logged", [False, True])
def test_the_size_of_a_batch_changes_no_result(here, monkeypatch, logged):
    values = {"world.towns": 2, "metrics.split": "dev", "generate.trials": 2, "variants": {"a": {}, "b": {"seed": 1}}}
    if logged:
        records = run(values, until="generate")["records"]["system", "question", "answer", "contexts", "references"]
        values = LEXICAL | {"world.records": write_lines("logs.jsonl", records.to_dicts())}
    first = run(values)
    whole = {name: first[name] for name in TABLES}
    monkeypatch.setattr(batches, "BATCH_ROWS", 17)
    monkeypatch.setattr(outcomes, "OUTCOMES_AT_ONCE", 300)
    monkeypatch.setenv("JUDGELAB_RECOMPUTE", "1")
    batched = run(values)
    assert not batched["scores"].equals(whole["scores"]), "the rows come batch by batch"
    for name in TABLES:
        assert in_order(batched[name]).equals(in_order(whole[name])), name


def test_progress_within_a_step_moves_the_bar_of_the_whole_task():
    moves = []
    with progress.step(moves.append, 100), progress.progress("calls", 4) as advance:
        advance(1)
        advance(2)
    assert moves == [25, 50, 25]


def test_a_request_that_comes_in_several_batches_is_paid_once(here, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 2)
    rows = [{"system": system, "question": f"Why {n}?", "answer": "So."} for system in "abc" for n in range(2)]
    with MockEndpoint() as mock:
        judge = {"backend": "llm", "model": "mock", "base_url": mock.url, "metrics": ["answer_relevance"]}
        scores = run({"world.records": write_lines("logs.jsonl", rows), "judge": judge}, until="judge")["scores"]
        assert (mock.requests, scores["score"].count()) == (2, 6)
