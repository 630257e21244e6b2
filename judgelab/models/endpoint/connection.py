"""One HTTP attempt at a model server, through its provider's SDK."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlsplit

from filelock import FileLock, Timeout

from judgelab.core.errors import InputError, import_extra
from judgelab.core.hashing import digest
from judgelab.core.progress import say_once
from judgelab.core.redaction import hide, is_no_word
from judgelab.models.cache import cache_root
from judgelab.models.endpoint.retry import DETAIL_CHARS, Retry, interpret, network_failure
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.endpoint.wire import Body

_PROVIDERS = {
    "OPENAI_API_KEY": r"(\w+\.)?api\.openai\.com",
    "ANTHROPIC_API_KEY": r"api\.anthropic\.com",
    "AZURE_OPENAI_API_KEY": r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
}
_HALF_MASKED = re.compile(r"[\w-]{1,20}\*{3,}[\w-]{0,20}")
_MARK = "[key]"
T = TypeVar("T")
CONNECT_SECONDS = 10.0
ANTHROPIC_VERSION = "2023-06-01"  # the bodies are ours, so their version must not move with the SDK's
USUAL_ADDRESSES = """\
  OpenAI     https://api.openai.com/v1
  Anthropic  https://api.anthropic.com          (with api: anthropic)
  Azure      https://RESOURCE.openai.azure.com  (with api: azure)
  Ollama     http://localhost:11434/v1
  vLLM       http://localhost:8000/v1
  llama.cpp  http://localhost:8080/v1"""
# The SDKs add headers from the environment, which may hold keys meant for another host, and headers about this machine.
_HEADERS_KEPT = frozenset({"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"})
_BILLING_HEADERS = frozenset({"openai-organization", "openai-project"})
In = TypeVar("In")
ByKey = Callable[[Mapping[str, In]], dict[str, T]]
CALL_FORMAT = 1  # raise it when what is sent or stored changes
QUIET_WAIT_SECONDS = 5


def provider_variable(base_url: str) -> str | None:
    """The usual variable of the provider that owns this address."""
    url = urlsplit(base_url)
    names = (name for name, hosts in _PROVIDERS.items() if re.fullmatch(hosts, url.hostname or ""))
    return next(names, None) if url.scheme == "https" else None


def api_key(settings: EndpointSettings) -> str:
    """The key that api_key_env names, or else the provider's own. Any other server gets none."""
    name = settings.api_key_env or provider_variable(settings.base_url or "")
    if name is None:
        return ""
    key = os.environ.get(name, "").strip()
    if not key:
        raise InputError(f"{settings.base_url} needs a key in the environment variable {name}, which is not set.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{name} holds a line break or another character that no key has.")
    return key


def redact_error(text: str, key: str) -> str:
    """Remove the key however the server spelled it, also when it masked the middle."""
    return _HALF_MASKED.sub(_MARK, hide(text, [key], _MARK)) if key else text


def redact_reply(text: str, key: str) -> str:
    """Local servers take a word such as "ollama" as their key, and a reply may well use that word."""
    return hide(text, [key], _MARK) if is_no_word(key) else text


def server_name(settings: EndpointSettings) -> str:
    """How messages name the endpoint. There is no default one: text goes only where the user says."""
    if not settings.base_url:
        raise InputError(f"Set base_url to the server that may be sent your text. The usual ones:\n{USUAL_ADDRESSES}")
    if not settings.model:
        raise InputError(f"Set model to the name of a model at {settings.base_url}.")
    return f"{settings.model} at {settings.base_url}"


class Connection:
    def __init__(self, settings: EndpointSettings) -> None:
        self.settings = settings
        self.name = server_name(settings)
        self._key = api_key(settings)
        address = _root(settings)
        self._kept = _HEADERS_KEPT | _BILLING_HEADERS if provider_variable(address) else _HEADERS_KEPT
        self._sdk = _sdk(settings)
        transport = self._sdk.DefaultAioHttpClient(
            follow_redirects=False,
            trust_env=urlsplit(address).hostname not in ("localhost", "127.0.0.1", "::1"),  # no proxy for this machine
            event_hooks={"request": [self._set_headers]},
        )
        anthropic = settings.api == "anthropic"
        build = self._sdk.AsyncAnthropic if anthropic else self._sdk.AsyncOpenAI
        self._client = build(
            api_key="unused",  # or the SDK would look for one of its own
            base_url=address,
            default_query={"api-version": settings.api_version} if settings.api_version and not anthropic else None,
            timeout=self._sdk.Timeout(None, connect=CONNECT_SECONDS),
            max_retries=0,
            http_client=transport,
            **({"open_telemetry": False} if anthropic else {}),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def post(self, path: str, body: Body, read: Callable[[Body], T]) -> T:
        """`read` of the reply's JSON. Raises what faults.interpret makes of an error."""
        import aiohttp

        try:
            async with asyncio.timeout(self.settings.timeout):
                # The SDKs' typed methods would take several times the CPU of the call itself.
                content = await self._client.post(path, cast_to=bytes, content=json.dumps(body).encode())
        except self._sdk.APIStatusError as error:
            text = redact_error(error.response.text, self._key)
            raise interpret(error.status_code, error.response.headers, text, body, self.name) from None
        except (self._sdk.APIConnectionError, aiohttp.ClientError, TimeoutError) as error:
            raise network_failure(error) from None
        text = content.decode(errors="replace")
        try:
            return read(json.loads(redact_reply(text, self._key)))
        except (ValueError, LookupError, TypeError, AttributeError):
            shown = " ".join(redact_error(text, self._key).split())[:DETAIL_CHARS]
            raise Retry("server_error", f"The reply is not what this API returns: {shown}") from None

    async def _set_headers(self, request: Any) -> None:
        headers = {name: value for name, value in request.headers.items() if name in self._kept}
        if self._key:
            name = {"openai": "authorization", "azure": "api-key", "anthropic": "x-api-key"}[self.settings.api]
            headers[name] = f"Bearer {self._key}" if self.settings.api == "openai" else self._key
        if self.settings.api == "anthropic":
            headers["anthropic-version"] = self.settings.api_version or ANTHROPIC_VERSION
        request.headers = type(request.headers)(headers)


def _sdk(settings: EndpointSettings) -> ModuleType:
    if settings.api == "anthropic":
        return import_extra("anthropic", "anthropic")
    import openai

    return openai


def _root(settings: EndpointSettings) -> str:
    """The address below which the API's paths lie."""
    address = settings.base_url or ""
    if settings.api == "anthropic":
        return address.removesuffix("/v1") + "/v1"
    if settings.api == "azure" and "/openai/" not in urlsplit(address).path:
        path = f"deployments/{quote(settings.model or '')}" if settings.api_version else "v1"
        return f"{address.removesuffix('/v1').removesuffix('/openai')}/openai/{path}"
    return address if urlsplit(address).path else f"{address}/v1"


def call_key(settings: EndpointSettings, *request: object) -> str:
    return digest(CALL_FORMAT, settings.api, settings.base_url, settings.api_version, settings.model, request)


def load_or_buy(
    items: Mapping[str, In], load: ByKey[In, T], buy: ByKey[In, T], settings: EndpointSettings
) -> tuple[dict[str, T], Collection[str]]:
    """A result for each key, and the keys that had to be bought."""
    found = load(items)
    if len(found) == len(items):
        return found, ()
    with _our_turn(server_name(settings)):
        found |= load(_without(items, found))
        missing = _without(items, found)
        return (found | buy(missing) if missing else found), missing


def _without(items: Mapping[str, In], keys: Collection[str]) -> dict[str, In]:
    return {key: item for key, item in items.items() if key not in keys}


@contextmanager
def _our_turn(server: str) -> Iterator[None]:
    """Processes take turns at a model, so each finds what the last one bought, and `concurrency` holds for them all."""
    lock = FileLock(cache_root() / "locks" / f"{digest(server)}.lock")
    try:
        lock.acquire(timeout=QUIET_WAIT_SECONDS)
    except Timeout:
        say_once(f"Waiting for another process that is calling {server}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
