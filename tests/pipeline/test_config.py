import pytest

from judgelab.core.errors import InputError
from judgelab.core.settings import read_yaml
from judgelab.pipeline.composing import GROUPS, compose_config
from judgelab.pipeline.config import parse_config
from judgelab.pipeline.overrides import flattened
from tests.studies import LEXICAL, ROOT, judgelab, run, write_inputs, write_lines

DEFAULTS = parse_config({}, "defaults")
OVERLAYS = [f"{group}={file.stem}" for group in GROUPS for file in sorted((ROOT / "conf" / group).glob("*.yaml"))]


def test_params_yaml_shows_every_key_at_its_default():
    shown = dict(flattened(read_yaml(ROOT / "params.yaml") | {"variants": None}))
    defaults = dict(flattened(DEFAULTS.model_dump(mode="json")))
    assert shown == {key: value for key, value in defaults.items() if key in shown or "index.endpoint" not in key}


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_overlay_composes(here, overlay):
    model = [f"{overlay.partition('=')[0]}.model=some-model"] * overlay.endswith(("ollama", "openai", "anthropic"))
    config = compose_config(DEFAULTS, [overlay, *model])
    assert config != DEFAULTS
    assert config.resolved_variants()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"retreive": {"k": 2}}, "Did you mean 'retrieve'"),
        ({"judge": {"grounding": {"over_claim": "min"}}}, "Did you mean 'judge.grounding.over_claims'"),
        ({"retrieve": {"k": 0}}, "retrieve.k: Input should be greater"),
        ({"variants": {"a": {"retrieve.methd": "dense"}}}, "variant 'a': .* Did you mean 'retrieve.method'"),
        ({"variants": {"a": {"world.towns": 4}}}, "all variants of one leaderboard share"),
        ({"report": {"title": "${oc.env:HOME}"}}, r"report.title holds '\$\{'"),
        ({"app": {"target": "http://127.0.0.1/ask?api_key=hunter2"}}, "no password or key"),
        ({"format": 2}, "newer judgelab"),
        ({"judge": {"backend": "llm"}}, "needs judge.model and judge.base_url"),
        ({"judge": {"base_url": "http://127.0.0.1:9/v1"}}, "Set judge.backend to llm"),
        ({"world": {"documents": "docs"}, "judge": {"backend": "simulated"}}, "only on a simulated world"),
    ],
)
def test_bad_config_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        parse_config(values, "params.yaml").resolved_variants()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("retrieve.kk=3", "Did you mean 'retrieve.k'"),
        ("experiment=retreivers", "Did you mean 'retrievers'"),
        ("retrieve.k=2,3", "Add -m"),
        ("judge.metrics=[groundednes]", "Did you mean 'groundedness'"),
        ("report.title=${oc.env:HOME}", "never resolved"),
        ("verbose", "key=value"),
        ("variants.整段.seed=1", "in params.yaml"),
    ],
)
def test_a_bad_override_is_refused(here, override, message):
    done = judgelab("run", override, "--out", "out")
    assert (done.status, message in done.err) == (2, True)


def test_values_outside_hydras_grammar_need_no_quotes(here):
    assert compose_config(DEFAULTS, ["report.title=问答 (it's v2)"]).report.title == "问答 (it's v2)"


def test_an_empty_corpus(here):
    study = write_inputs() | LEXICAL
    for file in (here / "docs").iterdir():
        file.unlink()
    with pytest.raises(InputError, match="docs"):
        run(study)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"question_id": "1", "question": "A?"}, {"question_id": "1", "question": "B?"}], r"questions.jsonl.* 2\b"),
        ([{"question": "A?", "gold_doc_ids": ["norvik.md"]}], r"questions.jsonl.*norvik.md.*norvik.txt"),
    ],
)
def test_bad_questions_name_their_row_and_write_nothing(here, rows, message):
    study = write_inputs() | LEXICAL
    write_lines("questions.jsonl", rows)
    with pytest.raises(InputError, match=message):
        run(study)


@pytest.mark.parametrize("path", ["C:\\Users\\Zoë\\docs\\", "C:\\Users\\ann\\(old)\\", "\\\\server\\my docs\\it's"])
def test_a_windows_path_is_taken_as_it_is_typed(here, path):
    assert compose_config(DEFAULTS, [f"world.documents={path}"]).world.documents == path
    assert compose_config(DEFAULTS, [f"report.title=问 {path}"]).report.title == f"问 {path}"


def test_a_users_columns_may_have_our_names(here):
    study = write_inputs() | LEXICAL
    write_lines("questions.jsonl", [{"question": "Who?", "system": "hr", "seconds": "x", "metric": "m", "value": 1}])
    assert run(study | {"metrics.slices": ["metric"]})["leaderboard"]["system"].to_list() == ["baseline"]
