import bm25s
import numpy as np
import polars as pl
import pytest

from judgelab.core.errors import InputError
from judgelab.rag.bm25 import bm25_scores, build_postings
from judgelab.rag.retrieval import fuse, top
from judgelab.text.words import terms
from judgelab.worlds.varn.corpus import build_corpus
from tests.studies import LEXICAL, estimates, run, write_inputs, write_lines

RETRIEVAL_ONLY = {"generate.backend": "none", "judge.backend": "lexical", "index.chunk": "document"}


def test_bm25_scores_equal_bm25s():
    texts = [*build_corpus(20, 0)[0]["text"], "临川镇的镇长是林晚。\nThe mayor", "the"]
    queries = ["Who is the mayor of Eskholm?", "river river 2009", "镇长是谁"]
    rival = bm25s.BM25()
    rival.index([terms(text) for text in texts], show_progress=False)
    for query, scores in zip(queries, bm25_scores(build_postings(pl.Series(texts)), len(texts), queries), strict=True):
        assert scores == pytest.approx(rival.get_scores(terms(query)), abs=1e-4)


def test_a_corpus_or_query_with_no_terms_scores_zero():
    (scores,) = bm25_scores(build_postings(pl.Series(["the", "..."])), 2, ["what"])
    assert scores.tolist() == [0, 0]


@pytest.mark.parametrize("size", [3, 700, 20_011])
@pytest.mark.parametrize("levels", [3, 10_000])
def test_top_equals_a_stable_sort(size, levels):
    scores = np.random.default_rng(size).integers(levels, size=size).astype(np.float32)
    assert list(top(scores, 5)) == np.argsort(-scores, kind="stable")[:5].tolist()


def test_reciprocal_rank_fusion():
    assert fuse([{7: 9.0, 8: 5.0}, {8: 0.3, 9: 0.2}], 2) == pytest.approx({8: 1 / 62 + 1 / 61, 7: 1 / 61})


def test_a_folder_of_documents_is_searched_and_answered_with_no_model(here):
    outputs = run(write_inputs() | LEXICAL | {"retrieve.k": 1})
    assert outputs["records"]["answer"].to_list() == [
        "Eskholm lies on the river Tarn.",
        "Norvik exports salted cod.",
        "临川镇的镇长是林晚。",
        "I don't know: the documents do not say.",
    ]
    assert estimates(outputs, "correctness") == estimates(outputs, "recall") == {"baseline": 1}


def test_scifact(public_data):
    outputs = run(RETRIEVAL_ONLY | {"world.documents": str(public_data / "retrieval/scifact"), "retrieve.k": 10})
    assert outputs["leaderboard"]["metric"].to_list() == ["ndcg"]
    assert estimates(outputs, "ndcg")["baseline"] >= 0.66


@pytest.mark.parametrize("language", ["en", "zh"])
def test_xquad(public_data, language):
    outputs = run(RETRIEVAL_ONLY | {"world.documents": str(public_data / f"qa/xquad.{language}.json"), "retrieve.k": 5})
    assert estimates(outputs, "recall")["baseline"] >= 0.98


def test_your_own_retriever_is_one_file_and_an_edit_to_it_is_seen(here):
    study = write_inputs() | LEXICAL | {"retrieve.method": "mine.py:search"}
    for position, found in ((0, "eskholm.md"), (3, "norvik.txt")):
        (here / "mine.py").write_text(
            f"def search(chunks, queries, k):\n    return [[{position}]] * len(queries)  # {found}"
        )
        assert set(run(study, until="retrieve")["retrieved"]["doc_id"]) == {found}


def test_a_trec_run_stands_beside_our_retrievers(here):
    rows = [
        {"question_id": name, "question": "What does Norvik export?", "gold_doc_ids": ["norvik.txt"]} for name in "abc"
    ]
    study = write_inputs() | {"generate.backend": "none", "judge.backend": "lexical", "index.chunk": "document"}
    write_lines("questions.jsonl", rows)
    (here / "ours.trec").write_text("a Q0 norvik.txt 1 9 ours\nb Q0 eskholm.md 1 9 ours\nb Q0 norvik.txt 2 8 ours\n")
    variants = {"bm25": {}, "ours": {"retrieve.method": "ours.trec"}}
    assert estimates(run(study, variants=variants), "mrr") == {"bm25": 1, "ours": 0.5}
    with pytest.raises(InputError, match="ranks whole documents"):
        run(study | {"index.chunk": "size"}, variants=variants)
