import sys

import pytest

from judgelab.core.errors import InputError
from judgelab.models import embedder, reader
from judgelab.models.local import run_cached
from judgelab.rag.extractive import read_answers
from judgelab.rag.generation import ABSTENTION, Passage, Prompt
from tests.studies import estimates, run, write_inputs, write_lines

pytest.importorskip("torch")

MAYOR = "The mayor of Eskholm is Ida Brenn."


def test_real_models_find_a_paraphrase_that_bm25_misses(here):
    texts = [
        "The lease ends in June.",
        "Invoices are sent monthly.",
        "A physician is on call for anyone who falls ill.",
    ]
    write_lines("docs.jsonl", [{"doc_id": str(number), "text": text} for number, text in enumerate(texts)])
    write_lines("questions.jsonl", [{"question": "Can I see a doctor when sick?", "gold_doc_ids": ["2"]}])
    study = {"world.documents": "docs.jsonl", "questions.file": "questions.jsonl", "retrieve.k": 1}
    variants = {method: {"retrieve.method": method} for method in ("bm25", "dense", "hybrid")}
    outputs = run(study | {"generate.backend": "none"}, variants=variants | {"reranked": {"retrieve.rerank": True}})
    assert estimates(outputs, "recall") == {"bm25": 0, "dense": 1, "hybrid": 1, "reranked": 1}


def test_the_default_on_real_input_is_local_in_every_language(here):
    outputs = run(write_inputs() | {"retrieve.k": 1, "retrieve.method": "dense"})
    assert outputs["records"]["answer"].to_list()[1:] == ["salted cod", "临川镇的镇长是林晚。", ABSTENTION]
    assert "multilingual" in outputs["chunks"]["embedder"][0]
    assert set(outputs["scores"]["judge"]) == {"code", "local"}
    assert estimates(outputs, "correctness") == {"baseline": 1}


def test_the_reader_abstains_and_reads_past_its_window():
    long = "The weather was mild that year. " * 80 + MAYOR
    questions = ["Who is the mayor of Eskholm?", "What is the dialling code of Eskholm?"]
    answers = read_answers([Prompt(question, (Passage(long),), 0) for question in questions], reader.ENGLISH, False)
    assert [answer.text for answer in answers] == ["Ida Brenn", ABSTENTION]


def test_each_item_is_computed_once_across_runs(monkeypatch):
    seen = []

    def compute(batch):
        seen.extend(batch)
        return [[len(text)] for text in batch]

    run_cached("length", "model", ["ccc", "a", "ccc"], compute)
    assert [vector[0] for vector in run_cached("length", "model", ["bb", "ccc"], compute)] == [2, 3]
    assert seen == ["a", "ccc", "bb"]
    monkeypatch.setenv("JUDGELAB_RECOMPUTE", "1")
    run_cached("length", "model", ["a"], compute)
    assert seen[3:] == ["a"]


def test_a_missing_extra_names_the_install_command(here, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'pip install "\.\[local\]"'):
        run(write_inputs() | {"generate.reader": "some/other-model"})


def test_the_end_of_a_long_chunk_is_embedded_too():
    start = "The weather was mild that year. " * 45
    vectors = embedder.embed(embedder.ENGLISH, [start + MAYOR, start + "Cats purr.", "Who is the mayor of Eskholm?"])
    assert vectors[0] @ vectors[2] > vectors[1] @ vectors[2] + 0.01
