"""What both kinds of induction share: splitting by question, asking the model, and writing a metric's file."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from ruamel.yaml import YAML

from judgelab.graders.base import Record
from judgelab.graders.llm.prompting import Fenced, fenced, prompt_text
from judgelab.graders.llm.rubric import Example
from judgelab.graders.metric import built_in
from judgelab.graders.own_metrics import has_rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.client import complete, tolerate_failures
from judgelab.models.endpoint.messages import Request, Schema
from judgelab.stats import Ints
from judgelab.text.words import words

MIN_QUESTIONS = 10
MAX_EXAMPLE_CHARS = 1500
MAX_NAME_CHARS = 48


def question_groups(questions: pl.Series) -> Ints:
    """A group for each row, which a split must keep together. With few distinct questions, each row is its own."""
    if questions.null_count() or questions.n_unique() < MIN_QUESTIONS:
        return np.arange(len(questions))
    return np.asarray(questions.rank("dense"), np.int64) - 1


def ask_model(
    task: str, prompts: Sequence[tuple[Sequence[Fenced], Schema]], judge: JudgeSettings, max_failed: float = 0.2
) -> list[Any]:
    """The JSON of each reply to conf/prompts/induce_TASK.md, or None for a call that failed."""
    system = prompt_text(f"induce_{task}", "judge_fence")
    replies = complete([Request(system, fenced(blocks), schema) for blocks, schema in prompts], judge, task)
    tolerate_failures(replies, task, max_failed)
    return [reply.value if reply.ok else None for reply in replies]


def array_schema(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def shared_fields(records: Sequence[Record]) -> list[str]:
    """The fields that a judge can be shown for all of the records. An agent's steps already hold its contexts."""
    has_steps = any(record.steps for record in records)
    optional = {
        "contexts": not has_steps and all(record.contexts for record in records),
        "references": all(record.references for record in records),
        "steps": has_steps,
    }
    return ["question", *(name for name, is_there in optional.items() if is_there), "answer"]


def excerpt(text: str) -> str:
    return text if len(text) <= MAX_EXAMPLE_CHARS else f"{text[:MAX_EXAMPLE_CHARS]} [cut]"


def as_example(record: Record, show: Sequence[str], reason: str, verdict: str) -> Example:
    fields: dict[str, object] = {"reason": reason, "verdict": verdict}
    for name in show:
        value = getattr(record, name)
        fields[name] = excerpt(value) if isinstance(value, str) else list(map(excerpt, value))
    return Example.model_validate(fields)


def metric_exists(name: str) -> bool:
    return name in (*built_in(), "auto") or has_rubric(name)


def unused_name(wanted: str, taken: Collection[str] = ()) -> str:
    """A name that is safe for a file and on a command line, and that no metric has."""
    stem = re.sub(r"[^a-z0-9]+", "_", " ".join(words(wanted)))[:MAX_NAME_CHARS].strip("_")
    stem = stem if stem[:1].isalpha() else f"induced_{stem}".strip("_")
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(name for name in names if name not in taken and not metric_exists(name))


def metric_file(name: str) -> str:
    return f"conf/rubrics/{name}.yaml"


def write_metric(name: str, values: Mapping[str, Any]) -> None:
    yaml, path = YAML(), Path(metric_file(name))
    yaml.width = 4096  # folded lines are harder to edit
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(f"# From `judgelab induce`. Read and edit it, then run it with judge.metrics=[{name}].\n")
        yaml.dump({"format": 1, **values}, file)
