"""Do questions written without a key rank retrieval variants as people's questions do?

    python benchmarks/questions.py DATA/qa/squad2_half_dev.json [--every 3] [--count 400] [--seeds 3] [--bm25-only]
                                                                [--local]

Variants are ranked by recall of the gold span, on the file's answerable questions and on ours. Embeddings are cached.
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

import polars as pl

from judgelab.cli.options import show
from judgelab.evalsets.rank_agreement import rank_agreement
from judgelab.evalsets.tasks import WritingSettings
from judgelab.evalsets.writers import LexicalWriter, LocalWriter
from judgelab.evalsets.writing import write_questions
from judgelab.graders.metrics.retrieval import retrieval_metrics
from judgelab.models.embedder import embed
from judgelab.rag.bm25 import build_postings
from judgelab.rag.chunking import IndexSettings, chunk_documents, chunk_texts
from judgelab.rag.retrieval import Index, RetrieveSettings, choose_embedder, retrieve
from judgelab.tables.documents import read_documents
from judgelab.tables.questions import read_questions

CHUNKINGS: list[dict[str, object]] = [{"sentences": 1}, {"sentences": 2}, {"chunk": "document"}]
HEADERS = ("none", "title")
DEPTHS = (1, 3, 10)


def build_indexes(documents: pl.DataFrame, dense: bool) -> dict[str, Index]:
    model, indexes = choose_embedder("auto", documents["text"].to_list()), {}
    for chunking, header in product(CHUNKINGS, HEADERS):
        chunks = chunk_documents(documents, IndexSettings.model_validate({**chunking, "header": header}))
        texts = chunk_texts(chunks)
        if dense:
            chunks = chunks.with_columns(embedding=pl.Series(embed(model, texts.to_list())))
        indexes[f"{chunking} {header}"] = Index(chunks, build_postings(texts), partial(embed, model, queries=True))
    return indexes


def recalls(questions: pl.DataFrame, indexes: dict[str, Index], methods: list[str]) -> pl.DataFrame:
    """One row for each variant and answerable question."""
    questions, tables = questions.filter("answerable"), []
    for (name, index), method in product(indexes.items(), methods):
        settings = RetrieveSettings.model_validate({"method": method, "k": max(DEPTHS)})
        spans = index.chunks["doc_id", "start", "end"].to_dicts()
        rankings = retrieve(index, [[question] for question in questions["question"]], settings)
        retrieved = pl.Series([[spans[at] for at in ranking] for ranking in rankings])
        for k in DEPTHS:
            value = retrieval_metrics(questions.with_columns(retrieved=retrieved.list.head(k)))["recall"]
            tables.append(
                questions.select(
                    "question_id", system=pl.lit(f"{name} {method} {k}"), method=pl.lit(method), k=k, value=value
                )
            )
    return pl.concat(tables)


def taus(ours: pl.DataFrame, theirs: pl.DataFrame) -> dict[str, float]:
    at_equal_k = {f"k={k}": rank_agreement(ours.filter(k=k), theirs.filter(k=k)).tau for k in DEPTHS}
    methods = theirs["method"].unique(maintain_order=True)
    by_method = {name: rank_agreement(ours.filter(method=name), theirs.filter(method=name)).tau for name in methods}
    return {"all": rank_agreement(ours, theirs).tau, **at_equal_k, **by_method}


def leads(table: pl.DataFrame) -> dict[str, float]:
    """How far BM25 is ahead of dense retrieval, in recall at 1."""
    means = dict(table.filter(k=1).group_by("method").agg(pl.mean("value")).iter_rows())
    return {"bm25_lead": means["bm25"] - means["dense"]} if "dense" in means else {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("squad", type=Path)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--every", type=int, default=3, help="use every Nth paragraph")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--bm25-only", action="store_true")
    parser.add_argument("--local", action="store_true", help="the local writer, and not the lexical one")
    options = parser.parse_args()
    documents = read_documents(options.squad)
    crowd, documents = read_questions(options.squad, documents), documents.gather_every(options.every)
    crowd = crowd.filter(pl.col("gold_doc_ids").list.first().is_in(documents["doc_id"].implode()))
    methods = ["bm25"] if options.bm25_only else ["bm25", "dense", "hybrid"]
    indexes = build_indexes(documents, dense=not options.bm25_only)
    theirs, rows = recalls(crowd, indexes, methods), []
    writer = LocalWriter() if options.local else LexicalWriter()
    for seed in range(options.seeds):
        for recipe in ("checked", "naive"):
            settings = WritingSettings.model_validate({"count": options.count, "recipe": recipe})
            ours = recalls(write_questions(documents, settings, writer, seed).questions, indexes, methods)
            rows.append({"set": recipe, "n": ours["question_id"].n_unique(), **taus(ours, theirs), **leads(ours)})
        # The most that a set of this size can be expected to reach: some of the crowd's questions against the rest.
        drawn = crowd["question_id"].sample(min(options.count, len(crowd) // 2), seed=seed)
        some = pl.col("question_id").is_in(drawn.implode())
        rows.append(
            {"set": "crowd", "n": len(drawn), **taus(theirs.filter(some), theirs.filter(~some)), **leads(theirs)}
        )
    print(f"{len(documents)} paragraphs, and {len(crowd):,} questions by the crowd")
    print(
        f"Kendall's tau over {theirs['system'].n_unique()} variants, at equal k, and by method; {options.seeds} seeds"
    )
    by_set = pl.DataFrame(rows).group_by("set", maintain_order=True)
    show(by_set.agg(pl.all().mean(), lowest=pl.min("all"), highest=pl.max("all")), as_json=False)


if __name__ == "__main__":
    main()
