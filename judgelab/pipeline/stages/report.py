"""The page, its figures, and its answer as text."""

from typing import Any

from judgelab.evalsets.search_log import FINDINGS, read_findings
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.report.answer import answer_as_text, findings_of
from judgelab.report.figures.gallery import draw_figures
from judgelab.report.notes import notes_on
from judgelab.report.page import write_page
from judgelab.report.results import Results
from judgelab.report.settings import ReportSettings
from judgelab.tables.batches import distinct
from judgelab.tables.splits import in_split


def run(params: Params, **tables: Any) -> Outputs:
    counted = in_split(tables["records"], params["metrics"]["split"])
    left_out = len(distinct(tables["records"], "question_id")) - len(distinct(counted, "question_id"))
    search = read_findings() if params["search"] else FINDINGS.to_frame()
    results = Results(params, left_out, search=search, **{**tables, "records": counted})
    findings, notes = findings_of(results), list(notes_on(results))
    answer = answer_as_text(results, findings, notes).encode()
    if params.get("text_only"):
        return {"answer.txt": answer}
    figures = draw_figures(results)
    return {
        "index.html": write_page(results, findings, notes, figures, ReportSettings.model_validate(params["report"])),
        "answer.txt": answer,
        **{f"figures/{name}.svg": svg for name, svg in figures.items()},
    }
