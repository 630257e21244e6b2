"""Which key, if any, a server is sent, and keeping it out of everything else."""

import json
import os
import re
from urllib.parse import quote, urlsplit

from judgelab.errors import InputError
from judgelab.models.endpoint.settings import EndpointSettings

_PROVIDERS = {
    "OPENAI_API_KEY": r"(\w+\.)?api\.openai\.com",
    "ANTHROPIC_API_KEY": r"api\.anthropic\.com",
    "AZURE_OPENAI_API_KEY": r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
}
_HALF_MASKED = re.compile(r"[\w-]{1,20}\*{3,}[\w-]{0,20}")
# Local servers take a word such as "ollama" as their key, and a reply may well use that word.
_LONGEST_PLACEHOLDER = 12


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
    if not key:
        return text
    escaped = json.dumps(key)[1:-1]
    spellings = "|".join(map(re.escape, (key, escaped, escaped.replace("/", r"\/"), quote(key, safe=""))))
    edge = r"\b" if len(key) <= _LONGEST_PLACEHOLDER and key.isalnum() else ""
    return _HALF_MASKED.sub("[key]", re.sub(f"{edge}(?:{spellings}){edge}", "[key]", text))


def redact_reply(text: str, key: str) -> str:
    return text.replace(key, "[key]") if len(key) > _LONGEST_PLACEHOLDER else text
