"""What both kinds of induction start from: a judge, and groups of rows that a split must keep together."""

import io
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import regex
from ruamel.yaml import YAML

from judgelab.core.errors import InputError
from judgelab.core.settings import validated
from judgelab.graders.base import Record
from judgelab.graders.llm.pointwise import record_blocks
from judgelab.graders.llm.prompting import Fenced, fenced, prompt_text
from judgelab.graders.llm.rubric import Example
from judgelab.graders.metric import built_in
from judgelab.graders.own_metrics import has_rubric
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.client import complete, tolerate_failures
from judgelab.models.endpoint.messages import Request, Schema
from judgelab.stats.arrays import Ints
from judgelab.text.words import words

FEWEST_QUESTIONS = 10
JudgeGiven = JudgeSettings | Mapping[str, Any] | None
EXAMPLE_CHARS = 1500  # of each text of an example
MAX_FAILED_REPLIES = 0.2
FOLDER = Path("conf/rubrics")
LONGEST_NAME = 48


def judge_settings(judge: JudgeGiven) -> JudgeSettings:
    """A world's simulated judge is of no use beyond that world, so the lexical one stands in."""
    settings = validated(JudgeSettings, judge or {}, "judge")
    backend = {"auto": "local", "simulated": "lexical"}.get(settings.backend, settings.backend)
    return settings.model_copy(update={"backend": backend})


def question_groups(keys: pl.Series) -> Ints:
    """Rows that must stay on one side of a split. Where nearly all share one prompt, each row stands alone."""
    if keys.null_count() or keys.n_unique() < FEWEST_QUESTIONS:
        return np.arange(len(keys))
    return np.asarray(keys.rank("dense"), np.int64) - 1


def ask(task: str, prompts: Sequence[tuple[Sequence[Fenced], Schema]], settings: JudgeSettings) -> list[Any]:
    """The value of each reply to conf/prompts/induce_TASK.md, or None for the few calls that fail."""
    system = prompt_text(f"induce_{task}", "judge_fence")
    replies = complete([Request(system, fenced(blocks), schema) for blocks, schema in prompts], settings, task)
    tolerate_failures(replies, task, MAX_FAILED_REPLIES)
    return [reply.value if reply.ok else None for reply in replies]


def array_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def fields_of(records: Sequence[Record]) -> list[str]:
    """What a judge can be shown of every one of the records. An agent's steps hold its contexts."""
    has_steps = any(record.steps for record in records)
    optional = {
        "contexts": not has_steps and all(record.contexts for record in records),
        "references": all(record.references for record in records),
        "steps": has_steps,
    }
    return ["question", *(name for name, is_there in optional.items() if is_there), "answer"]


def excerpt_blocks(record: Record, show: Sequence[str]) -> list[Fenced]:
    return [block._replace(text=_cut(block.text)) for block in record_blocks(record, show)]


def example_of(record: Record, show: Sequence[str], reason: str, verdict: str) -> Example:
    lists = {
        name: list(map(_cut, getattr(record, name))) for name in ("contexts", "references", "steps") if name in show
    }
    texts = {"question": _cut(record.question), "answer": _cut(record.answer)}
    return Example.model_validate({**texts, **lists, "reason": reason, "verdict": verdict})


def _cut(text: str) -> str:
    return text if len(text) <= EXAMPLE_CHARS else f"{text[:EXAMPLE_CHARS]} [cut]"


def free_name(wanted: str, taken: Collection[str] = ()) -> str:
    """A name that is safe as a file's and on a command line, and that no metric has."""
    stem = regex.sub(r"[^a-z0-9]+", "_", " ".join(words(wanted)))[:LONGEST_NAME].strip("_")
    stem = stem if stem[:1].isalpha() else f"induced_{stem}".strip("_")
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(name for name in names if name not in taken and not _exists(name))


def check_name(name: str) -> None:
    if not regex.fullmatch(r"[A-Za-z][\w-]{0,99}", name, regex.ASCII):
        raise InputError(f"--name {name!r}: start with a letter, and use only letters, digits, _ and -.")
    if _exists(name):
        raise InputError(f"There is already a metric named {name}. Choose another name, such as {free_name(name)}.")


def write_metric(name: str, values: Mapping[str, Any]) -> Path:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096  # folded lines are harder to edit
    yaml.dump({"format": 1, **values}, text)
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = FOLDER / f"{name}.yaml"
    with path.open("x", encoding="utf-8") as file:
        file.write(f"# From `judgelab induce`. Read and edit it, then run it with judge.metrics=[{name}].\n")
        file.write(text.getvalue())
    return path


def _exists(name: str) -> bool:
    return name in (*built_in(), "auto") or has_rubric(name)
