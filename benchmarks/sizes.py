"""Each command, and its Python function, on a small input, a usual one and ten times that."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import judgelab
from benchmarks.measuring import Outcome, Row, figure, measure, run
from benchmarks.prose import Prose
from benchmarks.ranking import battle_frame, simulate

PEERS = ()
GROWTH = 12  # ten times the input may cost this many times the time
SYSTEMS = ("old", "new")
LABELLED = {"judge": "judge", "human": "human", "by": "system"}


def records(size: int) -> pl.DataFrame:
    """Two systems answer each question, with a sentence of its contexts and one that they make up."""
    prose, count = Prose(size), size // len(SYSTEMS)
    questions = pl.DataFrame({"question": prose.sentences(count, 10), "references": prose.sentences(count, 3)})
    table = questions.join(pl.DataFrame({"system": SYSTEMS}), how="cross")
    table = table.with_columns(contexts=pl.Series(prose.passages(3 * size)).reshape((size, 3)).arr.to_list())
    quoted = pl.col("contexts").list.first().str.split(". ").list.first()
    return table.with_columns(answer=quoted + ". " + pl.Series(prose.sentences(size, 14)))


def labels(size: int) -> pl.DataFrame:
    """A judge's scores of ten systems, and people's labels on a tenth of the rows."""
    rng, row = np.random.default_rng(size), pl.int_range(pl.len())
    judge = rng.beta(3, 1.5, size)
    table = pl.DataFrame({"judge": judge, "truth": rng.random(size) < judge, "known": rng.random(size) < 0.1})
    system = pl.format("system-{}", row % 10)
    return table.select("judge", human=pl.when("known").then("truth"), system=system, question_id=row // 10)


def battles(size: int) -> pl.DataFrame:
    return battle_frame(simulate(size, systems=20))


def documents(size: int) -> pl.DataFrame:
    """Each ends in a sentence that a question can be made of."""
    prose = Prose(size)
    names = prose.rng.choice(prose.words[1000:], 2 * size)
    years = prose.rng.integers(1200, 2000, size)
    facts = zip(prose.passages(size), names[:size], names[size:], years, strict=True)
    texts = [f"{text} {town.title()} was founded by {who.title()} in {year}." for text, town, who, year in facts]
    return pl.DataFrame({"text": texts})


class Case(NamedTuple):
    """`make` gives the input, which is saved as input.jsonl. Without it, the case reads what `score` wrote."""

    arguments: str
    function: Callable[[], object] | None
    make: Callable[[int], pl.DataFrame] | None
    unit: str
    sizes: tuple[int, int, int]


INPUT, RECORD_SIZES, ROW_SIZES = "input.jsonl", (20, 500, 5000), (1000, 20_000, 200_000)
CASES = {
    "score": Case(
        f"{INPUT} judge.backend=lexical --out run",
        lambda: judgelab.score(INPUT, backend="lexical"),
        records,
        "records",
        RECORD_SIZES,
    ),
    "compare": Case("run:old run:new", lambda: judgelab.compare("run:old", "run:new"), None, "records", RECORD_SIZES),
    "gate": Case(
        "run --min groundedness=0.01",
        lambda: judgelab.gate("run", min={"groundedness": 0.01}),
        None,
        "records",
        RECORD_SIZES,
    ),
    "audit": Case(
        f"{INPUT} --judge judge --human human --by system",
        lambda: judgelab.audit(INPUT, **LABELLED),
        labels,
        "rows",
        ROW_SIZES,
    ),
    "sample": Case(
        f"{INPUT} --judge judge --by system -n 200",
        lambda: judgelab.sample(INPUT, judge="judge", by="system", n=200),
        labels,
        "rows",
        ROW_SIZES,
    ),
    "estimate": Case(
        f"{INPUT} --judge judge --human human --by system",
        lambda: judgelab.estimate(INPUT, **LABELLED),
        labels,
        "rows",
        ROW_SIZES,
    ),
    "rank": Case(INPUT, lambda: judgelab.rank(INPUT), battles, "battles", ROW_SIZES),
    "questions": Case(f"{INPUT} generate=lexical", None, documents, "documents", (20, 500, 5000)),
}


def function_calls(data):
    """One call at each size, each with an empty cache, after one that pays for the imports."""
    name, folders = data

    def call(folder):
        os.chdir(folder)
        with tempfile.TemporaryDirectory() as cache:
            os.environ["JUDGELAB_CACHE"] = cache
            CASES[name].function()
        return []

    call(folders[0])
    return {str(folder): lambda folder=folder: call(folder) for folder in folders}


def growth(work: str, case: Case, outcomes: list[Outcome]) -> Row:
    small, usual, large = (figure(outcome, lambda timing: timing.cpu) for outcome in outcomes)
    sizes = [f"{size:,} {case.unit}" for size in case.sizes]
    return Row(f"{work}, {sizes[2]}, CPU s", large, {sizes[1]: usual}, GROWTH, beside={sizes[0]: small})


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as root:
        for name, case in CASES.items():
            folders = [Path(root) / (name if case.make else "score") / str(size) for size in case.sizes]
            if case.make:
                for folder, size in zip(folders, case.sizes, strict=True):
                    folder.mkdir(parents=True)
                    case.make(size).write_ndjson(folder / INPUT)
            command = ["judgelab", name, *case.arguments.split()]
            yield growth(f"`judgelab {name}`", case, [run(command, folder) for folder in folders])
            if case.function:
                called = measure(function_calls, (name, folders), calls=(1, 1))
                yield growth(f"`{name}()`", case, [called[str(folder)] for folder in folders])
