"""A judge's prompt: instructions from a file, and the text under test inside fences that it cannot close."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from judgelab.core.hashing import digest
from judgelab.core.paths import conf_file
from judgelab.core.statuses import DRY_RUN
from judgelab.graders.base import Record, Verdict
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import Reply, Request, Schema, object_schema
from judgelab.models.endpoint.parsing import FROM_MARK, IN_PROSE
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.tables.files import read_text

Entry = dict[str, Any]  # the verdict on one claim or context, with its reason
TEXT: Schema = {"type": "string"}
# More verdicts than this would not fit in a reply of the default length.
ENTRIES_PER_CALL = 16


class Fenced(NamedTuple):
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


def fenced(blocks: Sequence[Fenced]) -> str:
    """The texts, unchanged, between tags that end in a code which none of them holds."""
    material = " ".join(f"{block.text} {block.date}" for block in blocks).casefold()
    code = digest(material)[:4]
    while code in material:
        code += digest(material, code)[0]
    return "\n".join(_fence(block, code) for block in blocks)


def _fence(block: Fenced, code: str) -> str:
    attributes = {"id": block.id, "date": block.date}
    shown = "".join(
        f" {key}={json.dumps(str(value), ensure_ascii=False)}" for key, value in attributes.items() if value
    )
    return f"<{block.name}-{code}{shown}>\n{block.text}\n</{block.name}-{code}>"


def history_blocks(record: Record) -> list[Fenced]:
    return [Fenced("history", "\n".join(record.history))] if record.history else []


def question_blocks(record: Record) -> list[Fenced]:
    return [*history_blocks(record), Fenced("question", record.question)]


def context_blocks(record: Record) -> list[Fenced]:
    """The contexts with their dates. A blank one is no context."""
    dates = dict(enumerate(record.context_dates))
    return [
        Fenced("context", text, date=dates.get(index)) for index, text in enumerate(record.contexts) if text.strip()
    ]


def numbered(blocks: Sequence[Fenced]) -> list[Fenced]:
    return [block._replace(id=number) for number, block in enumerate(blocks, 1)]


def entries_schema(count: int, entry: Schema) -> Schema:
    """One required entry for each id, so that a reply which skips one cannot pass."""
    entries = {str(number): {"$ref": "#/$defs/entry"} for number in range(1, count + 1)}
    return {**object_schema(**entries), "$defs": {"entry": entry}}


def windows(contexts: Sequence[Fenced], size: int, most_pieces: int | None = None) -> list[list[tuple[int, Fenced]]]:
    """Runs of contexts, with their indexes, of at most `size` characters. A longer context is cut into pieces."""
    packed: list[list[tuple[int, Fenced]]] = []
    room, overlap = 0, size // 10  # any passage of up to `overlap` characters lies whole in some piece
    for index, context in enumerate(contexts):
        for start in range(0, max(len(context.text) - overlap, 1), size - overlap):
            text = context.text[start : start + size]
            if len(text) > room or len(packed[-1]) == most_pieces:
                packed.append([])
                room = size
            packed[-1].append((index, context._replace(text=text)))
            room -= len(text)
    return packed


def complete_groups(groups: Sequence[Sequence[Request]], settings: EndpointSettings, label: str) -> list[list[Reply]]:
    """The replies to each record's requests."""
    replies = iter(complete([request for group in groups for request in group], settings, label))
    return [list(islice(replies, len(group))) for group in groups]


def attributed(verdict: Verdict, replies: Sequence[Reply], settings: EndpointSettings, *details: str) -> Verdict:
    """The verdict, marked with the model as the server named it, and with how its replies were parsed."""
    fallback = any(note in (IN_PROSE, FROM_MARK) for reply in replies for note in reply.notes)
    models = [f"llm {reply.served_model or settings.model}" for reply in replies] or ["llm"]
    method, *notes = dict.fromkeys([*models, *details, *(note for reply in replies for note in reply.notes)])
    return replace(verdict, method=method, notes=tuple(notes), fallback=fallback)


def failure(replies: Sequence[Reply], settings: EndpointSettings) -> Verdict | None:
    """The verdict of a record if one of its calls failed."""
    failed = next((reply for reply in replies if not reply.ok), None)
    return attributed(Verdict(None, failed.status, failed.text), [failed], settings) if failed else None


def can_follow(replies: Sequence[Reply]) -> bool:
    """Whether the calls that build on these should be made. A dry run counts those too."""
    return all(reply.ok or reply.status == DRY_RUN for reply in replies)


class Listing(NamedTuple):
    """One call that asks for a verdict on each of several numbered blocks."""

    items: Sequence[int]  # the index of the claim or context that each number stands for
    blocks: list[Fenced]


def judge_listings(
    name: str, groups: list[list[Listing]], entry: Schema, ranks: Sequence[str], settings: EndpointSettings, repeat: int
) -> Iterator[tuple[list[Reply], list[Entry]]]:
    """For each record's calls: the replies, and each item's best entry. `ranks` lists the verdicts, worst first."""
    system = instructions(name)
    requests = [
        [Request(system, fenced(blocks), entries_schema(len(items), entry), repeat) for items, blocks in listings]
        for listings in groups
    ]
    for listings, replies in zip(groups, complete_groups(requests, settings, name), strict=True):
        found = defaultdict(list)
        for listing, reply in zip(listings, replies, strict=True):
            for number, item in enumerate(listing.items if reply.ok else (), 1):
                found[item].append(reply.value[str(number)])
        yield replies, [max(found[item], key=lambda entry: ranks.index(entry["verdict"])) for item in sorted(found)]
