"""BM25 and retrieval metrics, in the peers."""

from statistics import fmean

DEPTH = 10
TREC_NAMES = {
    "hit": f"success_{DEPTH}",
    "precision": f"P_{DEPTH}",
    "recall": f"recall_{DEPTH}",
    "mrr": "recip_rank",
    "ndcg": f"ndcg_cut_{DEPTH}",
}


def bm25s_search(data):
    import bm25s
    import Stemmer

    retriever = bm25s.BM25()
    analysis = {"stopwords": data["stop_words"], "stemmer": Stemmer.Stemmer("english"), "show_progress": False}

    def index():
        retriever.index(bm25s.tokenize(data["passages"], **analysis), show_progress=False)
        return []

    def search(backend, queries):
        retriever.backend = backend
        found = retriever.retrieve(bm25s.tokenize(queries, **analysis), k=DEPTH, show_progress=False)
        return found.scores.sum(axis=1)

    return {
        "index": index,
        "numpy": lambda: search("numpy", data["queries"]),
        "compile": lambda: search("numba", data["queries"][:2]),
        "numba": lambda: search("numba", data["queries"]),
    }


def pytrec_metrics(data):
    import pytrec_eval

    gold = {str(query): dict.fromkeys(documents, 1) for query, documents in enumerate(data["gold"])}
    scores = [float(DEPTH - rank) for rank in range(DEPTH)]
    run = {str(query): dict(zip(found, scores, strict=True)) for query, found in enumerate(data["retrieved"])}

    def metrics():
        results = pytrec_eval.RelevanceEvaluator(gold, set(TREC_NAMES.values())).evaluate(run).values()
        return [fmean([result[name] for result in results]) for name in TREC_NAMES.values()]

    return {"metrics": metrics}
