"""The island, and the findings that its simulated models must give on any seed."""

import polars as pl
import pytest

from judgelab.core.settings import read_yaml
from judgelab.graders.metric import EDGES
from judgelab.text.words import sentences
from judgelab.worlds.varn.corpus import build_corpus
from judgelab.worlds.varn.questions import build_questions
from judgelab.worlds.varn.reading import read_question, read_statements
from tests.studies import ROOT, estimates, run

SEEDS = [1, 2, 3]


def varn(seed, values):
    return run({"world.towns": 40, "world.seed": seed, "seed": seed} | values)


def experiment(name):
    return read_yaml(ROOT / "conf" / "experiment" / f"{name}.yaml")


def test_the_island_has_its_pages_and_slices():
    documents, facts = build_corpus(40, 5)
    pages = documents.filter(pl.col("doc_id").is_in(facts["doc_id"].implode()))
    assert (len(documents), len(pages), facts.filter("has_namesake")["town"].n_unique()) == (56, 40, 24)
    assert {(len(sentences(text)), text.count(title)) for title, text in pages["title", "text"].iter_rows()} == {(7, 1)}
    slices = dict(build_questions(facts, False)["slice"].value_counts().iter_rows())
    assert slices == {"simple": 86, "confusable": 130, "paraphrase": 216, "stale": 48, "unanswerable": 120}


def test_a_large_island_can_be_read_back():
    documents, facts = build_corpus(700, 0)
    current = documents.filter(~pl.col("doc_id").str.ends_with("-2009"))
    read = {tuple(statement.claim) for text in current["text"] for statement in read_statements(text)}
    assert read == set(facts["town", "attribute", "value"].iter_rows())
    questions = build_questions(facts, True)
    assert questions["question_id"].is_unique().all()
    assert all(all(read_question(question)) for question in questions["question"])


def test_both_wordings_of_a_fact_share_a_split():
    questions = build_questions(build_corpus(40, 0)[1], False)
    splits = questions.group_by(pl.col("question_id").str.head(-2)).agg(pl.col("split").n_unique())
    assert set(splits["split"]) == {1}
    compared = build_questions(build_corpus(40, 0)[1], True).explode("gold_spans").drop_nulls("gold_spans")
    assert compared.n_unique(["gold_spans", "split"]) == compared.n_unique("gold_spans")
    assert 0.1 < (questions["split"] == "held_out").mean() < 0.3


def test_a_faultless_generator_with_whole_pages_is_always_right():
    knobs = dict.fromkeys(["confuses", "off_topic", "prefers_stale", "extras"], 0) | {
        "follows_context": 1,
        "abstains": 1,
    }
    values = {"generate.simulator": knobs, "index.chunk": "document", "retrieve.k": 9, "judge.simulator.noise": 0}
    outputs = run(values | {"questions.comparisons": True})
    assert set(estimates(outputs, "correctness", "truth", by="slice").values()) == {1}
    assert ("baseline", "comparison") in estimates(outputs, "correctness", by="slice")
    assert estimates(outputs, "correctness") == estimates(outputs, "groundedness") == {"baseline": 1}


@pytest.mark.parametrize("seed", SEEDS)
def test_each_broken_preset_lowers_mainly_its_own_edge(seed):
    outputs = varn(seed, {"variants": read_yaml(ROOT / "params.yaml")["variants"]})
    truths = {edge: estimates(outputs, edge, "truth") for edge in EDGES}
    for preset, edge in zip(["broken_retrieval", "unfaithful", "off_topic"], EDGES, strict=True):
        kept = {name: values[preset] / values["baseline"] for name, values in truths.items()}
        assert min(kept, key=kept.get) == edge
        judged = estimates(outputs, edge)
        assert judged[preset] < 0.85 * judged["baseline"]
    relevance = estimates(outputs, "answer_relevance")
    assert max(relevance, key=relevance.get) == "never_abstains"
    assert estimates(outputs, "correctness", by="slice")["never_abstains", "unanswerable"] == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_each_retriever_has_its_weakness(seed):
    outputs = varn(seed, experiment("retrievers") | {"generate.backend": "none"})
    recall, by_slice = estimates(outputs, "recall"), estimates(outputs, "recall", by="slice")
    assert recall["bm25_no_header"] < recall["bm25"] / 2
    assert by_slice["bm25", "stale"] < by_slice["bm25", "paraphrase"] < by_slice["bm25", "simple"]
    assert by_slice["dense", "paraphrase"] > by_slice["bm25", "paraphrase"]
    assert recall["hybrid"] > max(recall["bm25"], recall["dense"])
    retrieved = outputs["retrieved"].filter(pl.col("rank") == 1, ~pl.col("doc_id").str.ends_with("-2009"))
    right_town = pl.col("question_id").str.starts_with(pl.col("doc_id") + "/")
    shares = dict(retrieved.group_by("system").agg(right_town.mean()).iter_rows())
    assert shares["dense"] < shares["bm25"] - 0.02


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_overlap_passes_borrowed_values_and_every_method_passes_stale_ones(seed):
    outputs = varn(seed, experiment("groundedness") | {"judge.metrics": ["groundedness", "correctness"]})
    facts = outputs["facts"].select("town", "attribute", "archived", current="value")
    main = outputs["records"].with_columns(claim=pl.col("truth").struct["claims"].list.first()).unnest("claim")
    wrong = main.join(facts, on=["town", "attribute"]).filter(
        pl.col("value") != pl.col("current"), pl.col("truth").struct["claims"].list.len() == 1
    )
    wrong = wrong.join(outputs["scores"].filter(metric="groundedness"), on=["system", "question_id"])
    is_grounded, is_shown = pl.col("truth").struct["groundedness"] == 1, pl.col("contexts").list.join(" ")

    def pass_rates(kind):
        return dict(wrong.filter(kind).group_by("system").agg((pl.col("score") >= 0.5).mean()).iter_rows())

    borrowed = pass_rates(~is_grounded & is_shown.str.contains(pl.col("value"), literal=True))
    assert borrowed["overlap"] > 0.6
    assert max(borrowed["simulated"], borrowed["lexical"]) < 0.4
    assert min(pass_rates(is_grounded).values()) > 0.6
