"""One HTTP attempt at a model server, through its provider's SDK."""

import asyncio
import json
from collections.abc import Callable
from types import ModuleType
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlsplit

from judgelab.errors import InputError, import_extra
from judgelab.models.endpoint.faults import DETAIL_CHARS, interpret
from judgelab.models.endpoint.keys import api_key, provider_variable, redact_error, redact_reply
from judgelab.models.endpoint.retry import Retry, network_failure
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.models.endpoint.wire import Body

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
