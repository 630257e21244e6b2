"""Which key, if any, a server is sent, and keeping it out of everything else."""

import os
import re
from urllib.parse import urlsplit

from judgelab.errors import InputError
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.redaction import hide, is_no_word

_PROVIDERS = {
    "OPENAI_API_KEY": r"(\w+\.)?api\.openai\.com",
    "ANTHROPIC_API_KEY": r"api\.anthropic\.com",
    "AZURE_OPENAI_API_KEY": r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
}
_HALF_MASKED = re.compile(r"[\w-]{1,20}\*{3,}[\w-]{0,20}")
_MARK = "[key]"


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
