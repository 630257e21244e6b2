"""Replies from a model. Each is paid for once: it goes into the cache as it arrives."""

import json
from collections.abc import Mapping, Sequence
from functools import partial

from judgelab.core.errors import RunStopped
from judgelab.core.progress import say
from judgelab.core.statuses import DRY_RUN, OK, OUTAGES
from judgelab.models.cache import open_cache
from judgelab.models.endpoint.chat import Chat, read_reply
from judgelab.models.endpoint.connection import Connection, call_key, load_or_buy, server_name
from judgelab.models.endpoint.messages import Reply, Request, estimate_reply_tokens, estimate_tokens
from judgelab.models.endpoint.pool import Pool, run_blocking
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.endpoint.spend import attribute, current_meter

_STORED = ("text", "input_tokens", "output_tokens", "seconds", "served_model", "fingerprint", "notes", "last_tokens")


def complete(requests: Sequence[Request], settings: EndpointSettings, label: str, fresh: bool = False) -> list[Reply]:
    """One reply a request, in order. `label` names the work in progress bars and tallies; `fresh` skips the cache."""
    if not requests:
        return []
    server_name(settings)
    meter = current_meter()
    meter.require_prices(settings.model, settings.price_input, settings.price_output)
    keys = [_key(request, settings) for request in requests]
    distinct = dict(zip(keys, requests, strict=True))

    def buy(missing: Mapping[str, Request]) -> dict[str, Reply]:
        if meter.dry_run:
            return {key: _planned(key, request, settings, label) for key, request in missing.items()}
        pool = Pool(server_name(settings), settings.concurrency, settings.retries, rows=len(distinct))
        return run_blocking(_ask_all(missing, pool, settings, label, store=not fresh))

    replies, bought = (buy(distinct), distinct) if fresh else load_or_buy(distinct, _load, buy, settings)
    meter.reuse(label, len(requests) - len(bought))
    for key in distinct:
        attribute(settings, replies[key].input_tokens, replies[key].output_tokens, cached=key not in bought)
    return [
        replies[key] if request.read is distinct[key].read else read_reply(replies[key], request)
        for key, request in zip(keys, requests, strict=True)
    ]


def stop_on_outage(replies: Sequence[Reply], label: str) -> None:
    """For replies that shape an index or a set of questions, which a passing fault must not change."""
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


def _key(request: Request, settings: EndpointSettings) -> str:
    # The schema goes in as text, since the order of its properties matters.
    asked = (request.system, request.user, json.dumps(request.schema), request.logprobs, request.trial, request.seed)
    return call_key(settings, "chat", settings.max_tokens, settings.temperature, *asked)


def _load(requests: Mapping[str, Request]) -> dict[str, Reply]:
    """The cached replies, but for any that its request can no longer read."""
    with open_cache("calls") as cache:
        stored = cache.get(list(requests))
    replies = {key: read_reply(_decode(value), requests[key]) for key, value in stored.items()}
    return {key: reply for key, reply in replies.items() if reply.ok}


def _encode(reply: Reply) -> bytes:
    return json.dumps({name: getattr(reply, name) for name in _STORED}).encode()


def _decode(value: bytes) -> Reply:
    fields = json.loads(value)
    return Reply(OK, **fields | {"last_tokens": tuple(map(tuple, fields["last_tokens"]))})


async def _ask_all(
    requests: Mapping[str, Request], pool: Pool, settings: EndpointSettings, label: str, store: bool
) -> dict[str, Reply]:
    with open_cache("calls") as cache:

        async def ask(chat: Chat, key: str) -> Reply:
            reply = await chat.ask(requests[key])
            if reply.ok and store:
                cache.put(str(settings.model), {key: _encode(reply)})
            return reply

        async with Connection(settings) as connection:
            chat = Chat(connection, pool, current_meter(), label)
            replies = await pool.map(partial(ask, chat), list(requests), label)
    return dict(zip(requests, replies, strict=True))


def _planned(key: str, request: Request, settings: EndpointSettings, label: str) -> Reply:
    input_tokens = estimate_tokens(request.system + request.user + json.dumps(request.schema or ""))
    output_tokens = min(estimate_reply_tokens(request.schema), settings.max_tokens)
    meter = current_meter()
    if meter.plan(key):
        meter.pay(label, settings, input_tokens, output_tokens)
    else:
        meter.reuse(label, 1)
    return Reply(DRY_RUN, "Not sent: this is a dry run.", input_tokens=input_tokens, output_tokens=output_tokens)
