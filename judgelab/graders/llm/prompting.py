"""A judge's prompt: instructions from a file, and the text under test inside fences that it cannot close."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from judgelab.graders.base import Record
from judgelab.hashing import digest
from judgelab.models.endpoint.messages import Schema, object_schema
from judgelab.study import conf_file
from judgelab.tables.files import read_text

TEXT: Schema = {"type": "string"}


class Block(NamedTuple):
    name: str
    text: str
    id: int | None = None
    date: str | None = None


def instructions(name: str) -> str:
    """The text of conf/prompts/judge_NAME.md, and the note on fences."""
    return prompt_text(f"judge_{name}", "judge_fence")


def prompt_text(*names: str) -> str:
    """These files of conf/prompts/, one after the other. They are not templates: nothing is filled in."""
    return "\n".join(read_text(conf_file(f"prompts/{name}.md")) for name in names)


def fenced(blocks: Sequence[Block]) -> str:
    """The texts, unchanged, between tags that end in a code which none of them holds."""
    material = " ".join(f"{block.text} {block.date}" for block in blocks).casefold()
    code = digest(material)[:4]
    while code in material:
        code += digest(material, code)[0]
    return "\n".join(_fence(block, code) for block in blocks)


def _fence(block: Block, code: str) -> str:
    attributes = {"id": block.id, "date": block.date}
    shown = "".join(
        f" {key}={json.dumps(str(value), ensure_ascii=False)}" for key, value in attributes.items() if value
    )
    return f"<{block.name}-{code}{shown}>\n{block.text}\n</{block.name}-{code}>"


def history_blocks(record: Record) -> list[Block]:
    return [Block("history", "\n".join(record.history))] if record.history else []


def question_blocks(record: Record) -> list[Block]:
    return [*history_blocks(record), Block("question", record.question)]


def context_blocks(record: Record) -> list[Block]:
    """The contexts with their dates. A blank one is no context."""
    dates = dict(enumerate(record.context_dates))
    return [Block("context", text, date=dates.get(index)) for index, text in enumerate(record.contexts) if text.strip()]


def numbered(blocks: Sequence[Block]) -> list[Block]:
    return [block._replace(id=number) for number, block in enumerate(blocks, 1)]


def entries_schema(count: int, entry: Schema) -> Schema:
    """One required entry for each id, so that a reply which skips one cannot pass."""
    entries = {str(number): {"$ref": "#/$defs/entry"} for number in range(1, count + 1)}
    return {**object_schema(**entries), "$defs": {"entry": entry}}
