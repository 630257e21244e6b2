"""The user's documents or logs, or else the simulated world."""

from pathlib import Path

import polars as pl

from judgelab.pipeline.outputs import Outputs, Params
from judgelab.tables.batches import Spool
from judgelab.tables.documents import read_documents
from judgelab.tables.records import record_batches
from judgelab.tables.schemas import DOCUMENTS, RECORDS
from judgelab.worlds.orrin import corpus as orrin
from judgelab.worlds.orrin.agent import simulate_runs
from judgelab.worlds.orrin.settings import AGENTS, AgentKnobs
from judgelab.worlds.varn.corpus import FACT_TABLE, build_corpus

AGENT_TRIALS = 2


def run(params: Params) -> Outputs:
    documents, facts, logs = DOCUMENTS.to_frame(), FACT_TABLE.to_frame(), RECORDS.to_frame()
    match params.get("name"):
        case "varn":
            documents, facts = build_corpus(params["towns"], params["seed"])
        case "orrin":
            documents = orrin.build_corpus(params["seed"])
        case "orrin_agents":
            questions = orrin.build_questions(params["seed"])
            logs = pl.concat(
                simulate_runs(questions, AgentKnobs(**knobs), params["seed"], AGENT_TRIALS, name)
                for name, knobs in AGENTS.items()
            )
    if params.get("documents"):
        documents = read_documents(Path(params["documents"]))
    outputs: Outputs = {"documents": documents, "facts": facts, "logs": logs}
    if params.get("records"):
        outputs["logs"] = Spool(record_batches(Path(params["records"]), params["columns"])).scan()
    return outputs
