"""A model server: its address, its key, and one HTTP attempt through its provider's SDK."""

import asyncio
import importlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from filelock import FileLock, Timeout

from judgelab.core.errors import InputError, import_extra
from judgelab.core.hashing import digest
from judgelab.core.progress import say_once
from judgelab.core.redaction import cannot_be_word, hide
from judgelab.models.cache import cache_root
from judgelab.models.calls import Pool, Service
from judgelab.models.endpoint.messages import Body
from judgelab.models.endpoint.retry import DETAIL_CHARS, Retry, interpret, network_failure
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.endpoint.spend import Usage

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_T = TypeVar("_T")
CALL_FORMAT = 1  # raise it when what is sent or stored changes
CONNECT_SECONDS = 10.0
QUIET_WAIT_SECONDS = 5
ANTHROPIC_VERSION = "2023-06-01"  # the bodies are ours, so their version must not move with the SDK's
USUAL_ADDRESSES = """\
  OpenAI     https://api.openai.com/v1
  Anthropic  https://api.anthropic.com          (with api: anthropic)
  Azure      https://RESOURCE.openai.azure.com  (with api: azure)
  Ollama     http://localhost:11434/v1
  vLLM       http://localhost:8000/v1
  llama.cpp  http://localhost:8080/v1"""
_PROVIDERS = {
    "OPENAI_API_KEY": r"(\w+\.)?api\.openai\.com",
    "ANTHROPIC_API_KEY": r"api\.anthropic\.com",
    "AZURE_OPENAI_API_KEY": r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
}
# The SDKs add headers from the environment, which may hold keys meant for another host, and headers about this machine.
_HEADERS_KEPT = frozenset({"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"})
_BILLING_HEADERS = frozenset({"openai-organization", "openai-project"})
_HALF_MASKED = re.compile(r"[\w-]{1,20}\*{3,}[\w-]{0,20}")
_MARK = "[key]"


class Endpoint(Service[_In, _Out]):
    """What chat and embedding models share. There is no default server: text goes only where the user says."""

    def __init__(self, settings: EndpointSettings, label: str, cached: bool = True) -> None:
        if not settings.base_url:
            advice = f"The usual ones:\n{USUAL_ADDRESSES}"
            raise InputError(f"Set base_url to the server that may be sent your text. {advice}")
        if not settings.model:
            raise InputError(f"Set model to the name of a model at {settings.base_url}.")
        self.settings, self.name = settings, f"{settings.model} at {settings.base_url}"
        super().__init__(label, settings.model, Pool(self.name, settings.concurrency, settings.retries), cached)

    def cache_key(self, *request: object) -> str:
        settings = self.settings
        return digest(CALL_FORMAT, settings.api, settings.base_url, settings.api_version, settings.model, request)

    def usage(self, input_tokens: int, output_tokens: int = 0, paid: bool = True) -> Usage:
        """Of one call."""
        cost = self.settings.cost(input_tokens, output_tokens)
        return Usage(int(paid), int(not paid), input_tokens, output_tokens, cost)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """So each process finds what the last one paid for, and `concurrency` holds for them all."""
        lock = FileLock(cache_root() / "locks" / f"{digest(self.name)}.lock")
        try:
            held = lock.acquire(timeout=QUIET_WAIT_SECONDS)
        except Timeout:
            say_once(f"Waiting for another process that is calling {self.name}.")
            held = lock.acquire()
        with held:
            yield

    def connect(self) -> Any:
        settings, address = self.settings, _root(self.settings)
        self._key = api_key(settings)
        self._kept = _HEADERS_KEPT | _BILLING_HEADERS if _provider_variable(address) else _HEADERS_KEPT
        if settings.api == "anthropic":
            self._sdk = import_extra("anthropic", "anthropic")
            client = partial(self._sdk.AsyncAnthropic, open_telemetry=False)
        else:
            self._sdk = importlib.import_module("openai")
            query = {"api-version": settings.api_version} if settings.api_version else None
            client = partial(self._sdk.AsyncOpenAI, default_query=query)
        transport = self._sdk.DefaultAioHttpClient(
            follow_redirects=False,
            trust_env=urlsplit(address).hostname not in ("localhost", "127.0.0.1", "::1"),  # no proxy for this machine
            event_hooks={"request": [self._set_headers]},
        )
        timeout = self._sdk.Timeout(None, connect=CONNECT_SECONDS)
        # Given no key, the SDK would look for one of its own.
        return client(api_key="unused", base_url=address, timeout=timeout, max_retries=0, http_client=transport)

    async def post(self, path: str, body: Body, read: Callable[[Body], _T]) -> _T:
        """`read` of the reply's JSON. Raises what `interpret` makes of an error."""
        import aiohttp

        try:
            async with asyncio.timeout(self.settings.timeout):
                # The SDKs' typed methods would take several times the CPU of the call itself.
                content = await self.connection.post(path, cast_to=bytes, content=json.dumps(body).encode())
        except self._sdk.APIStatusError as error:
            text = self._redact_error(error.response.text)
            raise interpret(error.status_code, error.response.headers, text, body, self.name) from None
        except (self._sdk.APIConnectionError, aiohttp.ClientError, TimeoutError) as error:
            raise network_failure(error) from None
        text = content.decode(errors="replace")
        try:
            # Local servers take a word such as "ollama" as their key, and a reply may well use that word.
            return read(json.loads(hide(text, [self._key], _MARK) if cannot_be_word(self._key) else text))
        except (ValueError, LookupError, TypeError, AttributeError):
            shown = " ".join(self._redact_error(text).split())[:DETAIL_CHARS]
            raise Retry("server_error", f"The reply is not what this API returns: {shown}") from None

    def _redact_error(self, text: str) -> str:
        """Remove the key however the server spelled it, also when it masked the middle."""
        return _HALF_MASKED.sub(_MARK, hide(text, [self._key], _MARK)) if self._key else text

    async def _set_headers(self, request: Any) -> None:
        headers = {name: value for name, value in request.headers.items() if name in self._kept}
        if self._key:
            name = {"openai": "authorization", "azure": "api-key", "anthropic": "x-api-key"}[self.settings.api]
            headers[name] = f"Bearer {self._key}" if self.settings.api == "openai" else self._key
        if self.settings.api == "anthropic":
            headers["anthropic-version"] = self.settings.api_version or ANTHROPIC_VERSION
        request.headers = type(request.headers)(headers)


def api_key(settings: EndpointSettings) -> str:
    """The key that api_key_env names, or else the provider's own. Any other server gets none."""
    name = settings.api_key_env or _provider_variable(settings.base_url or "")
    if name is None:
        return ""
    key = os.environ.get(name, "").strip()
    if not key:
        raise InputError(f"{settings.base_url} needs a key in the environment variable {name}, which is not set.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{name} holds a line break or another character that no key has.")
    return key


def _provider_variable(base_url: str) -> str | None:
    """The usual variable of the provider that owns this address."""
    url = urlsplit(base_url)
    names = (name for name, hosts in _PROVIDERS.items() if re.fullmatch(hosts, url.hostname or ""))
    return next(names, None) if url.scheme == "https" else None


def _root(settings: EndpointSettings) -> str:
    """The address below which the API's paths lie."""
    address = settings.base_url or ""
    if settings.api == "anthropic":
        return address.removesuffix("/v1") + "/v1"
    if settings.api == "azure" and "/openai/" not in urlsplit(address).path:
        path = f"deployments/{quote(settings.model or '')}" if settings.api_version else "v1"
        return f"{address.removesuffix('/v1').removesuffix('/openai')}/openai/{path}"
    return address if urlsplit(address).path else f"{address}/v1"
