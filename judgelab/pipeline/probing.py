"""The judge and the answers that `judgelab probe` is pointed at."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from judgelab.auditing.drift import check_drift
from judgelab.auditing.probes import probe, sample_answers
from judgelab.core.errors import InputError, did_you_mean
from judgelab.core.hashing import digest
from judgelab.core.paths import RECORDS_FILE
from judgelab.core.settings import validated
from judgelab.core.statuses import OK
from judgelab.graders.base import Record, Verdict, as_records
from judgelab.graders.custom import custom_version, grade_by_custom
from judgelab.graders.judge import Judge
from judgelab.graders.metrics.retrieval import RETRIEVAL
from judgelab.graders.registry import get_metric, missing_columns
from judgelab.graders.settings import CustomJudgeSettings, JudgeSettings
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.pipeline.overrides import flattened, with_overrides
from judgelab.pipeline.resolve import judge_files
from judgelab.pipeline.study import Study
from judgelab.rag.generation import GenerateSettings, Passage, Prompt
from judgelab.rag.llm import write_answers
from judgelab.tables.records import read_records

# Keys that cannot change a verdict.
_ASIDE = {*EndpointSettings.OPERATIONAL, "metrics", "repeats", "price_input", "price_output", "headers_env"}


def answered(source: Path, columns: Mapping[str, str]) -> pl.DataFrame:
    if source == RECORDS_FILE and not source.exists():
        raise InputError(f"There is no {source} yet. Run `dvc repro`, or name a file of answers.")
    return read_records(source, columns).filter(status=OK)


@dataclass(frozen=True)
class Probing:
    study: Study
    source: Path
    columns: Mapping[str, str]
    judge: JudgeSettings | CustomJudgeSettings
    metric: str

    @classmethod
    def of(
        cls, source: Path | None, columns: Mapping[str, str], overrides: Sequence[str], target: str | None, metric: str
    ) -> Self:
        study = Study.open(source, overrides, columns=columns)
        if target:
            (section,) = with_overrides(study.config.judge.custom.model_dump(), [{"target": target}])
            return cls(
                study, source or RECORDS_FILE, columns, validated(CustomJudgeSettings, section, "--judge"), metric
            )
        if metric in ("auto", "context_relevance", "context_agreement", "context_recall", *RETRIEVAL):
            raise InputError(f"Probes change the answer, so --metric must name one that reads it, and not {metric}.")
        return cls(study, source or RECORDS_FILE, columns, study.judge.model_copy(update={"metrics": [metric]}), metric)

    def grade(self, records: Sequence[Record], repeat: int) -> list[Verdict]:
        if isinstance(self.judge, CustomJudgeSettings):
            return grade_by_custom(self.metric, records, self.judge, repeat)
        world = self.study.judge_world()
        return Judge(self.judge, repeat, world.judge(self.judge, repeat) if world else None).grade(self.metric, records)

    def probes(self, limit: int, own_system: str | None) -> pl.DataFrame:
        table = self._table()
        with self.study.spending():
            own = self._answers_of(own_system, table, limit) if own_system else self._written_by_judge(table, limit)
            return probe(as_records(table), self.grade, self.metric, limit, own)

    def drift(self, limit: int) -> pl.DataFrame:
        path = Path("data", re.sub(r"[^\w-]", "_", f"sentinels_{self.metric}") + ".json")
        with self.study.spending():
            return check_drift(
                path, self.grade, self._identity(), lambda: sample_answers(as_records(self._table()), limit)
            )

    def _table(self) -> pl.DataFrame:
        table = answered(self.source, self.columns)
        if isinstance(self.judge, CustomJudgeSettings) or table.is_empty():
            return table
        if missing := missing_columns(table, [self.metric]).get(self.metric):
            raise InputError(f"{self.source} has no {' or '.join(sorted(missing))}, which {self.metric} needs.")
        return table.drop_nulls("contexts") if "contexts" in get_metric(self.metric).needs else table

    def _answers_of(self, system: str, table: pl.DataFrame, limit: int) -> list[Record]:
        if system not in table["system"]:
            raise InputError(f"{self.source} has no system {system!r}. {did_you_mean(system, set(table['system']))}")
        return sample_answers(as_records(table.filter(system=system)), limit)

    def _written_by_judge(self, table: pl.DataFrame, limit: int) -> list[Record]:
        """With references the judge knows more than it did as a writer, and may rightly fail its own answer."""
        if not isinstance(self.judge, JudgeSettings) or self.judge.backend != "llm" or self.metric == "correctness":
            return []
        records = sample_answers(as_records(table), limit)
        prompts = [Prompt(record.question, tuple(map(Passage, record.contexts)), 0) for record in records]
        writer = GenerateSettings(**self.judge.model_dump(include=set(EndpointSettings.model_fields)))
        answers = write_answers(prompts, writer, self.study.config.seed)
        return [replace(record, answer=new.text) for record, new in zip(records, answers, strict=True) if new.text]

    def _identity(self) -> dict[str, str]:
        """Only keys that are set, so that a release which adds one voids nothing. A URL's query may hold a key."""
        values = self.judge.model_dump(exclude_defaults=True)
        settings = [
            (key, value) for key, value in flattened(values) if (key.partition(".")[0], value) != ("methods", "auto")
        ]
        identity = {key: str(value).partition("?")[0] for key, value in settings if _ASIDE.isdisjoint(key.split("."))}
        if isinstance(self.judge, CustomJudgeSettings):
            return identity | {"code": str(custom_version(self.judge, self.judge.source_files()))[:8]}
        return identity | {
            file.name: digest(file.read_text("utf-8-sig", "replace"))[:8] for file in judge_files(self.judge)
        }
