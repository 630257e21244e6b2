"""Questions that repeat each other: by string, by meaning, or by the fact that they ask about."""

from collections.abc import Sequence

import polars as pl

from judgelab.text.words import terms, words

# `first` and `second` are positions. A pair has the first of these kinds that holds.
DUPLICATE_KINDS = ("string", "meaning", "fact")
PAIRS = pl.Schema({"first": pl.Int64(), "second": pl.Int64(), "kind": pl.String(), "similarity": pl.Float64()})

SHARED_WEIGHT = 0.8  # of all the terms of the two texts
MOST_HOLDERS = 100  # a term that would bring more texts together than this proposes no pairs

# A search ignores these, but they change what a question asks.
_ASKING_WORDS = frozenset(["who", "when", "where", "why"])
_NO_FACT = ["", "yes", "no", "true", "false"]


def near_duplicates(texts: Sequence[str], others: Sequence[str] | None = None) -> pl.DataFrame:
    """Pairs within `texts` (`first` < `second`), or with `first` in `texts` and `second` in `others`.

    Texts are the same by string when they have the same words, whatever the case and punctuation. They are the same
    by meaning when they share most of their terms, weighted by rarity.
    Among texts that are the same by string the earliest stands for the rest, so many copies give few pairs.
    """
    everything = [*texts, *(() if others is None else others)]
    keys = pl.Series([_plain(text) for text in everything], dtype=pl.String)
    rows = pl.DataFrame({"key": keys}).with_columns(at=pl.int_range(pl.len())).filter(pl.col("key") != "")
    distinct = rows.unique("key", keep="first", maintain_order=True)
    alike = _sharing_terms([everything[at] for at in distinct["at"]])
    alike = alike.with_columns(a=distinct["key"].gather(alike["a"]), b=distinct["key"].gather(alike["b"]))
    if others is None:
        ours, theirs = distinct, distinct
        same = _linked(rows, None, "string")
    else:
        ours = rows.filter(pl.col("at") < len(texts))
        theirs = rows.filter(pl.col("at") >= len(texts)).with_columns(pl.col("at") - len(texts))
        same = _linked(ours, theirs, "string")
        alike = pl.concat([alike, alike.select(a="b", b="a", similarity="similarity")])
    meaning = alike.join(ours.select(a="key", first="at"), on="a").join(_earliest(theirs), left_on="b", right_on="key")
    return _once([same, meaning.select("first", second="at", kind=pl.lit("meaning"), similarity="similarity")])


def duplicate_questions(questions: pl.DataFrame, others: pl.DataFrame | None = None) -> pl.DataFrame:
    """`near_duplicates` of question tables, and pairs that share a gold span, or a document and reference."""
    wording = near_duplicates(questions["question"].to_list(), None if others is None else others["question"].to_list())
    return _once([wording, _linked(_facts(questions), None if others is None else _facts(others), "fact")])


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
    return rows.group_by("key").agg(pl.min("at"))


def _linked(rows: pl.DataFrame, others: pl.DataFrame | None, kind: str) -> pl.DataFrame:
    """Each row with the earliest that has its key: among `others`, or else among the rows themselves."""
    found = rows.join(_earliest(rows if others is None else others), on="key")
    if others is None:
        found = found.filter(pl.col("at_right") < pl.col("at")).select(at="at_right", at_right="at")
    return found.select(first="at", second="at_right").with_columns(kind=pl.lit(kind), similarity=1.0)


def _once(tables: list[pl.DataFrame]) -> pl.DataFrame:
    pairs = pl.concat(table.cast(PAIRS) for table in tables).with_columns(pl.col("similarity").round(3))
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
