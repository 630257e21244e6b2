"""The user's documents or logs, or else a simulated world's."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from pydantic import Field

from judgelab.core.settings import Settings
from judgelab.pipeline.simulation import WorldChoice
from judgelab.pipeline.stage import Outputs, StageParams, digests
from judgelab.tables.batches import Spool
from judgelab.tables.documents import read_documents
from judgelab.tables.records import record_batches
from judgelab.tables.schemas import DOCUMENTS, RECORDS

if TYPE_CHECKING:
    from judgelab.pipeline.config import Config


class SourceSettings(Settings):
    documents: str | None = None
    records: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    seed: int = 0


class Params(StageParams):
    source: SourceSettings


def plan(config: Config) -> Params:
    source = config.world
    world = WorldChoice.of(source, source.seed, world=source) if config.simulated else None
    return Params(source=source, world=world, inputs=digests(source.documents, source.records))


def run(params: Params) -> Outputs:
    outputs: Outputs = {"documents": DOCUMENTS.to_frame(), "facts": pl.DataFrame(), "logs": RECORDS.to_frame()}
    if params.world:
        outputs |= params.world.open().tables()
    if params.source.documents:
        outputs["documents"] = read_documents(Path(params.source.documents))
    if params.source.records:
        outputs["logs"] = Spool(record_batches(Path(params.source.records), params.source.columns)).scan()
    return outputs
