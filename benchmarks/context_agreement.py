"""How often context agreement raises an alarm: on real retrieved passages, and on planted conflicts.

    python benchmarks/context_agreement.py DATA

The real rows have no labels for this, so each alarm is printed to be read. The planted cases in context_conflicts.jsonl
are model-written and model-labelled. Each has a twin, in which a compatible sentence replaces the conflicting one.
"""

import argparse
import json
import time
from pathlib import Path

import polars as pl

from judgelab.graders.base import Record
from judgelab.graders.judge import Judge
from judgelab.graders.settings import JudgeSettings

ROWS = 30  # of each real set; the cuts were chosen on later rows of the same order


def real(file: Path) -> list[Record]:
    table = pl.read_parquet(file).filter(pl.col("contexts").list.len() > 1)
    table = table.unique("contexts", keep="first", maintain_order=True).sort("question_id")
    rows = table.sample(fraction=1, shuffle=True, seed=0).head(ROWS).to_dicts()
    return [Record(r["question"], r["answer"], tuple(r["contexts"]), history=tuple(r.get("history", ()))) for r in rows]


def all_sets(data: Path) -> dict[str, list[Record]]:
    sets = {name: real(data / "groundedness" / f"{name}.parquet") for name in ("mtrag", "ragtruth_qa")}
    cases = pl.read_ndjson(Path(__file__).with_name("context_conflicts.jsonl")).to_dicts()
    for kind in ("conflicting", "compatible"):
        for case in cases:
            record = Record(case["question"], "", (case["first"], case["second"].format(case[kind])))
            sets.setdefault(f"{kind}, {case['domain']}", []).append(record)
    return sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--judge", type=json.loads, default={"backend": "local"}, help="the judge section, as JSON")
    options = parser.parse_args()
    judge = Judge(JudgeSettings(**options.judge))
    for name, records in all_sets(options.data).items():
        start = time.process_time()
        verdicts = judge.grade("context_agreement", records)
        seconds = (time.process_time() - start) / len(records)
        alarms = [(record, verdict) for record, verdict in zip(records, verdicts, strict=True) if verdict.score == 0]
        unscored = sum(verdict.score is None for verdict in verdicts)
        print(f"{name}: {len(alarms)} alarms in {len(records)} rows, {unscored} unscored, {seconds:.2f} CPU s a row")
        for record, verdict in alarms:
            print(f"    {record.question} {verdict.reason}")


if __name__ == "__main__":
    main()
