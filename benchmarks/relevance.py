"""How well each relevance method tells relevant contexts and answers from near misses.

    python benchmarks/relevance.py DATA [--cuts]

Each set's questions are halved. `--cuts` looks for the best cuts on one half; the table reports the other.
"""

import argparse
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from question_bootstrap import balanced_accuracy, with_interval

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.metrics import answer_relevance, context_relevance
from judgelab.graders.questions import Cuts
from judgelab.graders.settings import RelevanceSettings
from judgelab.rag.bm25 import bm25_scores, build_postings
from judgelab.stats.agreement import auc_of
from judgelab.text.words import sentence_spans

QUESTIONS = 200
METHODS = {  # each with the cuts to try
    "words": np.arange(0.1, 0.8, 0.05),
    "embedding": np.arange(0.2, 0.85, 0.05),
    "cross_encoder": np.arange(-8.0, 3.0),
}


class Case(NamedTuple):
    question: int
    record: Record
    relevant: bool


class Asked(NamedTuple):
    question: str
    paragraph: str
    span: str
    start: int


def sample(items: list, size: int = QUESTIONS) -> list:
    return random.Random(0).sample(items, min(size, len(items)))


def squad(path: Path) -> list[Asked]:
    return [
        Asked(qa["question"], paragraph["context"], qa["answers"][0]["text"], qa["answers"][0]["answer_start"])
        for article in json.loads(path.read_text(encoding="utf-8"))["data"]
        for paragraph in article["paragraphs"]
        for qa in paragraph["qas"]
        if qa["answers"]
    ]


def gold_and_retrieved(asked: list[tuple[str, list[str]]], corpus: list[str]) -> Iterator[Case]:
    """A gold passage, against the one that BM25 ranks highest of the rest."""
    ranked = bm25_scores(build_postings(pl.Series(corpus)), len(corpus), [question for question, _ in asked])
    for number, ((question, gold), scores) in enumerate(zip(asked, ranked, strict=True)):
        rival = next(corpus[place] for place in np.argsort(-scores) if corpus[place] not in gold)
        yield Case(number, Record(question, "", (gold[0],)), True)
        yield Case(number, Record(question, "", (rival,)), False)


def squad_contexts(asked: list[Asked]) -> Iterator[Case]:
    corpus = sorted({each.paragraph for each in asked})
    return gold_and_retrieved([(each.question, [each.paragraph]) for each in sample(asked)], corpus)


def scifact_contexts(folder: Path) -> Iterator[Case]:
    corpus = pl.read_ndjson(folder / "corpus.jsonl", schema=dict.fromkeys(["_id", "title", "text"], pl.String))
    texts = dict(corpus.select("_id", pl.col("title") + " " + pl.col("text")).rows())
    queries = dict(pl.read_ndjson(folder / "queries.jsonl", schema=dict.fromkeys(["_id", "text"], pl.String)).rows())
    qrels = pl.read_csv(folder / "qrels" / "test.tsv", separator="\t", infer_schema=False)
    gold = qrels.group_by("query-id", maintain_order=True).agg("corpus-id").rows()
    asked = [(queries[query], [texts[doc] for doc in docs]) for query, docs in sample(gold, QUESTIONS // 2)]
    return gold_and_retrieved(asked, list(texts.values()))


def conversations(path: Path, field: str) -> Iterator[Case]:
    """A turn's own passage or answer, against that of the furthest other turn of its conversation."""
    table = pl.read_parquet(path).filter(system="reference", slice="answerable")
    talks = [
        talk for _, talk in table.group_by(pl.col("question_id").str.split("<::>").list.first(), maintain_order=True)
    ]
    for number, talk in enumerate(talks):
        turns = [
            Record(row["question"], row["answer"], tuple(row["contexts"][:1]), history=tuple(row["history"]))
            for row in talk.rows(named=True)
        ]
        for place, turn in enumerate(turns):
            other = turns[0 if 2 * place >= len(turns) else -1]
            if other.contexts != turn.contexts:
                yield Case(number, turn, True)
                yield Case(number, replace(turn, **{field: getattr(other, field)}), False)


def squad_answers(asked: list[Asked], answer_of: Callable[[Asked], str]) -> Iterator[Case]:
    """An answer, against that of another question on another sentence of the same paragraph."""
    for number, own in enumerate(sample(asked)):
        others = (other for other in asked if other.paragraph == own.paragraph and sentence(other) != sentence(own))
        if other := next(others, None):
            yield Case(number, Record(own.question, answer_of(own), (own.paragraph,)), True)
            yield Case(number, Record(own.question, answer_of(other), (own.paragraph,)), False)


def sentence(asked: Asked) -> str:
    return next(asked.paragraph[start:end] for start, end in sentence_spans(asked.paragraph) if end > asked.start)


def span(asked: Asked) -> str:
    return asked.span


def swapped_answers(path: Path) -> Iterator[Case]:
    """A right answer with no contexts, against the same system's answer to another question."""
    rows = sample(pl.read_parquet(path).filter(human=1).select("system", "question", "answer").rows())
    rows.sort(key=lambda row: row[0])
    for number, (_, question, answer) in enumerate(rows):
        yield Case(number, Record(question, answer), True)
        yield Case(number, Record(question, rows[number - 1][2]), False)


def rated_answers(path: Path) -> Iterator[Case]:
    """Answers that people rated excellent, against those that they rated bad."""
    table = pl.read_parquet(path).filter(pl.col("rating").is_in(["Excellent", "Bad"]))
    rows = sample(table.unique("question", keep="first", maintain_order=True).rows(named=True))
    for number, row in enumerate(rows):
        yield Case(number, Record(row["question"], row["answer"]), row["rating"] == "Excellent")


def load(data: Path) -> dict[str, dict[str, list[Case]]]:
    english, chinese = squad(data / "qa" / "squad2_half_dev.json"), squad(data / "qa" / "xquad.zh.json")
    mtrag = data / "groundedness" / "mtrag.parquet"
    tasks = {
        "contexts": {
            "SQuAD": squad_contexts(english),
            "SciFact": scifact_contexts(data / "retrieval" / "scifact"),
            "MTRAG turns": conversations(mtrag, "contexts"),
            "XQuAD zh": squad_contexts(chinese),
        },
        "answers": {
            "SQuAD spans": squad_answers(english, span),
            "SQuAD sentences": squad_answers(english, sentence),
            "EVOUNA": swapped_answers(data / "correctness" / "evouna_nq.parquet"),
            "MTRAG turns": conversations(mtrag, "answer"),
            "FeedbackQA": rated_answers(data / "ratings" / "feedbackqa.parquet"),
            "XQuAD spans zh": squad_answers(chinese, span),
            "XQuAD sentences zh": squad_answers(chinese, sentence),
        },
    }
    return {task: {name: list(cases) for name, cases in sets.items()} for task, sets in tasks.items()}


def scores(task: str, method: str, cases: list[Case], cuts: Cuts) -> np.ndarray:
    arguments = method, [case.record for case in cases], RelevanceSettings(), cuts
    if task == "contexts":
        return np.array([verdict.parts[0].score for verdict in context_relevance.grade_contexts(*arguments)])
    return np.array([verdict.score for verdict in answer_relevance.grade_answers(*arguments)])


def truth(cases: list[Case]) -> np.ndarray:
    return np.array([case.relevant for case in cases])


def print_cuts(task: str, sets: dict[str, list[Case]]) -> None:
    for method, grid in METHODS.items():
        for is_chinese in (False, True):
            halves = [
                [c for c in cases if c.question % 2 == 0]
                for name, cases in sets.items()
                if name.endswith("zh") == is_chinese
            ]
            accuracy = {
                round(float(cut), 2): np.mean(
                    [
                        balanced_accuracy(scores(task, method, half, Cuts(cut, cut)) >= PASS_MARK, truth(half))
                        for half in halves
                    ]
                )
                for cut in grid
            }
            print(
                task,
                method,
                "zh" if is_chinese else "en",
                *(f"{cut}: {value:.3f}" for cut, value in accuracy.items()),
                sep="  ",
            )


def print_table(task: str, sets: dict[str, list[Case]]) -> None:
    cuts = context_relevance.CONTEXT_CUTS if task == "contexts" else answer_relevance.ANSWER_CUTS
    print(f"\n| {task} | n | length | {' | '.join(METHODS)} |\n{'|---' * (3 + len(METHODS))}|")
    for name, cases in sets.items():
        half = [case for case in cases if case.question % 2 == 1]
        lengths = [len(case.record.contexts[0] if task == "contexts" else case.record.answer) for case in half]
        cells = [f"{auc_of(lengths, truth(half)):.2f}"]
        for method in METHODS:
            scored = scores(task, method, half, cuts[method])
            separation = with_interval(auc_of, [case.question for case in half], scored, truth(half))
            passed = scored >= PASS_MARK
            cells.append(f"{separation}; {passed[truth(half)].mean():.0%}, {passed[~truth(half)].mean():.0%}")
        print(f"| {name} | {len(half)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cuts", action="store_true")
    arguments = parser.parse_args()
    for task, sets in load(arguments.data).items():
        (print_cuts if arguments.cuts else print_table)(task, sets)
