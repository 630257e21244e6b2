"""How well correctness, the reference metrics and abstention agree with people.

    python benchmarks/correctness.py DATA

The correctness rules were tuned on EVOUNA's even-numbered questions, so only the odd ones are reported.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from question_bootstrap import with_interval

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.metrics import reference
from judgelab.graders.metrics.correctness import correctness
from judgelab.stats import agreement
from judgelab.stats.agreement import auc_of
from judgelab.text.abstention import is_abstention
from judgelab.text.words import sentence_spans

OVERLAPS = (reference.contains, reference.token_f1, reference.exact_match, reference.rouge_l, reference.bleu)
COLUMNS = ("question_id", "question", "answer", "references", "human")


def kappa(passed: np.ndarray, human: np.ndarray) -> float:
    counts = np.bincount(2 * passed + human, minlength=4).reshape(2, 2).astype(float)
    return float(agreement.kappa(counts, agreement.nominal([0, 1])))


def scored(table: pl.DataFrame) -> pl.DataFrame:
    rows = table.select("question", "answer", "references").rows()
    verdicts = correctness([Record(question, answer, references=tuple(texts)) for question, answer, texts in rows])
    return table.with_columns(
        correctness=pl.Series([verdict.score or 0.0 for verdict in verdicts]),
        **{metric.__name__: pl.Series([metric(*row[1:]) for row in rows]) for metric in OVERLAPS},
        length=pl.col("answer").str.len_chars(),
    )


def squad_cases(path: Path) -> Iterator[tuple]:
    """Right: the sentence that holds the answer, and another annotator's span. Wrong: another question's answer."""
    for article in json.loads(path.read_text(encoding="utf-8"))["data"]:
        for paragraph in article["paragraphs"]:
            text, answered = paragraph["context"], [qa for qa in paragraph["qas"] if qa["answers"]]
            for qa in answered:
                own, *spans = dict.fromkeys(answer["text"] for answer in qa["answers"])
                sentence = sentence_of(text, qa)
                others = [other for other in answered if sentence_of(text, other) != sentence]
                wrong = [
                    each for other in others[:1] for each in (other["answers"][0]["text"], sentence_of(text, other))
                ]
                for answer in [sentence, *spans[:1]]:
                    yield qa["id"], qa["question"], answer, [own], 1
                yield from ((qa["id"], qa["question"], answer, [own], 0) for answer in wrong if own not in answer)


def sentence_of(text: str, qa: dict) -> str:
    first = qa["answers"][0]
    begin, finish = first["answer_start"], first["answer_start"] + len(first["text"])
    return " ".join(text[start:end] for start, end in sentence_spans(text) if end > begin and start < finish)


def print_row(name: str, table: pl.DataFrame, statistic: Callable, metrics: list[str]) -> None:
    def cell(metric: str) -> str:
        scores = table[metric] >= PASS_MARK if statistic is kappa else table[metric]
        return with_interval(statistic, table["question_id"], scores, table["human"] == 1)

    print(f"| {name} | {len(table):,} | {' | '.join(map(cell, metrics))} |")


def print_head(title: str, metrics: list[str]) -> None:
    print(f"\n| {title} | n | {' | '.join(metrics)} |\n{'|---' * (len(metrics) + 2)}|")


def print_abstention(evouna: pl.DataFrame, mtrag: pl.DataFrame) -> None:
    """No set labels abstentions as such. These are rows where people's labels imply one, or rule one out."""
    written = mtrag.filter(system="reference")
    groups = {
        "MTRAG, people's answers to unanswerable questions": written.filter(slice="unanswerable"),
        "MTRAG, people's answers to answerable questions": written.filter(slice="answerable"),
        "EVOUNA, answers that people marked right": evouna.filter(human=1),
        "EVOUNA, answers that people marked wrong": evouna.filter(human=0),
    }
    print_head("answers", ["taken for abstentions"])
    for name, table in groups.items():
        print(f"| {name} | {len(table):,} | {sum(map(is_abstention, table['answer']))} |")


def main(data: Path) -> None:
    evouna = pl.read_parquet(data / "correctness" / "evouna_nq.parquet")
    mtrag = pl.read_parquet(data / "groundedness" / "mtrag.parquet")
    started = time.process_time()
    held_out = scored(evouna.filter(pl.col("question_id").cast(int) % 2 == 1))
    print(f"{len(held_out) / (time.process_time() - started):,.0f} rows a CPU second, for all six metrics")

    metrics = ["correctness", "contains", "token_f1", "exact_match"]
    print_head("kappa", metrics)
    print_row("EVOUNA, held-out questions", held_out, kappa, metrics)
    for (system,), rows in held_out.sort("system").group_by("system", maintain_order=True):
        print_row(f"of which {system}", rows, kappa, metrics)
    for name, file in (("SQuAD", "squad2_half_dev.json"), ("XQuAD Chinese", "xquad.zh.json")):
        cases = pl.DataFrame(squad_cases(data / "qa" / file), COLUMNS, orient="row")
        print_row(f"{name}, constructed", scored(cases), kappa, metrics)

    metrics = ["correctness", "token_f1", "rouge_l", "bleu", "length"]
    complete = pl.concat_list("^completeness_.$").list.median() == 4
    print_head("AUC", metrics)
    print_row("EVOUNA, held-out questions", held_out, auc_of, metrics)
    long_answers = scored(mtrag.filter(pl.col("system") != "reference").with_columns(human=complete.cast(int)))
    print_row("MTRAG, rated complete", long_answers, auc_of, metrics)
    print_abstention(evouna, mtrag)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
