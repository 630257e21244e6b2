"""The page, its figures, and its answer as text."""

import polars as pl

from judgelab.evalsets.search_log import read_findings
from judgelab.pipeline.outputs import Outputs, Params
from judgelab.report.answer import as_text
from judgelab.report.gallery import draw_figures
from judgelab.report.page import write_page
from judgelab.report.results import Results
from judgelab.report.settings import ReportSettings
from judgelab.tables.splits import in_split


def run(params: Params, **tables: pl.DataFrame) -> Outputs:
    counted = in_split(tables["records"], params["metrics"]["split"])
    left_out = tables["records"]["question_id"].n_unique() - counted["question_id"].n_unique()
    results = Results(params, left_out, search=read_findings(), **{**tables, "records": counted})
    figures = draw_figures(results)
    return {
        "index.html": write_page(results, figures, ReportSettings.model_validate(params["report"])),
        "answer.txt": as_text(results).encode(),
        **{f"figures/{name}.svg": svg for name, svg in figures.items()},
    }
