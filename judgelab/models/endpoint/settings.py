"""Which model to call, where, and how patiently."""

import re
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from judgelab.core.settings import Settings

_HOST_AND_PORT = re.compile(r"(\[[\w:.]+\]|[\w.-]+)(:\d+)?")


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, in capitals, such as MY_KEY: never the key")
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]


class EndpointSettings(Settings):
    # Keys that cannot change a result. Prices can: they set the cost that is reported.
    OPERATIONAL: ClassVar[frozenset[str]] = frozenset({"api_key_env", "concurrency", "timeout", "retries"})

    model: str | None = None
    base_url: str | None = None
    api: Literal["openai", "azure", "anthropic"] = "openai"
    api_version: str | None = None
    api_key_env: VariableName | None = None
    concurrency: int = Field(16, ge=1, le=1000)
    max_tokens: int = Field(2048, ge=1)
    temperature: float = Field(0.0, ge=0, le=2)
    timeout: float = Field(120.0, gt=0)
    retries: int = Field(8, ge=0)
    price_input: float | None = Field(None, ge=0)  # for a million tokens
    price_output: float | None = Field(None, ge=0)

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, address: str | None) -> str | None:
        if address is None:
            return None
        url = urlsplit(address.strip())
        if "@" in address or url.query or url.fragment:
            raise ValueError(
                "must hold no password, key or query. Put a key in an environment variable and name it in "
                "api_key_env; Azure's version goes in api_version"
            )
        if url.scheme not in ("http", "https") or not _HOST_AND_PORT.fullmatch(url.netloc) or url.port == 0:
            raise ValueError("must be an address such as http://localhost:11434/v1")
        return re.sub(r"(/chat/completions|/embeddings|/v1/messages)?/*$", "", url.geturl())

    @field_validator("api_version", mode="before")
    @classmethod
    def _date_as_text(cls, version: object) -> str | None:
        """YAML reads an unquoted 2024-10-21 as a date."""
        return None if version is None else str(version)

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        """None when a price that it needs is unknown."""
        priced = [(input_tokens, self.price_input), (output_tokens, self.price_output)]
        if any(tokens and price is None for tokens, price in priced):
            return None
        return sum(tokens * (price or 0) for tokens, price in priced) / 1e6
