"""The user's own application, as a Python function or an HTTP endpoint, in place of retrieval and generation."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from judgelab.disk import path_digest
from judgelab.errors import RunStopped
from judgelab.hashing import digest
from judgelab.models.endpoint.retry import Failure
from judgelab.models.target import Call, Result, Target, call_target
from judgelab.rag.answers import Answer, Passage, Prompt
from judgelab.rag.app_reply import read_app_reply, request_body
from judgelab.rag.settings import AppSettings
from judgelab.statuses import DRY_RUN, OK

# In a dry run the judge's calls are counted on a reply of a usual size.
_STAND_IN_SENTENCE = "This sentence stands in for one that the application would write."


def call_app(prompts: Sequence[Prompt], settings: AppSettings, version: str) -> list[Answer]:
    """Each reply is saved as it arrives, under `version`, so that a killed run repeats only the calls in flight."""
    fields = settings.fields

    def make_calls(name: str, sources: Sequence[Path]) -> list[Call]:
        identity = (name, fields.model_dump(), settings.headers_env, digest(version, list(map(path_digest, sources))))
        return [
            Call(digest("app", identity, p.question, p.trial), (p.question,), request_body(p.question, fields))
            for p in prompts
        ]

    results = call_target(make_calls, Target("application", "app", settings, partial(read_app_reply, fields=fields)))
    found = [
        _stand_in(digest(settings.model_dump(), prompt.question, prompt.trial))
        if isinstance(result, Failure) and result.status == DRY_RUN
        else _answer(result)
        for prompt, result in zip(prompts, results, strict=True)
    ]
    if all(answer.status != OK for answer in found):
        raise RunStopped(f"The application failed on every question. The first error: {found[0].error}")
    return found


def _answer(reply: Result) -> Answer:
    if isinstance(reply, Failure):
        return Answer(None, reply.status, reply.detail)
    passages = None if reply["passages"] is None else tuple(Passage(**passage) for passage in reply["passages"])
    return Answer(reply["answer"], passages=passages, seconds=reply["seconds"])


def _stand_in(key: str) -> Answer:
    context = Passage(" ".join([key, *[_STAND_IN_SENTENCE] * 9]))
    return Answer(" ".join([key, *[_STAND_IN_SENTENCE] * 3]), passages=(context,) * 3)
