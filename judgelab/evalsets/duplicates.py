"""Questions that repeat each other: by string, by meaning, or by the fact that they ask about."""

from collections.abc import Sequence

import polars as pl

from judgelab.text.words import terms, words

# `first` and `second` are positions. A pair has the first of these kinds that holds.
DUPLICATE_KINDS = ("string", "meaning", "fact")
PAIRS = pl.Schema({"first": pl.Int64(), "second": pl.Int64(), "kind": pl.String(), "similarity": pl.Float64()})

SHARED_WEIGHT = 0.8  # of all the terms of the two texts
MOST_HOLDERS = 100  # a term in more texts than this proposes no candidate pairs

# A search ignores these, but they change what a question asks.
_ASKING_WORDS = frozenset(["who", "when", "where", "why"])
_NO_FACT = ["", "yes", "no", "true", "false"]


def near_duplicates(texts: Sequence[str]) -> pl.DataFrame:
    """PAIRS of texts, with `first` < `second`.

    Texts are the same by string when they have the same words, whatever the case and punctuation. They are the same
    by meaning when they share most of their terms, weighted by rarity.
    Among texts that are the same by string the earliest stands for the rest, so many copies give few pairs.
    """
    rows = _wordings(texts)
    pairs = pl.concat([_linked(rows, rows, "string"), _by_meaning(_earliest(rows), rows)])
    return _once(pairs.rename({"first": "second", "second": "first"}).filter(pl.col("first") < pl.col("second")))


def duplicate_questions(questions: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """PAIRS with `second` in `others`: near duplicates, and those that share a span, or a document and reference."""
    ours, theirs = _wordings(questions["question"].to_list()), _wordings(others["question"].to_list())
    by_fact = _linked(_facts(questions), _facts(others), "fact")
    return _once(pl.concat([_linked(ours, theirs, "string"), _by_meaning(ours, theirs), by_fact]))


def _wordings(texts: Sequence[str]) -> pl.DataFrame:
    rows = pl.DataFrame({"text": texts, "key": map(_plain, texts)}, {"text": pl.String, "key": pl.String})
    return rows.with_row_index("at").filter(pl.col("key") != "")


def _plain(text: str) -> str:
    return " ".join(words(text))


def _facts(questions: pl.DataFrame) -> pl.DataFrame:
    rows = questions.select("gold_spans", "gold_doc_ids", "references", at=pl.int_range(pl.len()))
    spans = rows.select("at", "gold_spans").explode("gold_spans").unnest("gold_spans")
    answers = rows.drop("gold_spans").explode("gold_doc_ids").explode("references").drop_nulls()
    answers = answers.with_columns(references=pl.Series(map(_plain, answers["references"]), dtype=pl.String))
    answers = answers.filter(~pl.col("references").is_in(_NO_FACT))
    by_span = spans.select("at", key=pl.format("span {} {} {}", "start", "end", "doc_id"))
    by_answer = answers.select("at", key=pl.format("answer {}: {}", "references", "gold_doc_ids"))
    return pl.concat([by_span, by_answer]).drop_nulls()


def _earliest(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.unique("key", keep="first", maintain_order=True)


def _linked(rows: pl.DataFrame, others: pl.DataFrame, kind: str, similarity: str | float = 1.0) -> pl.DataFrame:
    """Pair each row with the earliest of `others` that has the same key."""
    found = rows.join(_earliest(others), on="key")
    return found.select(first="at", second="at_right", kind=pl.lit(kind), similarity=similarity).cast(PAIRS)


def _by_meaning(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    distinct = _earliest(pl.concat([rows, others]))
    alike = _sharing_terms(distinct["text"].to_list())
    alike = pl.concat([alike, alike.select(a="b", b="a", similarity="similarity")])
    alike = alike.with_columns(key=distinct["key"].gather(alike["a"]), other_key=distinct["key"].gather(alike["b"]))
    return _linked(rows.join(alike, on="key").with_columns(key="other_key"), others, "meaning", "similarity")


def _once(pairs: pl.DataFrame) -> pl.DataFrame:
    pairs = pairs.select(PAIRS.names()).with_columns(pl.col("similarity").round(3))
    pairs = pairs.sort("first", "second", pl.col("kind").cast(pl.Enum(DUPLICATE_KINDS)), -pl.col("similarity"))
    return pairs.unique(["first", "second"], keep="first", maintain_order=True)


def _sharing_terms(texts: list[str]) -> pl.DataFrame:
    """Weighted Jaccard similarity, with prefix filtering (Chaudhuri et al. 2006).

    Two texts that are alike enough must share one of the rarest few terms of each, so only such pairs are compared.
    """
    found = [sorted({*terms(text), *_ASKING_WORDS.intersection(words(text))}) for text in texts]
    held = pl.DataFrame({"term": pl.Series(found, dtype=pl.List(pl.String))}).with_columns(a=pl.int_range(pl.len()))
    held = held.explode("term").drop_nulls().with_columns(weight=(1 + len(texts) / pl.len().over("term")).log())
    held = held.sort("a", -pl.col("weight"), "term").with_columns(total=pl.col("weight").sum().over("a"))
    rarer = pl.col("weight").cum_sum().over("a") - pl.col("weight")
    prefixes = held.lazy().filter(rarer <= (1 - SHARED_WEIGHT) * pl.col("total") + 1e-9)
    prefixes = prefixes.filter(pl.len().over("term") <= MOST_HOLDERS).select("a", "term")
    candidates = prefixes.join(prefixes.rename({"a": "b"}), on="term").filter(pl.col("a") < pl.col("b"))
    shared = (
        candidates.select("a", "b")
        .unique()
        .join(held.lazy(), on="a")
        .join(held.lazy().select("term", b="a", other_total="total"), on=["b", "term"])
        .group_by("a", "b")
        .agg(pl.sum("weight"), both=(pl.col("total") + pl.col("other_total")).first())
    )
    similarity = (pl.col("weight") / (pl.col("both") - pl.col("weight"))).round(9)
    return shared.select("a", "b", similarity=similarity).filter(pl.col("similarity") >= SHARED_WEIGHT).collect()
