"""The requests that induction makes of a language model."""

from collections.abc import Sequence
from typing import Any

from judgelab.graders.base import Record
from judgelab.graders.llm.pointwise import record_blocks
from judgelab.graders.llm.prompting import Block, fenced, prompt_text
from judgelab.graders.llm.rubric import Example
from judgelab.graders.settings import JudgeSettings
from judgelab.models.endpoint.client import complete, tolerate_failures
from judgelab.models.endpoint.messages import Request, Schema

SHOWN_CHARACTERS = 1500  # of each text of an example
MOST_FAILED = 0.2


def ask(task: str, prompts: Sequence[tuple[Sequence[Block], Schema]], settings: JudgeSettings) -> list[Any]:
    """The value of each reply to conf/prompts/induce_TASK.md, or None for the few calls that fail."""
    system = prompt_text(f"induce_{task}", "judge_fence")
    replies = complete([Request(system, fenced(blocks), schema) for blocks, schema in prompts], settings, task)
    tolerate_failures(replies, task, MOST_FAILED)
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


def excerpt_blocks(record: Record, show: Sequence[str]) -> list[Block]:
    return [block._replace(text=_cut(block.text)) for block in record_blocks(record, show)]


def example_of(record: Record, show: Sequence[str], reason: str, verdict: str) -> Example:
    lists = {
        name: list(map(_cut, getattr(record, name))) for name in ("contexts", "references", "steps") if name in show
    }
    texts = {"question": _cut(record.question), "answer": _cut(record.answer)}
    return Example.model_validate({**texts, **lists, "reason": reason, "verdict": verdict})


def _cut(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]} [cut]"
