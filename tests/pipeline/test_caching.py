"""What is computed again after each kind of change."""

import ast
import io
import shutil
import subprocess
import sys
import tokenize

import pytest

from judgelab.pipeline import store
from judgelab.pipeline.fingerprint import library_files, without_comments
from judgelab.pipeline.runner import Runner
from judgelab.pipeline.stage import stages
from tests.studies import LEXICAL, ROOT, environment, run, shell, write_inputs

VARIANTS = {"a": {}, "b": {"retrieve.method": "hybrid"}}
PER_VARIANT = {"index", "retrieve", "generate", "judge"}

DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def computed(values=None, variants=VARIANTS):
    runner = Runner()
    run(values, runner=runner, variants=variants)
    return {(stage, variant) for stage, variant in runner.computed if stage in PER_VARIANT or stage == "world"}


def jobs(stages, variants="ab"):
    return {(stage, variant) for stage in stages.split() for variant in variants}


@pytest.fixture
def warm():
    assert computed() == jobs("index retrieve generate judge") | {("world", "")}


@pytest.mark.usefixtures("warm")
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"judge.simulator.noise": 0.1}, jobs("judge")),
        ({"retrieve.k": 2}, jobs("retrieve generate judge")),
        ({"generate.prompt": "strict"}, jobs("generate judge")),
        ({"metrics.primary": "recall", "index.size": 9, "judge.concurrency": 2, "generate.temperature": 1}, set()),
    ],
)
def test_a_knob_reruns_only_its_stage_and_what_follows_and_going_back_computes_nothing(change, expected):
    assert computed(change) == expected
    runner = Runner()
    run(runner=runner, variants=VARIANTS)
    assert runner.computed == []


@pytest.mark.usefixtures("warm")
def test_one_variants_change_recomputes_only_that_variant():
    assert computed(variants=VARIANTS | {"a": {"index.sentences": 3}}) == jobs("index retrieve generate judge", "a")


@pytest.mark.usefixtures("warm")
def test_a_variants_name_is_no_part_of_its_key():
    assert computed(variants={"renamed": VARIANTS["b"]}) == set()


@pytest.mark.usefixtures("warm")
def test_the_switch_recomputes_everything(monkeypatch):
    monkeypatch.setenv("JUDGELAB_RECOMPUTE", "1")
    assert computed() == jobs("index retrieve generate judge") | {("world", "")}


def test_an_edited_document_is_seen(here):
    study = write_inputs() | LEXICAL
    run(study)
    (here / "docs" / "norvik.txt").write_text("Norvik exports amber.")
    assert "Norvik exports amber." in run(study)["records"]["answer"]


def test_editing_judge_code_rejudges_but_a_comment_does_not_and_the_index_is_left_alone(tmp_path):
    for name in ("judgelab", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    command = (
        'python -c "from judgelab.cli.main import main; main()" run world.towns=4 metrics.primary=contains --out o'
    )
    assert " 0.0%" not in shell(command, tmp_path).out
    module = tmp_path / "judgelab/graders/metrics/reference.py"
    code = module.read_text()
    module.write_text(
        code.replace("\nimport math", "\n# A remark.\n\nimport math  # another").replace("Sentence BLEU", "BLEU")
    )
    assert "computing" not in shell(command, tmp_path).err
    module.write_text(code.replace("            return 1.0\n", "            return 0.0\n"))
    again = shell(command, tmp_path)
    assert " 0.0%" in again.out
    assert "judge: computing" in again.err
    assert not any(f"{stage}: computing" in again.err for stage in ("index", "retrieve", "generate"))


@pytest.mark.parametrize("stage", ["index", "judge"])
def test_a_fingerprint_covers_every_module_that_its_stage_loads(stage):
    module, planning = stages()[stage].module_name, ["judgelab.pipeline.resolve", "judgelab.pipeline.simulation"]
    code = f"import sys, {module}; print(*(m.__file__ for n, m in sys.modules.items() if n.startswith('judgelab.')))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment()).split()
    assert {file for file in loaded if "__init__" not in file} <= set(map(str, library_files(module, *planning)))


def test_an_interrupted_stage_leaves_no_entry_and_reruns_cleanly(cache, monkeypatch):
    write_whole = store.write_whole

    def interrupted(path, content):
        if path.name == "postings.parquet":
            raise KeyboardInterrupt
        write_whole(path, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store, "write_whole", interrupted)
        computed()
    assert {path.suffix for path in (cache / "store" / "index").iterdir()} <= {".partial", ".lock"}
    assert computed() == jobs("index retrieve generate judge")


def test_a_fingerprint_drops_comments_and_docstrings_and_nothing_else():
    """Python's own tokenizer is the reference."""

    def tokens(source):
        found = tokenize.generate_tokens(io.StringIO(source).readline)
        return [token for token in found if token.string.strip()]

    for file in (ROOT / "judgelab").rglob("*.py"):
        source = file.read_text()
        documented = (node for node in ast.walk(ast.parse(source)) if isinstance(node, DOCUMENTED))
        docstrings = {node.body[0].lineno for node in documented if ast.get_docstring(node) is not None}
        code = [
            token for token in tokens(source) if token.type != tokenize.COMMENT and token.start[0] not in docstrings
        ]
        expected = [token.string.replace("\n", "\\n") for token in code]
        assert [token.string for token in tokens(without_comments(source))] == expected, file
