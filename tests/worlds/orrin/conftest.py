from functools import cache

import polars as pl
import pytest

from judgelab.core.settings import read_yaml
from judgelab.rag.generation import Passage, Prompt, to_records
from judgelab.worlds.orrin.corpus import build_corpus, build_questions
from judgelab.worlds.orrin.replies import simulate_answers
from judgelab.worlds.settings import DeskKnobs
from judgelab.worlds.world import World
from tests.studies import ROOT

VARIANTS = read_yaml(ROOT / "conf/world/orrin.yaml")["variants"]
SYSTEMS = {name: overrides.get("generate.desk", {}) for name, overrides in VARIANTS.items()}


@cache
def _replies(seed):
    pages = {doc_id: Passage(text, doc_id=doc_id) for doc_id, text in build_corpus(seed)["doc_id", "text"].iter_rows()}
    asked = build_questions(seed).with_columns(trial=0)
    shown = [(pages[gold[0]],) for gold in asked["gold_doc_ids"]]
    prompts = [Prompt(question, passages, 0) for question, passages in zip(asked["question"], shown, strict=True)]
    answers = {name: simulate_answers(prompts, DeskKnobs(**knobs), seed) for name, knobs in SYSTEMS.items()}
    return pl.concat(
        to_records(asked, shown, prompts, answers[name], World.generation).with_columns(system=pl.lit(name))
        for name in SYSTEMS
    )


@pytest.fixture
def replies():
    """For a seed, the four systems' records. Each reply was shown the right page."""
    return _replies
