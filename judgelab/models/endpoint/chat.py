"""Getting one usable reply: leave out what the server refuses, and ask again when a reply cannot be read."""

import json
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial

from judgelab.core.progress import say_once
from judgelab.models.endpoint.connection import Connection
from judgelab.models.endpoint.messages import Reply, Request, estimate_tokens, was_cut
from judgelab.models.endpoint.parsing import Parsed, Unreadable, parse_reply
from judgelab.models.endpoint.pool import Pool
from judgelab.models.endpoint.retry import CallError, ParameterRefused
from judgelab.models.endpoint.spend import Meter
from judgelab.models.endpoint.wire import NOTES, chat_body, read_chat

ASKS = 4

# The parameters that each server has refused in this process.
REJECTED_FIELDS: defaultdict[str, set[str]] = defaultdict(set)

_CAUSES = {
    "refused": "The model refused",
    "filtered": "The server's content filter withheld the reply",
    "truncated": "The reply was cut off. Raise max_tokens, or the server's context size",
    "too_long": "The prompt does not fit the model's context. Raise the server's context size, or send less",
}


class Chat:
    def __init__(self, connection: Connection, pool: Pool, meter: Meter, label: str) -> None:
        self.connection = connection
        self.settings = connection.settings
        self.pool = pool
        self.meter = meter
        self.label = label
        self.refused = REJECTED_FIELDS[connection.name]

    async def ask(self, request: Request) -> Reply:
        """A reply with its value, or with the status and cause of its failure."""
        sent, seen = request, set()
        for _ in range(ASKS):
            try:
                reply = read_reply(await self._pay_for(sent), request)
            except CallError as failure:
                return Reply(failure.status, failure.detail)
            # A reply that ends short of the limit was cut by something else, which may not happen twice.
            cut_early = reply.status == "truncated" and reply.output_tokens < self.settings.max_tokens
            if reply.status != "unreadable" and not cut_early:
                break
            # Changing the prompt may change the verdict, so it is kept until the model repeats its mistake.
            if reply.text in seen and not cut_early:
                sent = replace(request, system=f"{request.system}\n\n{_reminder(request)}".strip())
            seen.add(reply.text)
        return reply

    async def _pay_for(self, request: Request) -> Reply:
        with self.meter.reserving():
            reply = await self.pool.call(partial(self._send, request))
        prompt = f"{request.system}\n{request.user}"
        if not reply.input_tokens:
            reply = replace(reply, input_tokens=estimate_tokens(prompt), output_tokens=estimate_tokens(reply.text))
        elif was_cut(prompt, reply.input_tokens):
            reply = replace(reply, status="too_long", text=f"The server read only {reply.input_tokens} tokens of it.")
        self.meter.pay(self.label, self.settings, reply.input_tokens, reply.output_tokens)
        return reply if reply.ok else replace(reply, text=f"{_CAUSES[reply.status]}. {reply.text}".strip())

    async def _send(self, request: Request) -> Reply:
        path = "/messages" if self.settings.api == "anthropic" else "/chat/completions"
        wanted = chat_body(request, self.settings, ()) if self.refused else None
        while True:
            body = chat_body(request, self.settings, self.refused)
            wanted = wanted or body
            started = time.perf_counter()
            try:
                reply = await self.connection.post(path, body, partial(read_chat, settings=self.settings))
            except ParameterRefused as refusal:
                self._do_without(refusal.name)
                continue
            notes = tuple(note for name, note in NOTES.items() if name in wanted and name not in body)
            return replace(reply, seconds=round(time.perf_counter() - started, 3), notes=notes)

    def _do_without(self, parameter: str) -> None:
        self.refused.add(parameter)
        if parameter in NOTES:
            say_once(f"{self.connection.name} does not accept {parameter}, so it is left out.")


def read_reply(reply: Reply, request: Request) -> Reply:
    """Give a reply its value, or the status `unreadable`."""
    if not reply.ok:
        return reply
    try:
        parsed = _parse(reply.text, request)
    except ValueError as error:
        return replace(reply, status="unreadable", text=f"Unreadable reply ({error}): {reply.text}")
    notes = dict.fromkeys(filter(None, (*reply.notes, parsed.fallback)))
    return replace(reply, value=parsed.value, notes=tuple(notes))


def _parse(text: str, request: Request) -> Parsed:
    if not text:
        raise Unreadable("it is empty")
    if request.read:
        value = request.read(text)
        return value if isinstance(value, Parsed) else Parsed(value)
    return parse_reply(text, request.schema, request.user) if request.schema else Parsed(text)


def _reminder(request: Request) -> str:
    """It leaves out the earlier reply, which may repeat the text under test, unfenced."""
    form = f"one JSON object that fits this schema, and nothing else: {json.dumps(request.schema)}"
    return f"An earlier reply could not be read. Reply with {form if request.schema else 'exactly what is asked for.'}"
