"""A search for failures: a random sample of every region, and then more questions where failure is most likely."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from judgelab.core.ownership import Ownership, starts_with
from judgelab.core.settings import Probability
from judgelab.stats.intervals import Interval, wilson
from judgelab.tables.files import Line, as_lines, read_lines
from judgelab.text.words import terms, words

REST, SMALL_SLICES = "other topics", "other slices"
BOILERPLATE = 0.5  # a term or title in a larger share of a slice's questions is not a topic
NAMING_SHARE, NAMING_WORDS = 0.6, 3
FIRST_QUESTIONS, QUESTIONS_PER_PICK = 2, 3
UNIFORM_SHARE = 0.25  # of the budget; large regions get their part of it if that is more than FIRST_QUESTIONS
BUDGET_PER_REGION, BUDGET_PER_PICK = 7, 60  # so a larger budget has more regions, and more picks in a round
PRIOR_QUESTIONS = 2  # the weight of the slice's failure rate, as a prior for a region's
OPTIMISM = 1.0  # standard deviations
# Positions in the pool give each question's share of failed trials, or NaN where none was scored.
AskQuestions = Callable[[Sequence[int]], ArrayLike]
SEARCH_LOG = Path("data/search.jsonl")
SEARCH_FILE = Ownership("search", "Move it elsewhere.", starts_with(rb'{"format":1,"system":[^\n]*"region_size":'))
_COUNTS = dict.fromkeys(["questions", "asked", "unscored", "failures"], pl.Int64())
FINDINGS = pl.Schema(
    {
        **dict.fromkeys(["system", "metric", "slice", "topic"], pl.String()),
        **_COUNTS,
        **dict.fromkeys(["error_rate", "lo", "hi"], pl.Float64()),
        **dict.fromkeys(["failed_question", "failed_answer"], pl.String()),
    }
)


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
        if size < left[name]:  # a topic that takes all the rest of its slice adds no region
            most -= 1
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
    """Single characters are left out: they are the t of "isn't", or half of a Chinese word."""
    return {term for term in terms(text) if len(term) > 1}


def _named(term: str, questions: list[str]) -> str:
    """A topic's name: the words in most of its questions, always including the one that they were grouped by."""
    held = Counter(word for question in questions for word in dict.fromkeys(words(question)) if _topic_terms(word))
    own = next((word for word, _ in held.most_common() if term in terms(word)), term)
    common = [word for word, count in held.most_common(NAMING_WORDS) if count >= NAMING_SHARE * len(questions)]
    return ", ".join(common if own in common else [own, *common[: NAMING_WORDS - 1]])


def regions_for(pool: pl.DataFrame, documents: pl.DataFrame, budget: int) -> pl.DataFrame:
    """As many regions as the budget can sample, each large enough for a targeted round as well."""
    smallest = max(FIRST_QUESTIONS + QUESTIONS_PER_PICK, len(pool) // budget)
    regions = find_regions(pool, documents, max(budget // BUDGET_PER_REGION, 1), smallest)
    return regions.with_columns(overlap=_overlaps(pool, documents))


def _overlaps(pool: pl.DataFrame, documents: pl.DataFrame) -> pl.Series:
    """The share of each question's terms that its gold documents hold; 1 where it has none."""
    gold = documents.filter(pl.col("doc_id").is_in(pool["gold_doc_ids"].explode().implode()))
    texts = gold.select("doc_id", pl.concat_str("title", "text", separator=" ", ignore_nulls=True))
    held = {doc_id: set(terms(text)) for doc_id, text in texts.iter_rows()}
    shares = []
    for question, doc_ids in pool["question", "gold_doc_ids"].iter_rows():
        sources = [held[doc_id] for doc_id in doc_ids if doc_id in held]
        found = [any(term in source for source in sources) for term in terms(question)]
        shares.append(sum(found) / len(found) if sources and found else 1.0)
    return pl.Series(shares, dtype=pl.Float64)


def search(regions: pl.DataFrame, ask: AskQuestions, budget: int, seed: int) -> pl.DataFrame:
    """A row for each question asked, in order: `at`, `slice`, `topic`, `region_size`, `targeted` and `error`.

    `regions` has the `slice`, `topic` and `overlap` of each question of the pool. After the random round, a region's
    questions are asked from the least overlap up: those worded unlike their source are the hardest to retrieve for.
    No question is asked twice.
    """
    region = regions.select(pl.struct("slice", "topic").rank("dense").cast(int) - 1).to_series().to_numpy()
    sizes, rng = np.bincount(region), np.random.default_rng(seed % 2**32)
    slices = np.zeros(len(sizes), int)
    slices[region] = regions["slice"].rank("dense").to_numpy()
    queues = [rng.permutation(np.flatnonzero(region == number)).tolist() for number in range(len(sizes))]
    proportional = (sizes * UNIFORM_SHARE * budget / len(region)).round().astype(int)
    first = sizes if budget >= len(region) else proportional.clip(FIRST_QUESTIONS).clip(max=sizes)
    overlap = regions["overlap"].to_list()
    for queue, count in zip(queues, first, strict=True):
        queue[count:] = sorted(queue[count:], key=overlap.__getitem__)
    asked: list[int] = []
    errors, wanted = np.empty(0), first
    while wanted.any():
        batch = [queue.pop(0) for queue, count in zip(queues, wanted, strict=True) for _ in range(count)]
        errors = np.append(errors, np.asarray(ask(batch), float))
        asked += batch
        tries, failures = (np.bincount(region[asked], each, len(sizes)) for each in (None, np.nan_to_num(errors)))
        room = min(budget - len(asked), QUESTIONS_PER_PICK * max(budget // BUDGET_PER_PICK, 1))
        wanted = _next_round(tries, failures, sizes - tries, slices, room)
    return regions[asked].with_columns(
        at=pl.Series(asked),
        region_size=sizes[region[asked]],
        targeted=np.arange(len(asked)) >= first.sum(),
        error=pl.Series(errors).fill_nan(None),
    )


def _next_round(tries: np.ndarray, failures: np.ndarray, left: np.ndarray, slices: np.ndarray, room: int) -> np.ndarray:
    """How many questions each region gets, by an upper confidence bound on its failure rate.

    Regions borrow from their slice, which matters while each has only a few answers. A pick that is still to be asked
    narrows its region's bound, so that a round spreads over regions that look alike.
    """
    in_slice = ((np.bincount(slices, failures) + 1) / (np.bincount(slices, tries) + 2))[slices]
    rate = (failures + PRIOR_QUESTIONS * in_slice) / (tries + PRIOR_QUESTIONS)
    wanted = np.zeros(len(tries), int)
    while wanted.sum() < min(room, left.sum()):
        bound = rate + OPTIMISM * np.sqrt(rate * (1 - rate) / (tries + wanted + PRIOR_QUESTIONS + 1))
        best = np.where(wanted < left, bound, -np.inf).argmax()
        wanted[best] += min(QUESTIONS_PER_PICK, left[best] - wanted[best], room - wanted.sum())
    return wanted


def error_rate(asked: pl.DataFrame) -> Interval | None:
    """The system's error rate on the pool, as a stratified sample of the random round alone.

    Later questions were chosen for failing, and a region was left once it looked good, so even the mean within a
    region is biased. Unscored questions are left out; None when all were. The interval is Wilson's at Kish's
    effective size: two answers per region are too few to estimate the gain from stratifying.
    """
    weight = pl.col("region_size") / pl.len().over("slice", "topic")
    sample = asked.filter(~pl.col("targeted")).with_columns(weight=weight)
    errors, weights = sample.drop_nulls("error")["error", "weight"].to_numpy().T
    if not len(errors):
        return None
    return wilson(np.average(errors, weights=weights), weights.sum() ** 2 / (weights**2).sum())


class Asked(Line):
    system: str
    metric: str
    question_id: str
    question: str
    answer: str | None = None
    slice: str
    topic: str
    region_size: int
    targeted: bool
    error: Probability | None = None  # the share of its trials that failed


def write_search(asked: pl.DataFrame) -> None:
    SEARCH_FILE.write(SEARCH_LOG, as_lines(Asked(**row) for row in asked.iter_rows(named=True)))


def read_findings() -> pl.DataFrame:
    """A row for the whole search, and then one for each region, most failures first. Empty before any search.

    Only the first row has an error rate. In no row is failures / asked an estimate of it.
    """
    lines = [line.model_dump() for line in read_lines(SEARCH_LOG, Asked)]
    if not lines:
        return FINDINGS.to_frame()
    asked = pl.DataFrame(lines, schema_overrides={"error": pl.Float64, "answer": pl.String})
    failed = pl.col("error") > 0
    regions = asked.group_by("system", "metric", "slice", "topic", maintain_order=True).agg(
        questions=pl.col("region_size").first(),
        asked=pl.len(),
        unscored=pl.col("error").null_count(),
        failures=failed.sum(),
        failed_question=pl.col("question").filter(failed).first(),
        failed_answer=pl.col("answer").filter(failed).first(),
    )
    whole = regions.select(pl.first("system", "metric"), pl.sum(*_COUNTS), slice=pl.lit("all"), topic=pl.lit("all"))
    rate = dict(zip(("error_rate", "lo", "hi"), map(float, error_rate(asked) or ()), strict=False))
    rows = [whole.row(0, named=True) | rate, *regions.sort("failures", descending=True, maintain_order=True).to_dicts()]
    return pl.DataFrame(rows, FINDINGS)
