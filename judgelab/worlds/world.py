"""A world: a simulated back end for every step of a study, whose truth is known."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from judgelab.arena.judges import PairJudge
from judgelab.core.hashing import uniform
from judgelab.evalsets.tasks import Writer
from judgelab.graders.base import as_records, record_hash
from judgelab.graders.judge import Grade
from judgelab.graders.settings import JudgeSettings
from judgelab.induction.model import FeedbackModel
from judgelab.rag.generation import Answer, Prompt
from judgelab.stats import Vector
from judgelab.tables.schemas import GENERATION, LABELS, TRUE_METRICS, conform
from judgelab.worlds.judge import NoisyJudge, world_pair_judge
from judgelab.worlds.orrin import agent, replies
from judgelab.worlds.orrin import corpus as orrin_corpus
from judgelab.worlds.orrin.feedback import SimulatedFeedbackModel
from judgelab.worlds.orrin.settings import AGENTS, AgentKnobs
from judgelab.worlds.settings import Knobs
from judgelab.worlds.varn import corpus, generator, questions, reading
from judgelab.worlds.varn.judge import VarnJudge
from judgelab.worlds.varn.writer import SimulatedWriter

AGENT_TRIALS = 2
_CLAIMS = pl.List(pl.Struct(dict.fromkeys(("town", "attribute", "value"), pl.String())))


@dataclass(frozen=True)
class World(ABC):
    knobs: Knobs
    seed: int

    judge_class: ClassVar[type[NoisyJudge]]
    # Its records also hold the claims that each answer makes.
    generation = pl.Schema(
        {**GENERATION, "truth": pl.Struct({**dict.fromkeys(TRUE_METRICS, pl.Float64()), "claims": _CLAIMS})}
    )

    @abstractmethod
    def tables(self) -> dict[str, pl.DataFrame]:
        """Any of `documents`, `facts` and `logs`."""

    @abstractmethod
    def questions(self, facts: pl.DataFrame) -> pl.DataFrame: ...

    @abstractmethod
    def answers(self, prompts: Sequence[Prompt], facts: pl.DataFrame, strict: bool) -> list[Answer]: ...

    def writer(self) -> Writer:
        return SimulatedWriter()

    def embed(self, texts: Sequence[str]) -> Vector:
        return reading.simulate_embeddings(texts)

    def judge(self, settings: JudgeSettings, repeat: int) -> Grade:
        return self.judge_class(settings, self.knobs.judge.simulator, self.seed, repeat).grade

    def pair_judge(self, settings: JudgeSettings) -> PairJudge:
        return world_pair_judge(self.judge_class, settings, self.knobs.judge.simulator, self.seed)

    def feedback_model(self) -> FeedbackModel | None:
        return None

    def labels(self, records: pl.DataFrame, primary: str, chosen: Collection[str] | None) -> pl.DataFrame:
        """LABELS from simulated labellers, who see the truth and flip it at a set rate.

        They label the records with the `chosen` hashes, or else random rows of each system, if their truth is known.
        """
        knobs, metric = self.knobs.labels.simulator, primary if primary in TRUE_METRICS else "correctness"
        rows = records.filter(pl.col("truth").struct[metric].is_not_null())
        if chosen is None:
            # Every system is labelled on the same questions, and a larger count keeps a smaller one's rows.
            draws = pl.Series([uniform("label", self.seed, key) for key in rows["question_id"]], dtype=pl.Float64)
            rows = rows.sort(pl.col("trial"), pl.lit(draws)).filter(pl.int_range(pl.len()).over("system") < knobs.count)
        truths = dict(zip(map(record_hash, as_records(rows)), rows["truth"].struct[metric], strict=True))
        labels = []
        for annotator in (f"simulated-{number}" for number in range(1, knobs.annotators + 1)):
            for key in sorted(truths if chosen is None else truths.keys() & set(chosen)):
                is_flipped = uniform("flip", self.seed, annotator, metric, key) < knobs.flip
                labels.append((key, metric, 1 - truths[key] if is_flipped else truths[key], "", annotator))
        columns = ["record_hash", "metric", "value", "reason", "annotator"]
        return conform(pl.DataFrame(labels, columns, orient="row"), LABELS)


class Varn(World):
    """An island of towns, for retrieval and groundedness."""

    judge_class = VarnJudge

    def tables(self) -> dict[str, pl.DataFrame]:
        documents, facts = corpus.build_corpus(self.knobs.world.towns, self.seed)
        return {"documents": documents, "facts": facts}

    def questions(self, facts: pl.DataFrame) -> pl.DataFrame:
        return questions.build_questions(facts, self.knobs.questions.comparisons)

    def answers(self, prompts: Sequence[Prompt], facts: pl.DataFrame, strict: bool) -> list[Answer]:
        return generator.simulate_answers(prompts, facts, self.knobs.generate.simulator, strict, self.seed)


class Orrin(World):
    """A support desk, for judges' biases and people's labels."""

    judge_class = replies.OrrinJudge

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"documents": orrin_corpus.build_corpus(self.seed)}

    def questions(self, facts: pl.DataFrame) -> pl.DataFrame:
        return orrin_corpus.build_questions(self.seed)

    def answers(self, prompts: Sequence[Prompt], facts: pl.DataFrame, strict: bool) -> list[Answer]:
        return replies.simulate_answers(prompts, self.knobs.generate.desk, self.seed)

    def feedback_model(self) -> FeedbackModel:
        return SimulatedFeedbackModel(self.seed)


class OrrinAgents(Orrin):
    """Logged runs of two agents at that desk."""

    def tables(self) -> dict[str, pl.DataFrame]:
        asked = orrin_corpus.build_questions(self.seed)
        runs = [
            agent.simulate_runs(asked, AgentKnobs(**knobs), self.seed, AGENT_TRIALS, name)
            for name, knobs in AGENTS.items()
        ]
        return {"logs": pl.concat(runs)}


WORLDS: dict[str, type[World]] = {"varn": Varn, "orrin": Orrin, "orrin_agents": OrrinAgents}
