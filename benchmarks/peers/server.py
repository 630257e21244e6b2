"""The mock server of the tests, taught to answer the peers too. It runs in judgelab's environment."""

import asyncio
import json

from aiohttp import web

from benchmarks.peers.triad import CONCURRENCY, MODEL
from tests.mock_endpoint import MockEndpoint

SENTENCE = "The harbour council founded a timber market by the old stone bridge in winter."
SENTENCES = 3  # as many as an answer has


class SharedEndpoint(MockEndpoint):
    """Serves a fixed number of calls at a time and queues the rest, so that concurrency means the same for all."""

    async def _start(self):
        self._slots = asyncio.Semaphore(CONCURRENCY)
        await super()._start()

    async def _handle(self, request):
        await request.read()
        async with self._slots:
            return await super()._handle(request)

    def _respond(self, call):
        if call.body["model"] != MODEL:
            return super()._respond(call)
        if call.path.endswith("/responses"):
            return _response(json.dumps(_fill(_schema(call))))
        if schema := _schema(call) or _schema_in_prompt(call):
            text = json.dumps(_fill(schema))
        else:  # Inspect's grade, or TruLens's list of sentences
            text = "GRADE: C" if "GRADE" in _text(call.user) else "\n".join([SENTENCE] * SENTENCES)
        return _completion(text)

    def _embeddings(self, texts):
        return super()._embeddings([texts] if isinstance(texts, str) else texts)


def prompt_characters(call):
    """Of a chat call's messages and schema."""
    if call.path.endswith("/embeddings"):
        return 0
    messages, schema = call.body.get("messages") or call.body["input"], _schema(call)
    texts = [_text(message["content"]) for message in messages]
    return sum(map(len, texts)) + (len(json.dumps(schema)) if schema else 0)


def _text(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _schema(call):
    return call.schema or call.body.get("text", {}).get("format", {}).get("schema")


def _schema_in_prompt(call):
    """In JSON mode, Ragas puts the schema in the system message."""
    if call.body.get("response_format") != {"type": "json_object"}:
        return None
    return json.JSONDecoder().raw_decode(call.system, call.system.index("{"))[0]


def _fill(schema, root=None):
    root = root or schema
    if "$ref" in schema:
        return _fill(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return _fill(schema["anyOf"][0], root)
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: _fill(inner, root) for name, inner in schema["properties"].items()}
    if schema["type"] == "array":
        return [_fill(schema["items"], root)] * SENTENCES
    return SENTENCE if schema["type"] == "string" else 1


def _completion(text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return web.json_response({"object": "chat.completion", "model": MODEL, "choices": [choice], "usage": usage})


def _response(text):
    """A reply of OpenAI's Responses API, which TruLens prefers."""
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return web.json_response({"object": "response", "model": MODEL, "output": [message], "usage": usage})
