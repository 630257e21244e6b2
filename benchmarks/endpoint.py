"""What the triad costs a record, against a mock server. A record has 3 contexts of 100 words and 3 sentences."""

import math
import random
from collections.abc import Iterator

from benchmarks.measuring import Row, figure, measure
from benchmarks.peers import triad
from benchmarks.peers.environments import DEEPEVAL, INSPECT, RAGAS, TRULENS
from benchmarks.peers.server import SharedEndpoint, prompt_characters
from judgelab.core.paths import conf_file
from judgelab.graders.base import Record, Verdict
from judgelab.graders.llm.pointwise import grade_by_rubric
from judgelab.graders.llm.rubric import load_rubric
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.metrics.context_relevance import by_llm
from judgelab.graders.metrics.groundedness import groundedness

PEERS = {RAGAS: triad.ragas, DEEPEVAL: triad.deepeval, TRULENS: triad.trulens, INSPECT: triad.inspect}
RECORDS, LONG_RUN, LATENCY = 192, 1280, 0.2
# Five letters a word on average, as in English prose.
WORDS = """the of and in was harbour river market northern council founded century bridge trade mayor festival
    village export timber coast winter island people built old road for with by its large stone""".split()  # noqa: SIM905


def answer_relevance(records: list[Record], settings: LlmJudgeSettings) -> list[Verdict]:
    return grade_by_rubric(records, load_rubric(conf_file("rubrics/answer_relevance.yaml")), settings)


def sentence(generator: random.Random, words: int) -> str:
    return " ".join(generator.choices(WORDS, k=words)).capitalize() + "."


def make_record(number: int) -> tuple[str, str, list[str]]:
    generator = random.Random(number)
    contexts = [" ".join(sentence(generator, 20) for _ in range(5)) for _ in range(3)]
    answer = " ".join(sentence(generator, 14) for _ in range(3))
    return f"What {sentence(generator, 10).lower()[:-1]}?", answer, contexts


def ours(data):
    settings = LlmJudgeSettings(model="mock", base_url=data["url"], concurrency=triad.CONCURRENCY)

    def judge(rows):
        records = [Record(question, answer, tuple(contexts)) for question, answer, contexts in rows]
        graders = (by_llm, groundedness, answer_relevance)
        return [verdict.score for grade in graders for verdict in grade(records, settings) if verdict.status == "ok"]

    return triad.warmed_up(judge, data)


def costs(driver, peer=None, count=RECORDS) -> dict[str, float | str]:
    records = [make_record(number) for number in range(count + 1)]
    with SharedEndpoint(latency=LATENCY) as server:
        data = {"url": server.url, "warm_up": records[:1], "records": records[1:]}
        outcome = measure(driver, data, peer, calls=(1, 1))["triad"]
    if not isinstance(outcome, str) and sum(math.isfinite(score) for score in outcome.values) != 3 * count:
        outcome = "left rows unscored"
    return {
        "calls": figure(outcome, lambda _: server.requests / len(records)),
        "characters": figure(outcome, lambda _: sum(map(prompt_characters, server.calls)) / len(records)),
        "cpu": figure(outcome, lambda timing: 1000 * timing.cpu / count),
        "speed": figure(outcome, lambda timing: count / timing.wall),
    }


def rows() -> Iterator[Row]:
    own, peers = costs(ours), {peer: costs(driver, peer) for peer, driver in PEERS.items()}

    def row(work: str, name: str, **target) -> Row:
        return Row(f"Triad: {work}", own[name], {peer: figures[name] for peer, figures in peers.items()}, **target)

    yield row("calls per record", "calls")
    yield row("prompt characters per record", "characters")
    yield row("client CPU per record, ms", "cpu", target=1 / 4)
    yield row("records per second", "speed", target=2.5, more_is_better=True)
    allowed = {"what the server allows": triad.CONCURRENCY / LATENCY / 3}
    steady = costs(ours, count=LONG_RUN)["speed"]
    yield Row(f"Triad: records per second over {LONG_RUN:,}", steady, allowed, target=0.85, more_is_better=True)
