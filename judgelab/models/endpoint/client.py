"""Replies from a chat model: what the server refuses is left out, and an unreadable reply is asked for again."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from judgelab.core.errors import RunStopped
from judgelab.core.progress import say, say_once
from judgelab.core.statuses import DRY_RUN, OK, OUTAGES
from judgelab.models.calls import NOT_SENT
from judgelab.models.endpoint.connection import Endpoint
from judgelab.models.endpoint.messages import NOTES, Reply, Request, chat_body, estimate_tokens, read_chat, was_cut
from judgelab.models.endpoint.parsing import parse_reply
from judgelab.models.endpoint.retry import CallError, ParameterRefused
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.endpoint.spend import Usage, attribute

ASKS = 4
# Guesses for a dry run, which leave out any reasoning that the model does first.
TOKENS_PER_REPLY, TOKENS_PER_PROPERTY = 100, 40
# The parameters that each server has refused in this process.
REFUSED_PARAMETERS: defaultdict[str, set[str]] = defaultdict(set)
_STORED = ("text", "input_tokens", "output_tokens", "seconds", "served_model", "fingerprint", "notes", "last_tokens")
_CAUSES = {
    "refused": "The model refused",
    "filtered": "The server's content filter withheld the reply",
    "truncated": "The reply was cut off. Raise max_tokens, or the server's context size",
    "too_long": "The prompt does not fit the model's context. Raise the server's context size, or send less",
}


def complete(requests: Sequence[Request], settings: EndpointSettings, label: str, fresh: bool = False) -> list[Reply]:
    """One reply per request, in order. `label` names the work in progress bars and totals; `fresh` skips the cache."""
    if not requests:
        return []
    model = ChatModel(settings, label, cached=not fresh)
    model.meter.require_prices(settings.model, settings.price_input, settings.price_output)
    keys = [model.request_key(request) for request in requests]
    replies, paid = model.results(keys, requests)
    distinct = dict(zip(keys, requests, strict=True))
    for key, request in distinct.items():
        if key not in replies:
            guess = model.estimate([request])
            replies[key] = Reply(DRY_RUN, NOT_SENT, None, guess.input_tokens, guess.output_tokens)
        attribute(model.usage(replies[key].input_tokens, replies[key].output_tokens, key in paid))
    return [
        replies[key] if request.read is distinct[key].read else _with_value(replies[key], request)
        for key, request in zip(keys, requests, strict=True)
    ]


def stop_on_outage(replies: Sequence[Reply], label: str) -> None:
    """For replies that shape an index or a set of questions, which a transient error must not change."""
    if failed := [reply for reply in replies if reply.status in OUTAGES]:
        raise RunStopped(f"{_counted(failed, replies, label)} The others are kept, and a rerun sends only these.")


def tolerate_failures(replies: Sequence[Reply], label: str, share: float) -> None:
    """Go on, with a note, unless more than this share of the calls failed."""
    if failed := [reply for reply in replies if reply.status not in (OK, DRY_RUN)]:
        if len(failed) > share * len(replies):
            raise RunStopped(_counted(failed, replies, label))
        say(f"{_counted(failed, replies, label)} Those rows go on without it.")


def _counted(failed: Sequence[Reply], replies: Sequence[Reply], label: str) -> str:
    return f"{label}: {len(failed):,} of {len(replies):,} calls failed ({failed[0].status}: {failed[0].text[:200]})."


class ChatModel(Endpoint[Request, Reply]):
    def request_key(self, request: Request) -> str:
        schema = json.dumps(request.schema)  # as text, since the order of its properties matters
        asked = (request.system, request.user, schema, request.logprobs, request.trial, request.seed)
        return self.cache_key("chat", self.settings.max_tokens, self.settings.temperature, *asked)

    def encode(self, result: Reply) -> bytes | None:
        return json.dumps({name: getattr(result, name) for name in _STORED}).encode() if result.ok else None

    def decode(self, stored: bytes, item: Request) -> Reply | None:
        fields = json.loads(stored)
        reply = _with_value(Reply(OK, **fields | {"last_tokens": tuple(map(tuple, fields["last_tokens"]))}), item)
        return reply if reply.ok else None

    def estimate(self, batch: list[Request]) -> Usage:
        (request,) = batch
        prompt = request.system + request.user + json.dumps(request.schema or "")
        length = TOKENS_PER_PROPERTY * len(request.schema["properties"]) if request.schema else TOKENS_PER_REPLY
        return self.usage(estimate_tokens(prompt), min(length, self.settings.max_tokens))

    async def fetch(self, batch: list[Request]) -> list[Reply]:
        (request,) = batch
        sent, seen = request, set()
        for _ in range(ASKS):
            try:
                reply = _with_value(await self._pay_for(sent), request)
            except CallError as failure:
                return [Reply(failure.status, failure.detail)]
            # A reply that ends short of the limit was cut by something else, which may not happen twice.
            cut_early = reply.status == "truncated" and reply.output_tokens < self.settings.max_tokens
            if reply.status != "unreadable" and not cut_early:
                break
            # Changing the prompt may change the verdict, so it is kept until the model repeats its mistake.
            if reply.text in seen and not cut_early:
                sent = replace(request, system=f"{request.system}\n\n{_reminder(request)}".strip())
            seen.add(reply.text)
        return [reply]

    async def _pay_for(self, request: Request) -> Reply:
        with self.meter.reserving():
            reply = await self.pool.call(partial(self._send, request))
        prompt = f"{request.system}\n{request.user}"
        if not reply.input_tokens:
            reply = replace(reply, input_tokens=estimate_tokens(prompt), output_tokens=estimate_tokens(reply.text))
        elif was_cut(prompt, reply.input_tokens):
            reply = replace(reply, status="too_long", text=f"The server read only {reply.input_tokens} tokens of it.")
        self.meter.add(self.label, self.usage(reply.input_tokens, reply.output_tokens))
        return reply if reply.ok else replace(reply, text=f"{_CAUSES[reply.status]}. {reply.text}".strip())

    async def _send(self, request: Request) -> Reply:
        path = "/messages" if self.settings.api == "anthropic" else "/chat/completions"
        while True:
            body, notes = chat_body(request, self.settings, REFUSED_PARAMETERS[self.name])
            started = time.perf_counter()
            try:
                reply = await self.post(path, body, partial(read_chat, settings=self.settings))
                return replace(reply, seconds=round(time.perf_counter() - started, 3), notes=notes)
            except ParameterRefused as refusal:
                REFUSED_PARAMETERS[self.name].add(refusal.name)
                if refusal.name in NOTES:
                    say_once(f"{self.name} does not accept {refusal.name}, so it is left out.")


def _with_value(reply: Reply, request: Request) -> Reply:
    """Give a reply its value, or the status `unreadable`."""
    if not reply.ok:
        return reply
    try:
        if not reply.text:
            raise ValueError("it is empty")
        if request.schema and not request.read:
            value, fallback = parse_reply(reply.text, request.schema, request.user)
        else:
            value, fallback = (request.read or str)(reply.text), ""
    except ValueError as error:
        return replace(reply, status="unreadable", text=f"Unreadable reply ({error}): {reply.text}")
    return replace(reply, value=value, notes=tuple(dict.fromkeys(filter(None, (*reply.notes, fallback)))))


def _reminder(request: Request) -> str:
    """It leaves out the earlier reply, which may repeat the text under test without its delimiters."""
    form = f"one JSON object that fits this schema, and nothing else: {json.dumps(request.schema)}"
    return f"An earlier reply could not be read. Reply with {form if request.schema else 'exactly what is asked for.'}"
