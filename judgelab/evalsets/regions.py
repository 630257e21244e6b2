"""Regions of a pool of questions: a slice, and a topic within it."""

from collections import Counter

import polars as pl

from judgelab.text import terms, words

REST, SMALL_SLICES = "other topics", "other slices"
BOILERPLATE = 0.5  # a term or title that more of a slice holds is no topic within it
NAMING_SHARE, NAMING_WORDS = 0.6, 3


def find_regions(questions: pl.DataFrame, documents: pl.DataFrame, most: int, smallest: int) -> pl.DataFrame:
    """Each question's `slice` and `topic`, in at most `most` regions. A topic has at least `smallest` questions.

    A topic is the questions of a slice that share a term, or whose gold document has the same title. The largest is
    split off first, and so on among those left. So titles are used where they group more questions than words do.
    """
    slices = questions["slice"].fill_null("all")
    largest = [name for name, _ in Counter(slices).most_common()]
    if len(largest) > most:
        slices = slices.set(~slices.is_in(largest[: most - 1]), SMALL_SLICES)
    keys = _keys(questions.with_columns(slices), documents)
    left, topics = Counter(slices), [REST] * len(questions)
    while len(keys):
        groups = keys.group_by("slice", "is_title", "key").agg("at", size=pl.len())
        group = groups.sort("size", "is_title", "slice", "key", descending=[True, True, False, False]).row(0)
        name, is_title, key, members, size = group
        most -= size < left[name]  # the last of a slice's questions make no further region
        if size < smallest or most < len(left):
            break
        topic = key if is_title else _named(key, questions["question"].gather(members).to_list())
        for at in members:
            topics[at] = topic
        left[name] -= size
        keys = keys.filter(~pl.col("at").is_in(members))
    return pl.DataFrame({"slice": slices, "topic": topics}, {"slice": pl.String, "topic": pl.String})


def _keys(questions: pl.DataFrame, documents: pl.DataFrame) -> pl.DataFrame:
    """One row for each term of each question, and one for its title."""
    rows = questions.select("slice", at=pl.int_range(pl.len()), doc_id=pl.col("gold_doc_ids").list.first())
    rows = rows.with_columns(in_slice=pl.len().over("slice"))
    found = pl.Series([sorted(_topic_terms(question)) for question in questions["question"]], dtype=pl.List(pl.String))
    by_term = rows.with_columns(key=found, is_title=False).explode("key")
    by_title = rows.join(documents.select("doc_id", key="title"), on="doc_id").with_columns(is_title=True)
    keys = pl.concat([by_term, by_title]).drop_nulls("key").sort("at")
    return keys.filter(pl.len().over("slice", "is_title", "key") <= BOILERPLATE * pl.col("in_slice"))


def _topic_terms(text: str) -> set[str]:
    """One character names nothing: it is the t of "isn't", or half a Chinese word."""
    return {term for term in terms(text) if len(term) > 1}


def _named(term: str, questions: list[str]) -> str:
    """The words that most of the questions hold, and always the one that they were grouped by."""
    held = Counter(word for question in questions for word in dict.fromkeys(words(question)) if _topic_terms(word))
    own = next((word for word, _ in held.most_common() if term in terms(word)), term)
    common = [word for word, count in held.most_common(NAMING_WORDS) if count >= NAMING_SHARE * len(questions)]
    return ", ".join(common if own in common else [own, *common[: NAMING_WORDS - 1]])
