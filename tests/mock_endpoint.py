"""A model server on loopback that speaks as OpenAI, Azure and Anthropic do.

with MockEndpoint(rate_429=0.1) as mock:
    complete(requests, mock.settings(), "label")
    assert mock.answered == len(requests)
"""

import asyncio
import json
import threading
from collections import Counter
from dataclasses import dataclass, field

from aiohttp import web

from judgelab.core.hashing import digest, uniform
from judgelab.models.endpoint.settings import EndpointSettings
from tests import mock_model

RESET = object()  # a script returns this to break the connection
SOON = {"retry-after-ms": "5"}


@dataclass
class Call:
    path: str
    query: dict
    headers: dict
    body: dict

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    @property
    def system(self):
        return self.body.get("system") or "".join(m["content"] for m in self.body["messages"] if m["role"] == "system")

    @property
    def schema(self):
        described = self.body.get("response_format", {}).get("json_schema")
        return (described or self.body.get("output_config", {}).get("format", {})).get("schema")


def error(status, message, headers=SOON, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def chat_reply(call, text, stop=None, usage=None, logprobs=None, **message):
    """A successful response in the form of the API that was called."""
    read, written = usage or (len(call.system + call.user) // 4 + 1, len(text or "") // 4 + 1)
    body = {"model": f"{call.body['model']}-0001"}
    if call.path.endswith("/messages"):
        blocks = [{"type": "thinking", "thinking": "{Let me see.}"}, {"type": "text", "text": text}]
        body |= {"content": blocks, "stop_reason": stop or "end_turn"}
        return web.json_response(body | {"usage": {"input_tokens": read, "output_tokens": written}})
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": stop or "stop"}
    body |= {"choices": [choice | {"logprobs": logprobs and {"content": logprobs}}], "system_fingerprint": "fp_mock"}
    return web.json_response(body | {"usage": {"prompt_tokens": read, "completion_tokens": written}})


@dataclass
class MockEndpoint:
    """Faults are fixed by the seed, the request and how often it has been sent, so their order does not matter.

    `script(call)` may return a response, or a reply's text, in place of the usual one; or None to leave it be.
    """

    latency: float = 0.0
    rate_429: float = 0.0
    rate_500: float = 0.0
    rate_garbled: float = 0.0  # JSON that is cut off or malformed
    capacity: int = 0  # more calls than this at a time get a 429
    seed: int = 0
    port: int = 0
    script: object = None
    calls: list = field(default_factory=list, init=False)
    answered: int = field(default=0, init=False)  # calls that got status 200
    prompt_chars: int = field(default=0, init=False)  # messages and schemas
    in_flight: int = field(default=0, init=False)
    most_in_flight: int = field(default=0, init=False)
    _times_sent: Counter = field(default_factory=Counter, init=False)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    @property
    def requests(self):
        return len(self.calls)

    def settings(self, section=EndpointSettings, **values):
        return section(**{"model": "mock", "base_url": self.url} | values)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.add_routes([web.post("/{path:.*}", self._handle)])
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]

    async def _handle(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(request.path, dict(request.query), headers, await request.json())
        self.calls.append(call)
        if self.capacity and self.in_flight >= self.capacity:
            return error(429, "Too many at a time.", type="rate_limit_error")
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        due = self._loop.time() + self.latency
        try:
            response = self._respond(call)
            await asyncio.sleep(due - self._loop.time())
        finally:
            self.in_flight -= 1
        if response is RESET:
            request.transport.abort()
            return web.Response()
        self.answered += response.status == 200
        return response

    def _respond(self, call):
        if self.script and (scripted := self.script(call)) is not None:
            return chat_reply(call, scripted) if isinstance(scripted, str) else scripted
        key = digest(call.body)
        self._times_sent[key] += 1
        draw = uniform(self.seed, key, self._times_sent[key])
        if draw < self.rate_429:
            return error(429, "Slow down.", type="rate_limit_error")
        if draw < self.rate_429 + self.rate_500:
            return error(500, "Something broke.", type="server_error")
        if call.path.endswith("/embeddings"):
            return self._embeddings(call.body["input"])
        if not call.path.endswith(("/chat/completions", "/v1/messages")):
            return error(404, "No such path.")
        return self._chat(call, garbled=draw > 1 - self.rate_garbled, cut=draw > 1 - self.rate_garbled / 2)

    def _chat(self, call, garbled, cut):
        self.prompt_chars += len(call.system + call.user) + (len(json.dumps(call.schema)) if call.schema else 0)
        if not call.schema:
            text = mock_model.answer(call.user)
            return chat_reply(call, text, logprobs=call.body.get("logprobs") and [mock_model.certain(text)])
        text = json.dumps(mock_model.fill(call.schema, call.user))
        if garbled:
            text = text[: len(text) // 2] if cut else text.replace('":', '"', 1)
        return chat_reply(call, text)

    def _embeddings(self, texts):
        data = [{"index": index, "embedding": mock_model.embedding(text)} for index, text in enumerate(texts)]
        return web.json_response({"data": data[::-1], "usage": {"prompt_tokens": len("".join(texts)) // 4 + 1}})
