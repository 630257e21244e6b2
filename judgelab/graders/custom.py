"""The user's own judge, as a Python function or an HTTP endpoint."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from judgelab.core.errors import InputError
from judgelab.core.hashing import digest
from judgelab.core.statuses import OK, UNKNOWN
from judgelab.graders.base import Record, Verdict
from judgelab.graders.settings import CustomJudgeSettings
from judgelab.models.endpoint.retry import CallError
from judgelab.models.target import Call, Result, Target, TargetSettings, call_target
from judgelab.tables.cells import LABEL_VALUES, whole_characters

_SCORE_FIELDS = ("score", "label", "verdict")


def grade_by_custom(
    metric: str, records: Sequence[Record], settings: CustomJudgeSettings, repeat: int = 0, token: str | None = None
) -> list[Verdict]:
    """A function is called as `function(record, metric)`; an endpoint is sent the record with `metric` added.

    Verdicts are cached under the judge's version. An endpoint without one is cached under `token`, or not at all.
    """

    def make_calls(name: str, sources: Sequence[Path]) -> list[Call]:
        version = custom_version(settings, sources) or token
        identity = (name, settings.headers_env, settings.scale, version, metric, repeat)
        return [
            Call(digest("judge", identity, fields), (fields, metric), {**fields, "metric": metric})
            for fields in map(_fields, records)
        ]

    cached = bool(not settings.is_http or settings.version or token)
    target = Target("custom judge", "judge.custom", settings, partial(_read, scale=settings.scale), cached)
    return list(map(_verdict, call_target(make_calls, target)))


def custom_version(settings: TargetSettings, sources: Sequence[Path]) -> str | None:
    """What changes when the judge does: its `version` setting, and for a function the text of its source files."""
    if not settings.target:
        raise InputError("A custom judge needs judge.custom.target: file.py:function, or a URL.")
    if settings.is_http:
        return settings.version
    return digest(settings.version, *(file.read_bytes().hex() for file in sources))


def _fields(record: Record) -> dict[str, Any]:
    lists = {name: list(getattr(record, name)) for name in ("contexts", "references", "history")}
    return {"question": record.question, "answer": record.answer, **lists}


def _read(reply: Any, scale: tuple[float, float]) -> dict[str, Any]:
    """A score or a label: alone, as (score, reason), or in an object that may hold `reason` and `model` too."""
    if isinstance(reply, tuple | list) and len(reply) == 2 and not hasattr(reply, "_fields"):
        reply = {"score": reply[0], "reason": reply[1]}
    names = (*_SCORE_FIELDS, "reason", "model")
    fields = reply if isinstance(reply, Mapping) else {n: getattr(reply, n) for n in names if hasattr(reply, n)}
    given = [fields[name] for name in _SCORE_FIELDS if name in fields] or [reply]
    texts = {name: whole_characters(str(fields.get(name) or "")) for name in ("reason", "model")}
    return {"score": _score(next((value for value in given if value is not None), None), scale), **texts}


def _score(value: Any, scale: tuple[float, float]) -> float | None:
    word = str(value).strip().rstrip(".").lower()
    if value is None or word == UNKNOWN:
        return None
    if word in LABEL_VALUES and not word.isdigit():
        return float(LABEL_VALUES[word])
    with suppress(TypeError, ValueError):
        score = (float(value) - scale[0]) / (scale[1] - scale[0])
        if 0 <= score <= 1:
            return score
    expected = f"pass or fail, or a score from {scale[0]:g} to {scale[1]:g} (judge.custom.scale)"
    raise ValueError(f"Expected {expected}, alone or as `score` in an object. The judge returned {value!r}.")


def _verdict(reply: Result) -> Verdict:
    if isinstance(reply, CallError):
        return Verdict(None, reply.status, reply.detail)
    method = f"custom {reply['model']}".strip()
    return Verdict(reply["score"], UNKNOWN if reply["score"] is None else OK, reply["reason"], method=method)
