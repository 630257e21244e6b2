"""The user's documents or logs, or else the simulated world."""

from pathlib import Path

from judgelab.pipeline.outputs import Outputs, Params
from judgelab.tables.documents import read_documents
from judgelab.tables.records import read_records
from judgelab.tables.schemas import DOCUMENTS, RECORDS
from judgelab.worlds.varn.corpus import FACT_TABLE, build_corpus


def run(params: Params) -> Outputs:
    documents, facts, logs = DOCUMENTS.to_frame(), FACT_TABLE.to_frame(), RECORDS.to_frame()
    if "towns" in params:
        documents, facts = build_corpus(params["towns"], params["seed"])
    if params.get("documents"):
        documents = read_documents(Path(params["documents"]))
    if params.get("records"):
        logs = read_records(Path(params["records"]), params["columns"])
    return {"documents": documents, "facts": facts, "logs": logs}
