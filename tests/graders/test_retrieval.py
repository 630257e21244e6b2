import random

import polars as pl
import pytest
import pytrec_eval

from judgelab.graders.metrics.retrieval import retrieval_metrics
from judgelab.tables.schemas import RECORDS


def span(doc_id, start=None, end=None):
    return {"doc_id": doc_id, "start": start, "end": end}


def metrics(*rows):
    defaults = {"gold_doc_ids": [], "gold_grades": [], "gold_spans": [], "retrieved": []}
    return retrieval_metrics(pl.DataFrame([defaults | row for row in rows], RECORDS)).to_dicts()


@pytest.mark.parametrize("k", [1, 5, 10])
def test_whole_documents_score_as_in_pytrec_eval(k):
    rng, documents = random.Random(k), [f"d{number}" for number in range(25)]
    qrels = {str(q): {doc: rng.randint(1, 3) for doc in rng.sample(documents, rng.randint(1, 12))} for q in range(200)}
    runs = {query: {doc: -rank for rank, doc in enumerate(rng.sample(documents, k))} for query in qrels}
    names = {"hit": f"success_{k}", "precision": f"P_{k}", "recall": f"recall_{k}", "mrr": "recip_rank"}
    names["ndcg"] = f"ndcg_cut_{k}"
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(runs)
    rows = [
        {"gold_doc_ids": list(gold), "gold_grades": list(gold.values()), "retrieved": list(map(span, runs[query]))}
        for query, gold in qrels.items()
    ]
    for query, ours in zip(qrels, metrics(*rows), strict=True):
        assert {name: ours[name] for name in names} == pytest.approx({a: theirs[query][b] for a, b in names.items()})


def test_a_chunk_counts_when_it_holds_most_of_a_gold_span():
    gold = {"gold_doc_ids": ["a"], "gold_spans": [span("a", 90, 120)]}
    (row,) = metrics(gold | {"retrieved": [span("a", 0, 100), span("b", 90, 120), span("a", 100, 200)]})
    assert (row["recall"], row["mrr"], row["precision"]) == pytest.approx((1, 1 / 3, 1 / 3))


def test_a_document_earns_recall_once():
    (row,) = metrics({"gold_doc_ids": ["a", "b"], "retrieved": [span("a", 0, 9), span("c"), span("a", 9, 20)]})
    assert (row["recall"], row["precision"], row["context_precision"]) == pytest.approx((1 / 2, 2 / 3, (1 + 2 / 3) / 2))


def test_no_gold_is_no_score_and_nothing_retrieved_is_zero():
    no_gold, nothing = metrics({"retrieved": [span("a")]}, {"gold_doc_ids": ["a"]})
    assert set(no_gold.values()) == {None}
    assert set(nothing.values()) == {0}
