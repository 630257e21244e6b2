"""Run every experiment on several seeds, and print the table of docs/findings.md.

python -m benchmarks.findings [--seeds 3] [--write]
"""

import argparse
import contextlib
import io
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.findings import judges, labels, questions, rag
from benchmarks.findings.finding import Finding, Measured, run
from judgelab.analysis.run import Run
from judgelab.core.progress import progress

FINDINGS = [each for part in (rag, judges, labels, questions) for each in vars(part).values() if type(each) is Finding]
PAGE = Path(__file__).parents[2] / "docs" / "findings.md"
START, END = "<!-- The table is written by benchmarks.findings. -->", "<!-- End of the table. -->"


def measure_all(seed: int) -> list[Measured]:
    @cache
    def tables_of(arguments: str) -> Run:
        with contextlib.redirect_stderr(io.StringIO()):
            return run(f"{arguments} seed={seed} world.seed={seed}")

    with progress(f"Seed {seed}", len(FINDINGS)) as advance:
        measured = []
        for finding in FINDINGS:
            measured.append(finding.measure(np.random.default_rng(seed), *map(tables_of, finding.runs)))
            advance(1)
    return measured


def row(finding: Finding, by_seed: tuple[Measured, ...]) -> str:
    figures, emerged = zip(*by_seed, strict=True)
    figure = finding.figure.format(**pl.DataFrame(figures).mean().row(0, named=True))
    verdict = "yes" if all(emerged) else f"**no**: {sum(emerged)} of {len(emerged)}"
    commands = " and ".join(f"`judgelab run {arguments}`" for arguments in finding.runs)
    then = f", then `judgelab.{finding.then}`" if finding.then else ""
    return f"| {finding.claim} | {figure} | {verdict} | {commands}{then} |"


def table(seeds: int) -> str:
    by_finding = zip(*map(measure_all, range(seeds)), strict=True)
    header = f"| Finding | Figure, as the mean of {seeds} seeds | In every seed | Command |"
    return "\n".join([header, "|---|---|---|---|", *map(row, FINDINGS, by_finding)])


def write(text: str) -> None:
    before, rest = PAGE.read_text(encoding="utf-8").split(START)
    _, after = rest.split(END)
    PAGE.write_text(f"{before}{START}\n\n{text}\n\n{END}{after}", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="also put the table into docs/findings.md")
    given = parser.parse_args()
    print(text := table(given.seeds))
    if given.write:
        write(text)
