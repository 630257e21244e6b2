"""Where the user's own application or judge is and how patiently to call it, and where heavy work runs."""

import re
from pathlib import Path
from typing import ClassVar

from pydantic import Field, field_validator

from judgelab.models.endpoint.settings import VariableName
from judgelab.section import Section
from judgelab.user_sources import source_files


class TargetSettings(Section):
    OPERATIONAL: ClassVar[frozenset[str]] = frozenset({"concurrency", "timeout", "retries"})

    target: str | None = None  # file.py:function, module:function, or a URL
    version: str | None = None
    headers_env: dict[str, VariableName] = Field(default_factory=dict)
    concurrency: int | None = Field(None, ge=1)
    timeout: float = Field(120.0, gt=0)
    retries: int = Field(4, ge=0)

    @field_validator("target")
    @classmethod
    def _no_password(cls, target: str | None) -> str | None:
        if target and re.search(r"://[^/]*@|[?&][\w-]*(?:key|token|secret|password|sig)\w*=", target, re.IGNORECASE):
            raise ValueError("must hold no password or key. Name the variable that holds it in headers_env")
        return target

    @property
    def is_http(self) -> bool:
        return (self.target or "").startswith(("http://", "https://"))

    def source_files(self) -> list[Path]:
        """A function's file, and the project's modules that it imports."""
        return source_files(self.target) if self.target and not self.is_http else []


class ClusterSettings(Section):
    """These change no result, so they are no part of any key."""

    shard: bool = False  # run the rows of local models as Ray tasks
    address: str | None = None  # a running cluster's host:port, or auto; unset, Ray is started for this run
