"""A world: a simulated back end for every step of a study, whose truth is known."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from judgelab.arena.judges import PairJudge
from judgelab.evalsets.tasks import Writer
from judgelab.graders.judge import Grade
from judgelab.graders.settings import JudgeSettings
from judgelab.rag.generation import Answer, Prompt
from judgelab.stats.arrays import Vector
from judgelab.tables.schemas import GENERATION, TRUE_METRICS
from judgelab.worlds.judge import NoisyJudge, world_pair_judge
from judgelab.worlds.labellers import simulate_labels
from judgelab.worlds.orrin import agent as orrin_agent
from judgelab.worlds.orrin import corpus as orrin_corpus
from judgelab.worlds.orrin import generator as orrin_generator
from judgelab.worlds.orrin.judge import OrrinJudge
from judgelab.worlds.orrin.settings import AGENTS, AgentKnobs
from judgelab.worlds.settings import Knobs
from judgelab.worlds.varn import corpus, embedder, generator, questions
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
        return embedder.embed(texts)

    def judge(self, settings: JudgeSettings, repeat: int) -> Grade:
        return self.judge_class(settings, self.knobs.judge.simulator, self.seed, repeat).grade

    def pair_judge(self, settings: JudgeSettings) -> PairJudge:
        return world_pair_judge(self.judge_class, settings, self.knobs.judge.simulator, self.seed)

    def labels(self, records: pl.DataFrame, primary: str, chosen: list[str] | None) -> pl.DataFrame:
        metric = primary if primary in TRUE_METRICS else "correctness"
        return simulate_labels(records, metric, chosen, seed=self.seed, **self.knobs.labels.simulator.model_dump())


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

    judge_class = OrrinJudge

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"documents": orrin_corpus.build_corpus(self.seed)}

    def questions(self, facts: pl.DataFrame) -> pl.DataFrame:
        return orrin_corpus.build_questions(self.seed)

    def answers(self, prompts: Sequence[Prompt], facts: pl.DataFrame, strict: bool) -> list[Answer]:
        return orrin_generator.simulate_answers(prompts, self.knobs.generate.desk, self.seed)


class OrrinAgents(Orrin):
    """Logged runs of two agents at that desk."""

    def tables(self) -> dict[str, pl.DataFrame]:
        asked = orrin_corpus.build_questions(self.seed)
        runs = [
            orrin_agent.simulate_runs(asked, AgentKnobs(**knobs), self.seed, AGENT_TRIALS, name)
            for name, knobs in AGENTS.items()
        ]
        return {"logs": pl.concat(runs)}


WORLDS: dict[str, type[World]] = {"varn": Varn, "orrin": Orrin, "orrin_agents": OrrinAgents}
