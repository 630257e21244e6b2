"""A search for failures: a random look at every region, and then more questions where failure looks likeliest."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from judgelab.evalsets.regions import find_regions
from judgelab.stats.intervals import Interval, wilson
from judgelab.text import terms

FIRST_QUESTIONS, QUESTIONS_A_PICK = 2, 3
UNIFORM_SHARE = 0.25  # of the budget; large regions get their part of it if that is more than FIRST_QUESTIONS
BUDGET_A_REGION, BUDGET_A_PICK = 7, 60  # so a larger budget has more regions, and more picks in a round
PRIOR_QUESTIONS = 2  # what its slice's failure rate counts for in a region
OPTIMISM = 1.0  # standard deviations

# Positions in the pool give each question's share of failed trials, or NaN where none was scored.
Ask = Callable[[Sequence[int]], ArrayLike]


def regions_for(pool: pl.DataFrame, documents: pl.DataFrame, budget: int) -> pl.DataFrame:
    """As many regions as the budget can look into, none too small to be worth a second look."""
    smallest = max(FIRST_QUESTIONS + QUESTIONS_A_PICK, len(pool) // budget)
    regions = find_regions(pool, documents, max(budget // BUDGET_A_REGION, 1), smallest)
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


def search(regions: pl.DataFrame, ask: Ask, budget: int, seed: int) -> pl.DataFrame:
    """A row for each question asked, in order: `at`, `slice`, `topic`, `region_size`, `targeted` and `error`.

    `regions` has the `slice`, `topic` and `overlap` of each question of the pool. After the first look, a region's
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
        room = min(budget - len(asked), QUESTIONS_A_PICK * max(budget // BUDGET_A_PICK, 1))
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
        wanted[best] += min(QUESTIONS_A_PICK, left[best] - wanted[best], room - wanted.sum())
    return wanted


def error_rate(asked: pl.DataFrame) -> Interval | None:
    """The system's error rate on the pool, as a stratified sample of the first look alone.

    Later questions were chosen for failing, and a region was left once it looked good, so even the mean within a
    region is biased. Unscored questions are left out; None when all were. The interval is Wilson's at Kish's
    effective size: two answers a region are too few to measure what the regions save.
    """
    sample = asked.filter(~pl.col("targeted")).with_columns(
        weight=pl.col("region_size") / pl.len().over("slice", "topic")
    )
    errors, weights = sample.drop_nulls("error")["error", "weight"].to_numpy().T
    if not len(errors):
        return None
    return wilson(np.average(errors, weights=weights), weights.sum() ** 2 / (weights**2).sum())
