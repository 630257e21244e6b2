import json
from pathlib import Path

import polars as pl
import pytest

from judgelab.core.errors import InputError
from judgelab.pipeline.config import read_params
from judgelab.pipeline.stage import check_study_graph
from tests.studies import judgelab, write_inputs


@pytest.fixture
def study(here):
    assert judgelab("init", ".", "world.towns=4", "variants.baseline.seed=0").status == 0
    return here


def test_init_turns_the_default_study_to_real_input(here):
    write_inputs()
    assert judgelab("init", ".", "--documents", "docs", "--questions", "questions.jsonl", "--limit", 3).status == 0
    config = read_params()
    assert (config.world.documents, config.questions.limit, config.judge.backend) == ("docs", 3, "local")
    assert list(config.variants) == ["bm25", "dense", "hybrid"]
    assert "# bm25, dense, hybrid" in Path("params.yaml").read_text()
    assert "analytics = false" in Path(".dvc/config").read_text()


def test_init_with_bad_input_writes_nothing(here):
    done = judgelab("init", "study", "--documents", "missing")
    assert (done.status, "missing does not exist" in done.err, Path("study").exists()) == (2, True, False)


def test_init_never_overwrites_a_study(study):
    before = Path("params.yaml").read_text()
    assert judgelab("init", ".").status == 2
    assert Path("params.yaml").read_text() == before


def test_upgrade_refreshes_our_stages_and_keeps_the_users_work(study):
    graph = Path("dvc.yaml").read_text().replace("data/postings.parquet", "data/old.parquet")
    Path("dvc.yaml").write_text(graph.replace("\nplots:", "\n  mine:\n    cmd: echo mine\nplots:"))
    Path("conf/prompts/plain.md").write_text("Mine: {question}")
    Path("params.yaml").write_text("retrieve: {k: 7}")
    with pytest.raises(InputError, match="--upgrade"):
        check_study_graph()
    assert judgelab("init", ".", "--upgrade").status == 0
    check_study_graph()
    assert "echo mine" in Path("dvc.yaml").read_text()
    assert (Path("conf/prompts/plain.md").read_text(), read_params().retrieve.k) == ("Mine: {question}", 7)


def test_run_writes_where_dvc_would_and_adopts_only_when_asked(study):
    assert judgelab("run", "retrieve.k=5").status == 0
    assert pl.read_parquet("data/retrieved.parquet")["rank"].max() == 5
    assert read_params().retrieve.k == 3
    assert judgelab("run", "retrieve=hybrid", "retrieve.k=5", "--adopt").status == 0
    assert (read_params().retrieve.k, read_params().retrieve.method) == (5, "hybrid")


def test_an_adopted_sweep_is_the_same_study(study):
    assert judgelab("run", "-m", "retrieve.k=1,4", "seed=1,2", "generate.prompt=strict", "--adopt").status == 0
    swept = Path("reports/metrics.json").read_text()
    assert list(json.loads(swept)["systems"]) == ["k=1 seed=1", "k=1 seed=2", "k=4 seed=1", "k=4 seed=2"]
    again = judgelab("run")
    assert "generate: computing" not in again.err
    assert Path("reports/metrics.json").read_text() == swept


def test_a_sweep_builds_each_index_once(study):
    done = judgelab("run", "-m", "retrieve.method=bm25,dense,hybrid", "retrieve.k=2,3")
    assert done.err.count("index: computing") == 2  # without embeddings, and with


def test_a_sweep_cannot_change_the_questions(study):
    assert judgelab("run", "-m", "world.towns=4,6").status == 2


def test_out_never_overwrites_a_table_of_the_users(study):
    pl.DataFrame({"mine": [1]}).write_parquet("records.parquet")
    assert judgelab("run", "--out", ".").status == 2
    assert pl.read_parquet("records.parquet").columns == ["mine"]


def test_an_overlay_may_carry_its_own_sweep(study):
    sweep = "# @package _global_\nhydra:\n  sweeper:\n    params:\n      retrieve.k: 1,2\n"
    Path("conf/experiment/mine.yaml").write_text(sweep)
    assert judgelab("run", "-m", "experiment=mine", "seed=1,2").status == 0
    assert len(pl.read_parquet("data/leaderboard.parquet")) == 4
