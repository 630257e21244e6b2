"""The user's own judge of pairs, as a Python function or an HTTP endpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgelab.graders.base import Verdict
from judgelab.graders.custom import custom_version
from judgelab.graders.pairwise import Pair
from judgelab.hashing import digest
from judgelab.models.endpoint.retry import Failure
from judgelab.models.settings import TargetSettings
from judgelab.models.target import Call, Result, Target, call_target
from judgelab.statuses import OK, UNKNOWN
from judgelab.tables.battles import WINNERS
from judgelab.tables.cells import whole_characters


@dataclass(frozen=True)
class CustomPairJudge:
    """Sends one object a pair, in which side a is the one shown first. An endpoint is cached only under a version."""

    settings: TargetSettings
    criterion: str

    def __call__(self, pairs: Sequence[Pair], /) -> list[Verdict]:
        settings = self.settings

        def make_calls(name: str, sources: Sequence[Path]) -> list[Call]:
            identity = (name, settings.headers_env, custom_version(settings, sources))
            return [Call(digest("pair", identity, fields), (fields,), fields) for fields in map(self._fields, pairs)]

        cached = bool(not settings.is_http or settings.version)
        target = Target("custom judge of pairs", "arena.judge", settings, _read, cached)
        return list(map(_verdict, call_target(make_calls, target)))

    def _fields(self, pair: Pair) -> dict[str, Any]:
        a, b, _ = pair
        lists = {"history": a.history, "references": a.references, "contexts_a": a.contexts, "contexts_b": b.contexts}
        texts = {"criterion": self.criterion, "question": a.question, "answer_a": a.answer, "answer_b": b.answer}
        return texts | {name: list(values) for name, values in lists.items()}


def _read(reply: Any) -> dict[str, Any]:
    winner, reason = (reply.get("winner"), reply.get("reason")) if isinstance(reply, Mapping) else (reply, "")
    word = "".join(filter(str.isalnum, str(winner).lower()))
    if word not in (*WINNERS, UNKNOWN):
        raise ValueError(f"Expected a, b, tie or unknown, alone or as `winner` in an object, and got {reply!r}.")
    return {"score": WINNERS.get(word), "reason": whole_characters(str(reason or ""))}


def _verdict(reply: Result) -> Verdict:
    if isinstance(reply, Failure):
        return Verdict(None, reply.status, reply.detail)
    return Verdict(reply["score"], UNKNOWN if reply["score"] is None else OK, reply["reason"], method="custom")
