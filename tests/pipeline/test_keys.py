"""Every key of params.yaml reaches the stage that it is for, so none can silently keep its default."""

import pytest

from judgelab.core.errors import InputError
from judgelab.core.paths import TEMPLATE
from judgelab.core.settings import read_yaml
from judgelab.pipeline.config import parse_config
from judgelab.pipeline.overrides import flattened, nested
from judgelab.pipeline.stage import PER_VARIANT, stages
from tests.studies import write_files

DEFAULTS = dict(flattened(read_yaml(TEMPLATE / "params.yaml") | {"variants": None}))
# By the start of a key. The first that matches holds, and other keys belong to the stage of their section's name.
STAGE_OF = {"app.": "generate", "seed": "generate", "variants": "retrieve"}
# They change no result, so they go to the run as a whole. test_endpoints.py and test_cluster.py test them.
FOR_THE_RUN = ("format", "budget.", "cluster.")

ENDPOINT = {"model": "m", "base_url": "http://localhost/v1"}
LLM = {"backend": "llm", **ENDPOINT}
REAL = {"world.documents": "docs", "questions.file": "questions.csv"}
# A key has an effect in at least one of these.
STUDIES = [
    {"arena.pairs": "all", "retrieve.method": "dense", "retrieve.rerank": True},
    {"world.documents": "docs", "index.chunk": "size", "generate": LLM, "judge": LLM},
    REAL,
    REAL | {"retrieve.method": "dense", "index.embedder": "llm", "index.endpoint": ENDPOINT},
    REAL | {"app.target": "code.py:one", "judge.backend": "custom", "judge.custom.target": "code.py:one"},
    {"world.records": "questions.csv", "arena.pairs": "all", "arena.judge.target": "code.py:one"},
    {"metrics.contamination": {"dated": "day", "cutoff": "2020-01-01"}},
]
# Other values for the keys that take neither a number nor a plain word.
OTHER = {
    "base_url": ["http://localhost/v2"],
    "target": ["code.py:two"],
    "documents": ["other"],
    "records": ["other/more.csv"],
    "file": ["other/more.csv"],
    "sample": ["other/more.csv"],
    "api_key_env": ["OTHER_KEY"],
    "cutoff": ["2021-01-01"],
    "columns": [{"question": "asked"}, {"groundedness": "human"}],
    "headers_env": [{"Authorization": "TOKEN"}],
    "length_slopes": [{"groundedness": 0.1}],
    "scale": [[1, 5], "ten_points"],
    "jury": [[{"repeats": 2}]],
    "variants": [{"wide": {"retrieve.k": 9}}],
}
WORDS = """other orrin lexical naive size none bm25 hybrid hyde strict anthropic eager plain overlap words rules llm
    local on_topic noisy_or mean model overall baseline average dev"""


def other_values(key):
    default, name = DEFAULTS[key], key.rpartition(".")[2]
    if name in OTHER:
        return OTHER[name]
    if isinstance(default, bool):
        return [not default]
    if isinstance(default, list):
        return [default[:1] if default[1:] else ["groundedness"]]
    return [7, 0.125, 5000, *WORDS.split()] if not isinstance(default, str) else WORDS.split()


def plan(stage, values):
    config = parse_config(nested(values), "test")
    module = stages()[stage].module
    variants = config.resolved_variants().values()
    jobs = [module.plan(config, variant) for variant in variants] if stage in PER_VARIANT else [module.plan(config)]
    return [params and params.model_dump() for params in jobs]


def reaches(stage, key):
    for study in (dict(flattened(study)) for study in STUDIES):
        before = plan(stage, study)
        for value in other_values(key):
            try:
                after = plan(stage, study | {key: value})
            except InputError:
                continue
            if after != before:
                return True
    return False


@pytest.fixture
def files(here):
    code = "def one(question): ...\ndef two(question): ...\n"
    sample = "question,chosen\nWhy?,true\n"
    write_files({"docs/a.md": "A.", "questions.csv": "question\nWhy?\n", "code.py": code, "other/more.csv": sample})
    write_files({"conf/fitted/other.yaml": "{}"})


@pytest.mark.usefixtures("files")
def test_every_key_reaches_its_stage():
    def stage_of(key):
        return next((stage for start, stage in STAGE_OF.items() if key.startswith(start)), key.partition(".")[0])

    keys = [key for key in DEFAULTS if not key.startswith(FOR_THE_RUN)]
    assert len(keys) > 150
    assert [key for key in keys if not reaches(stage_of(key), key)] == []
