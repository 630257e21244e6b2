"""Sending the calls of many records together, and saying who judged each."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from judgelab.graders.base import Verdict
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import Reply, Request
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.statuses import DRY_RUN


def complete_groups(groups: Sequence[Sequence[Request]], settings: EndpointSettings, label: str) -> list[list[Reply]]:
    """The replies to each record's requests."""
    replies = iter(complete([request for group in groups for request in group], settings, label))
    return [list(islice(replies, len(group))) for group in groups]


def method_of(replies: Sequence[Reply], settings: EndpointSettings, *details: str) -> str:
    """The model as the server named it, and any departure from what was asked, such as a fallback in parsing."""
    models = [f"llm {reply.served_model or settings.model}" for reply in replies] or ["llm"]
    return "; ".join(dict.fromkeys([*models, *details, *(note for reply in replies for note in reply.notes)]))


def failure(replies: Sequence[Reply], settings: EndpointSettings) -> Verdict | None:
    """The verdict of a record one of whose calls failed."""
    failed = next((reply for reply in replies if not reply.ok), None)
    return Verdict(None, failed.status, failed.text, method=method_of([failed], settings)) if failed else None


def can_follow(replies: Sequence[Reply]) -> bool:
    """Whether the calls that build on these should be made. A dry run counts those too."""
    return all(reply.ok or reply.status == DRY_RUN for reply in replies)


def entries(reply: Reply) -> list[dict[str, Any]]:
    """A reply's entries in the order of their ids, whatever order it wrote them in."""
    return [reply.value[key] for key in sorted(reply.value, key=int)]
