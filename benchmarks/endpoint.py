"""What the LLM judge's triad costs a record, against a mock server in another process.

    python -m benchmarks.endpoint [--records 1280]

A record has 3 contexts of 100 words and an answer of 3 sentences. CPU is this process's, without imports.
"""

import argparse
import os
import random
import tempfile
import time

from judgelab.graders.base import Record, Verdict
from judgelab.graders.llm.context_relevance import context_relevance
from judgelab.graders.llm.groundedness import groundedness
from judgelab.graders.llm.pointwise import answer_relevance
from judgelab.graders.llm.settings import LlmJudgeSettings
from tests.mock_endpoint import mock_process, stats

LATENCY = 0.2
CONCURRENCY = 64
# Five letters a word on average, as in English prose.
WORDS = """the of and in was harbour river market northern council founded century bridge trade mayor festival
    village export timber coast winter island people built old road for with by its large stone""".split()  # noqa: SIM905


def sentence(generator: random.Random, words: int) -> str:
    return " ".join(generator.choices(WORDS, k=words)).capitalize() + "."


def make_record(number: int) -> Record:
    generator = random.Random(number)
    contexts = tuple(" ".join(sentence(generator, 20) for _ in range(5)) for _ in range(3))
    answer = " ".join(sentence(generator, 14) for _ in range(3))
    return Record(f"What {sentence(generator, 10).lower()[:-1]}?", answer, contexts)


def triad(records: list[Record], settings: LlmJudgeSettings) -> list[Verdict]:
    graders = (context_relevance, groundedness, answer_relevance)
    return [verdict for grade in graders for verdict in grade(records, settings)]


def timed(records: list[Record], settings: LlmJudgeSettings) -> tuple[float, float]:
    """Milliseconds of CPU a record, and records a second."""
    wall, cpu = time.perf_counter(), time.process_time()
    verdicts = triad(records, settings)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert all(verdict.status == "ok" for verdict in verdicts)
    return 1000 * cpu / len(records), len(records) / wall


def main(count: int) -> None:
    records = [make_record(number) for number in range(count)]
    with mock_process(latency=LATENCY) as url:
        settings = LlmJudgeSettings(model="mock", base_url=url, concurrency=CONCURRENCY)
        triad([make_record(count)], settings)
        before = stats(url)
        cpu, speed = timed(records, settings)
        cached_cpu, _ = timed(records, settings)
        sent = {name: (total - before[name]) / count for name, total in stats(url).items()}
    ceiling = CONCURRENCY / LATENCY / sent["requests"]
    print(f"records                     {count:,}, of {sum(map(len, records[0].contexts)):,} characters of context")
    print(f"calls a record              {sent['requests']:.2f}")
    print(f"prompt characters a record  {sent['prompt_chars']:,.0f}, with schemas")
    print(f"client CPU a record         {cpu:.2f} ms ({cached_cpu:.2f} ms from the cache)")
    print(f"records a second            {speed:.1f}, {speed / ceiling:.0%} of the {ceiling:.0f} that the server allows")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1280)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["JUDGELAB_CACHE"] = cache
        main(parser.parse_args().records)
