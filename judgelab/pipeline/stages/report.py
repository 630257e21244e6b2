"""The page, its figures, and its answer as text."""

import polars as pl

from judgelab.pipeline.outputs import Outputs, Params
from judgelab.report.answer import as_text
from judgelab.report.figures import draw_figures
from judgelab.report.page import write_page
from judgelab.report.results import Results
from judgelab.report.settings import ReportSettings


def run(params: Params, **tables: pl.DataFrame) -> Outputs:
    split = params["metrics"]["split"]
    if split != "all":
        tables["records"] = tables["records"].filter(pl.col("split") == split)
    results = Results(params, **tables)
    figures = draw_figures(results)
    return {
        "index.html": write_page(results, figures, ReportSettings.model_validate(params["report"])),
        "answer.txt": as_text(results).encode(),
        **{f"figures/{name}.svg": svg for name, svg in figures.items()},
    }
