import polars as pl
import pytest

from judgelab.evalsets.grammar import reworded
from judgelab.evalsets.tasks import WritingSettings, WritingTask
from judgelab.evalsets.writers import LexicalWriter, LocalWriter
from judgelab.evalsets.writing import write_questions
from judgelab.pipeline.stages import questions
from judgelab.rag.generation import Passage, Prompt
from judgelab.tables.documents import read_documents
from tests.studies import ROOT, write_lines

BRIDGE = Passage("The old bridge was built in 1887 by the miners' guild.", "Eskholm")
CHINESE = Passage("临川镇的第一座图书馆由当地的商人在1921年捐资建成并向所有居民免费开放。", "临川镇")


def test_the_default_writer_follows_the_generator_and_needs_no_extra(monkeypatch):
    choose = WritingSettings().chosen_backend
    monkeypatch.setattr("judgelab.evalsets.tasks.find_spec", lambda name: True)
    assert [choose(False, name) for name in ("auto", "local", "lexical", "llm")] == ["local", "local", "lexical", "llm"]
    monkeypatch.setattr("judgelab.evalsets.tasks.find_spec", lambda name: None)
    assert choose(False, "auto") == "lexical"


def test_documents_in_another_language_are_credited_to_the_lexical_writer(here):
    write_lines("docs.jsonl", [{"doc_id": "a", "title": CHINESE.header, "text": CHINESE.body}])
    params = questions.Params(questions={"write": {"backend": "local", "count": 1, "kinds": ["direct"]}}, writes=True)
    written = questions.run(params, read_documents(here / "docs.jsonl"), pl.DataFrame())["questions"]
    assert written["writer"].to_list() == ["lexical"]


def test_how_many_is_not_reworded():
    assert reworded("How many ships were built?") == "How many ships were constructed?"


def test_the_models_write_english_facts_and_the_rules_the_rest(here):
    pytest.importorskip("torch")
    others = [WritingTask("unanswerable", BRIDGE), WritingTask("direct", CHINESE)]
    direct, confusable, *rest = LocalWriter().write(
        [WritingTask("direct", BRIDGE), WritingTask("confusable", BRIDGE), *others], 0
    )
    assert direct.question.endswith("?")
    assert direct.reference in BRIDGE.body
    assert direct.reference not in direct.question
    assert "Eskholm" in confusable.question
    assert rest == LexicalWriter().write(others, 0)


def test_the_round_trip_finds_an_answer_deep_in_a_long_document(here):
    pytest.importorskip("torch")
    page = Passage("Boats come and go all day. " * 300 + BRIDGE.body, "Eskholm")
    asked = ["When was the old bridge built?", "Who is the mayor?"]
    assert LocalWriter().answer([Prompt(question, (page,), 0) for question in asked], 0) == ["1887", ""]


def test_few_documents_get_a_second_reading(here):
    pytest.importorskip("torch")
    documents = read_documents(ROOT / "examples/handbook")
    written = write_questions(documents, WritingSettings(count=8, kinds=["direct"]), LocalWriter(), 0).questions
    assert written["writer"].to_list() == ["local"] * 8
