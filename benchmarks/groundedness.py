"""The no-key groundedness judges against people's labels. docs/groundedness.md has the results and the method.

python benchmarks/groundedness.py DATA_FOLDER [--only quality|plain|speed] [--write-weights]
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from judgelab.graders.base import PASS_MARK, Record
from judgelab.graders.grounding import calibration as methods
from judgelab.graders.grounding.calibration import SHIPPED_FILE, Calibration
from judgelab.graders.grounding.findings import FEATURES, Examination, Method, examine
from judgelab.graders.grounding.fitting import fit_combiner
from judgelab.graders.settings import GroundingSettings
from judgelab.stats.agreement import auc_of

SETS = {"MTRAG": "mtrag", "RAGTruth QA": "ragtruth_qa", "RAGTruth summaries": "ragtruth_summary", "BEGIN": "begin_wow"}
MOST_ROWS = 1200  # cuts BEGIN alone
PLAIN_ROWS = 30  # a set, where the model must read everything
TIMED_ROWS = 8
RESAMPLES = 1000
DEFAULT = GroundingSettings()
NOISY_OR = GroundingSettings(over_evidence="noisy_or")

Scores = dict[str, np.ndarray]  # by set; NaN for an answer without claims


@dataclass
class LabelledSet:
    records: list[Record]
    passed: np.ndarray
    questions: np.ndarray

    def head(self, rows: int) -> "LabelledSet":
        return LabelledSet(self.records[:rows], self.passed[:rows], self.questions[:rows])


Sets = dict[str, LabelledSet]


def load(folder: Path) -> Sets:
    """Shuffled with a seed, so that the first rows of a set are a random sample."""
    sets = {}
    for name, file in SETS.items():
        table = pl.read_parquet(folder / "groundedness" / f"{file}.parquet")
        table = table[np.random.default_rng(0).permutation(len(table))[:MOST_ROWS]]
        records = [
            Record(row["question"], row["answer"], tuple(row["contexts"]), history=tuple(row.get("history") or ()))
            for row in table.iter_rows(named=True)
        ]
        sets[name] = LabelledSet(records, table["human"].to_numpy() == 1, table["question_id"].to_numpy())
    return sets


class Judge:
    """A method's findings on every set, and for each set the weights fitted on the others."""

    def __init__(self, method: Method, sets: Sets) -> None:
        self.method, self.sets = method, sets
        self.found = self.examine(sets, DEFAULT)
        self.leaving_out = {name: self.fit(set(sets) - {name}) for name in sets}

    def examine(self, sets: Sets, settings: GroundingSettings) -> dict[str, list[Examination]]:
        return {name: list(examine(self.method, each.records, settings)) for name, each in sets.items()}

    def fit(self, names: Iterable[str]) -> Calibration:
        untrained = Calibration(weights=dict.fromkeys(FEATURES.get(self.method, ()), 0.0))
        labelled = [list(zip(self.found[name], self.sets[name].passed, strict=True)) for name in sorted(names)]
        return fit_combiner(labelled, untrained)

    def scores(self, settings: GroundingSettings = DEFAULT, sets: Sets | None = None) -> Scores:
        found = self.found if sets is None else self.examine(sets, settings)
        return {
            name: np.array([self.leaving_out[name].verdict(each, settings).score for each in found[name]], float)
            for name in found
        }


def resampled_aucs(scores: np.ndarray, labelled: LabelledSet) -> np.ndarray:
    """AUC on the scored rows, then on bootstrap resamples of their questions."""
    scored = ~np.isnan(scores)
    clusters = [np.flatnonzero(scored & (labelled.questions == key)) for key in np.unique(labelled.questions[scored])]
    draws = np.random.default_rng(0).integers(len(clusters), size=(RESAMPLES, len(clusters)))
    samples = [np.flatnonzero(scored), *(np.concatenate([clusters[index] for index in draw]) for draw in draws)]
    return np.array([auc_of(scores[rows], labelled.passed[rows]) for rows in samples], float)


def with_interval(values: np.ndarray) -> str:
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return f"{values[0]:.3f} ({low:.2f} to {high:.2f})"


def show(label: str, cells: Iterable[object]) -> None:
    print(f"| {label} | {' | '.join(map(str, cells))} |", flush=True)


def show_header(label: str, columns: Sequence[str]) -> None:
    print()
    show(label, columns)
    print("|---" * (len(columns) + 1) + "|")


def show_aucs(label: str, scores: Scores, sets: Sets) -> dict[str, np.ndarray]:
    aucs = {name: resampled_aucs(scores[name], sets[name]) for name in sets}
    show(label, [*map(with_interval, aucs.values()), with_interval(np.mean(list(aucs.values()), axis=0))])
    return aucs


def quality(sets: Sets, judges: dict[str, Judge]) -> None:
    show_header("AUC", [*sets, "mean"])
    best = judges["local"].scores()
    lengths = {name: -np.array([len(record.answer) for record in sets[name].records]) for name in sets}
    show_aucs("shorter answer", {name: np.where(np.isnan(best[name]), np.nan, lengths[name]) for name in sets}, sets)
    for method, judge in judges.items():
        for over_claims in ("min", "mean", "product"):
            show_aucs(f"`{method}`, {over_claims}", judge.scores(GroundingSettings(over_claims=over_claims)), sets)
        if method != "local":
            show_aucs(f"`{method}`, min, noisy-OR", judge.scores(NOISY_OR, sets), sets)
    show_aucs("`local`, min; no claims counted as 1", {name: np.nan_to_num(best[name], nan=1) for name in sets}, sets)
    show_header("`local` at the pass mark", list(sets))
    show("answers (of them without claims)", (f"{len(best[name])} ({np.isnan(best[name]).sum()})" for name in sets))
    for label, passed in (("grounded answers passed", True), ("ungrounded answers passed", False)):
        chosen = (best[name][(sets[name].passed == passed) & ~np.isnan(best[name])] for name in sets)
        show(label, (f"{np.mean(scores >= PASS_MARK):.0%}" for scores in chosen))


def against_plain(sets: Sets, local: Judge) -> None:
    sample = {name: each.head(PLAIN_ROWS) for name, each in sets.items()}
    plain = Judge("nli", sample)
    show_header(f"AUC on {PLAIN_ROWS} answers a set", [*sets, "mean"])
    ours, theirs = (show_aucs(f"`{each.method}`, min", each.scores(DEFAULT, sample), sample) for each in (local, plain))
    gains = [ours[name] - theirs[name] for name in sets]
    show("`local` less `nli`", map(with_interval, [*gains, np.mean(gains, axis=0)]))
    for over_claims in ("mean", "product"):
        show_aucs(f"`nli`, {over_claims}", plain.scores(GroundingSettings(over_claims=over_claims)), sample)
    for judge in (plain, local):
        show_aucs(f"`{judge.method}`, min, noisy-OR", judge.scores(NOISY_OR, sample), sample)


def speed(sets: Sets) -> None:
    show_header("CPU seconds per answer", [*sets, "all"])
    cpu_seconds("nli", sets["BEGIN"].records[-1:])  # loads the model
    times = {}
    for method, rows in (("lexical", MOST_ROWS), ("local", TIMED_ROWS), ("nli", TIMED_ROWS)):
        times[method] = np.array([cpu_seconds(method, each.records[:rows]) for each in sets.values()])
        times[method] = np.append(times[method], times[method].mean())
        show(f"`{method}`", (f"{seconds:.2g}" for seconds in times[method]))
    show("`nli` over `local`", (f"{ratio:.1f}" for ratio in times["nli"] / times["local"]))


def cpu_seconds(method: Method, records: Sequence[Record]) -> float:
    with tempfile.TemporaryDirectory() as empty_cache, patch.dict(os.environ, JUDGELAB_CACHE=empty_cache):
        start = time.process_time()
        methods.grade(method, records, DEFAULT)
        return (time.process_time() - start) / len(records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["quality", "plain", "speed"])
    parser.add_argument("--write-weights", action="store_true", help="fit the shipped weights on all the sets")
    options = parser.parse_args()
    sets = load(options.folder)
    if options.only in (None, "speed"):
        speed(sets)
    if options.only == "speed":
        return
    judges = {method: Judge(method, sets) for method in ("overlap", "lexical", "local")}
    if options.write_weights:
        weights = {method: judges[method].fit(sets).model_dump() for method in FEATURES}
        SHIPPED_FILE.write_text(json.dumps({"version": 1, **weights}, indent=2) + "\n")
    if options.only != "plain":
        quality(sets, judges)
    if options.only != "quality":
        against_plain(sets, judges["local"])


if __name__ == "__main__":
    main()
