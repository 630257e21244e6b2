"""The judge and the answers that `judgelab probe` is pointed at, for single answers and for pairs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from judgelab.arena.judges import PairJudge, pair_judges
from judgelab.auditing.drift import check_drift
from judgelab.auditing.pair_probes import probe_given_pairs, probe_pairs, recorded_biases
from judgelab.auditing.probes import evidence_column, probe, reads_answer, sample_answers
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.hashing import digest
from judgelab.core.paths import DATA, RECORDS_FILE
from judgelab.core.settings import validated
from judgelab.core.statuses import OK
from judgelab.graders.base import Record, Verdict, as_records
from judgelab.graders.custom import custom_version, grade_by_custom
from judgelab.graders.judge import Judge
from judgelab.graders.metric import built_in
from judgelab.graders.registry import get_metric, missing_columns
from judgelab.graders.settings import AUTO, CustomJudgeSettings, JudgeSettings
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.overrides import flattened, with_overrides
from judgelab.pipeline.resolve import judge_files
from judgelab.pipeline.study import Study
from judgelab.rag.generation import GenerateSettings, Passage, Prompt
from judgelab.rag.llm import write_answers
from judgelab.tables.battles import BATTLE_ALIASES
from judgelab.tables.reader import open_table
from judgelab.tables.records import read_records

# Keys that cannot change a verdict.
_ASIDE = {*EndpointSettings.OPERATIONAL, "metrics", "repeats", "price_input", "price_output", "headers_env"}


def answered(source: Path, columns: Mapping[str, str]) -> pl.DataFrame:
    if source == RECORDS_FILE and not source.exists():
        raise InputError(f"There is no {source} yet. Run `dvc repro`, or name a file of answers.")
    return read_records(source, columns).filter(status=OK)


@dataclass(frozen=True)
class Probing:
    """The study's judge on one metric, or else the user's own at `target`. Call it within `study.spending()`."""

    study: Study
    source: Path
    columns: Mapping[str, str]
    target: str | None
    metric: str

    @cached_property
    def judge(self) -> JudgeSettings | CustomJudgeSettings:
        if self.target:
            (section,) = with_overrides(self.study.config.judge.custom.model_dump(), [{"target": self.target}])
            return validated(CustomJudgeSettings, section, "--judge")
        if (metric := self.metric) == AUTO or not reads_answer(get_metric(metric)):
            raise InputError(f"Probes change the answer, so --metric must name one that reads it, and not {metric}.")
        return self.study.judge.model_copy(update={"metrics": [metric]})

    def probes(self, limit: int, own_system: str | None) -> pl.DataFrame:
        table = self._table()
        records = as_records(table)
        if not own_system:
            own = self._written_by_judge(records, limit)
        elif own_system in (systems := set(table["system"])):
            own = sample_answers(as_records(table.filter(system=own_system)), limit)
        else:
            raise InputError(f"{self.source} has no system {own_system!r}. {did_you_mean(own_system, systems)}")
        return probe(records, self._grade, self.metric, limit, own)

    def drift(self, limit: int) -> pl.DataFrame:
        path, identity = DATA / (re.sub(r"[^\w-]", "_", f"sentinels_{self.metric}") + ".json"), self._identity()
        return check_drift(path, self._grade, identity, lambda: sample_answers(as_records(self._table()), limit))

    def _grade(self, records: Sequence[Record], repeat: int) -> list[Verdict]:
        if isinstance(self.judge, CustomJudgeSettings):
            return grade_by_custom(self.metric, records, self.judge, repeat)
        world = self.study.judge_world()
        return Judge(self.judge, repeat, world.judge(self.judge, repeat) if world else None).grade(self.metric, records)

    def _table(self) -> pl.DataFrame:
        table = answered(self.source, self.columns)
        if isinstance(self.judge, CustomJudgeSettings) or table.is_empty():
            return table
        if missing := missing_columns(table, [self.metric]).get(self.metric):
            raise InputError(f"{self.source} has no {' or '.join(sorted(missing))}, which {self.metric} needs.")
        return table.drop_nulls("contexts") if "contexts" in get_metric(self.metric).needs else table

    def _written_by_judge(self, records: list[Record], limit: int) -> list[Record]:
        """With references the judge knows more than it did as a writer, and may rightly fail its own answer."""
        is_llm = isinstance(self.judge, JudgeSettings) and self.judge.backend == "llm"
        if not is_llm or evidence_column(self.metric) == "references":
            return []
        records = sample_answers(records, limit)
        prompts = [Prompt(record.question, tuple(map(Passage, record.contexts)), 0) for record in records]
        writer = GenerateSettings(**self.judge.model_dump(include=set(EndpointSettings.model_fields)))
        answers = write_answers(prompts, writer, self.study.config.seed)
        return [replace(record, answer=new.text) for record, new in zip(records, answers, strict=True) if new.text]

    def _identity(self) -> dict[str, str]:
        """What must stay the same for a drift record to hold.

        Unset keys and other metrics' rubrics are left out, so a release that adds one voids nothing. So is a URL's
        query, which may hold a key.
        """
        identity = {}
        for key, value in flattened(self.judge.model_dump(exclude_defaults=True)):
            path = key.split(".")
            if _ASIDE.isdisjoint(path) and (path[0], value) != ("methods", AUTO):
                identity[key] = str(value).partition("?")[0]
        if isinstance(self.judge, CustomJudgeSettings):
            return identity | {"code": str(custom_version(self.judge, self.judge.source_files()))[:8]}
        optional = {name for name, metric in built_in().items() if not metric.in_auto} - {self.metric}
        files = [file for file in judge_files(self.judge) if file.stem not in optional]
        return identity | {file.name: digest(file.read_text("utf-8-sig", "replace"))[:8] for file in files}


def pair_probes(
    source: Path | None,
    columns: Mapping[str, str],
    overrides: Sequence[str],
    target: str | None,
    limit: int,
    own: str | None,
) -> pl.DataFrame:
    """A file with verdicts in both orders is read as it is. Otherwise the judge is asked about its pairs or answers."""
    table = open_table(source).mapped(columns, known=columns) if source else None
    if table and "a_shown_first" in table:
        if target or overrides:
            raise InputError(f"{source} holds recorded verdicts, so no judge is called. Name a file of answers.")
        system, _, judge = (own or "").rpartition("=")
        if own and not system:
            raise InputError(f"--own {own}: write SYSTEM=JUDGE, with the judge of that system's own family.")
        return recorded_biases(table, {system: judge} if own else {})
    if own:
        raise InputError("--own compares several judges, so it needs a jury's verdicts, such as data/battles.parquet.")
    study = Study.open(source, overrides, columns=columns)
    config = study.config
    with study.spending():
        if table and "answer_b" in (table := table.renamed(BATTLE_ALIASES)):
            name, pair_judge = _pair_judge(study, target, ["answer_relevance"])  # pairs come with no evidence
            return probe_given_pairs(table, pair_judge, name, limit)
        records = answered(source or RECORDS_FILE, columns)
        missing = missing_columns(records, config.arena.metrics)
        name, pair_judge = _pair_judge(study, target, [each for each in config.arena.metrics if each not in missing])
        return probe_pairs(as_records(records), pair_judge, name, limit)


def _pair_judge(study: Study, target: str | None, metrics: list[str]) -> tuple[str, PairJudge]:
    arena, judge, world = study.config.arena, study.judge, study.judge_world()
    (own,) = with_overrides(arena.judge.model_dump(), [{"target": target or arena.judge.target}])
    arena = arena.model_copy(update={"metrics": metrics, "judge": validated(type(arena.judge), own, "--judge")})
    simulated = {judge.name: world.pair_judge(judge)} if world else {}
    return pair_judges({judge.name: judge}, arena, None, simulated).popitem()
