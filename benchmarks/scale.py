"""Wall time, CPU time and peak memory of whole commands as their input grows.

    python benchmarks/scale.py score [--sizes 10000 100000 1000000] [--formats parquet csv jsonl] [--words 60]
    python benchmarks/scale.py varn [--sizes 1000 10000 100000]

`score` judges generated logs on the lexical back end. `varn` indexes an island of that many towns, and answers
1,000 questions by BM25 and by hybrid search. Each run is a process of its own, with empty caches.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate, chain, islice, product
from pathlib import Path

SYSTEMS = {"steady": 0.85, "hasty": 0.7, "wordy": 0.75, "careless": 0.5}  # how often each is right
SIZES = {"score": [10_000, 100_000, 1_000_000], "varn": [1_000, 10_000, 100_000]}
QUESTIONS_ASKED = 1000
SENTENCE_WORDS = 12

SYLLABLES = [a + b for a, b in product("bdfgklmnprstv", "aeiou")]
COMMON = ["the", "of", "and", "in", "to", "was", "is", "for", "with", "by", "on", "from"]
VOCABULARY = [*COMMON, *random.Random(0).sample(["".join(s) for s in product(SYLLABLES, repeat=3)], 50_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
TOPICS = ["budget", "capacity", "height", "length", "membership", "output", "price", "weight"]


def sentence(rng):
    return " ".join(rng.choices(VOCABULARY, cum_weights=ZIPF, k=SENTENCE_WORDS)).capitalize() + "."


def answers_to_a_question(rng, words):
    """Every system is shown the passage with the fact, most of the time, and two passages of its own."""
    name, topic, value = "".join(rng.choices(SYLLABLES, k=4)).title(), rng.choice(TOPICS), rng.randrange(10, 99_999)
    filler = words // SENTENCE_WORDS
    source = [f"The {topic} of {name} is {value}.", *(sentence(rng) for _ in range(filler))]
    for system, skill in SYSTEMS.items():
        contexts = [" ".join(sentence(rng) for _ in range(filler)) for _ in range(3)]
        if rng.random() < 0.9:
            contexts[rng.randrange(3)] = " ".join(source)
        said = value if rng.random() < skill else rng.randrange(10, 99_999)
        aside = rng.choice(source[1:]) if rng.random() < skill else sentence(rng)
        yield {
            "system": system,
            "question": f"What is the {topic} of {name}?",
            "contexts": contexts,
            "answer": f"The {topic} of {name} is {said}. {aside}",
            "reference": str(value),
        }


def write_logs(path, size, words):
    rng = random.Random(size)
    rows = islice(chain.from_iterable(answers_to_a_question(rng, words) for _ in range(size)), size)
    lines = path.with_suffix(".jsonl")
    if not lines.exists():
        with lines.open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    if path.suffix == ".parquet":
        # In a process of its own: a child starts with the peak memory of its parent.
        convert = "import sys, polars; polars.scan_ndjson(sys.argv[1]).sink_parquet(sys.argv[2])"
        subprocess.run([sys.executable, "-c", convert, lines, path], check=True)
    elif path.suffix == ".csv":
        with lines.open() as source, path.open("w", newline="") as file:
            table = csv.DictWriter(file, ["system", "question", "contexts", "answer", "reference"])
            table.writeheader()
            table.writerows(row | {"contexts": json.dumps(row["contexts"])} for row in map(json.loads, source))


def measure(*arguments):
    """Wall seconds, CPU seconds, peak megabytes, and the report's megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "from judgelab.cli.main import main; main()", *arguments, "--out", "out"]
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=folder, env=os.environ | {"JUDGELAB_CACHE": f"{folder}/cache"}, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"Failed: judgelab {' '.join(arguments)}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        page = Path(folder, "out/index.html").stat().st_size
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6, page / 1e6


def show(label, sizes, run):
    before = None
    for size in sizes:
        wall, cpu, peak, page = run(size)
        line = f"{label:8}{size:>10,}  wall {wall:6.1f} s  CPU {cpu:6.1f} s  peak {peak:5.0f} MB  report {page:.1f} MB"
        if before:
            line += f"  {size / before[0]:.0f}x the input: {wall / before[1]:.1f}x wall, {cpu / before[2]:.1f}x CPU"
        print(line, flush=True)
        before = size, wall, cpu


def score(folder, suffix, size, words):
    path = folder.absolute() / f"logs-{size}-{words}.{suffix}"
    if not path.exists():
        write_logs(path, size, words)
    return measure("score", str(path), "judge.backend=lexical")


def varn(method, towns):
    settings = [f"world.towns={towns}", f"questions.limit={QUESTIONS_ASKED}", f"retrieve.method={method}"]
    return measure("run", *settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=SIZES)
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--formats", nargs="+", default=["parquet", "csv", "jsonl"])
    parser.add_argument("--words", type=int, default=60, help="in each of a record's three contexts")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the generated logs for the next run")
    options = parser.parse_args()
    sizes = options.sizes or SIZES[options.task]
    if options.task == "varn":
        for method in ("bm25", "hybrid"):
            show(method, sizes, lambda towns, method=method: varn(method, towns))
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        for suffix in options.formats:
            show(suffix, sizes, lambda size, suffix=suffix: score(folder, suffix, size, options.words))


if __name__ == "__main__":
    main()
