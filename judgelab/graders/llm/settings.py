"""Settings of a judge that is a language model."""

from typing import Literal

from pydantic import Field

from judgelab.models.endpoint.settings import EndpointSettings


class LlmJudgeSettings(EndpointSettings):
    claims_by: Literal["code", "model"] = "code"  # a model's split costs one more call per record
    window_chars: int = Field(12_000, ge=200)  # more context than this is judged in several calls
