"""Writing a run's outputs where the user looks for them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from judgelab.core.ownership import Ownership, starts_with
from judgelab.core.paths import DATA, git_has_content
from judgelab.pipeline.config import Config
from judgelab.pipeline.revisions import dvc_has_content
from judgelab.pipeline.stage import stages
from judgelab.tables.batches import height
from judgelab.tables.parquet import is_ours, scan_table

FIGURES = "figures"
_FIRST_FIGURE = "leaderboard.svg"  # every report has it
_ONLY_FOR_STAGES = ("facts.parquet", "logs.parquet", "postings.parquet")
_LEFT_BY_FILE_BROWSERS = (".DS_Store", "Thumbs.db")
_MARKED = {
    ".parquet": is_ours,
    ".html": starts_with("<!doctype html>.* · judgelab</title>".encode()),
    ".svg": starts_with(rb".*<dc:source>judgelab</dc:source>"),
}
_UNMARKED = {
    "metrics.json": starts_with(rb'{\s+"primary": "[^\n]*",\s+"best": "[^\n]*",\s+"systems": {'),
    "leaderboard.csv": starts_with(rb"system,estimate,lo,hi\r?\n"),
    "answer.txt": starts_with(rb"rank  system  "),
}


def _has_signature(path: Path) -> bool:
    if path.name not in _UNMARKED:
        return _MARKED[path.suffix](path) if path.suffix in _MARKED else False
    tables = (folder / "leaderboard.parquet" for folder in (path.parent, path.parent.parent / DATA))
    return _UNMARKED[path.name](path) and (any(map(is_ours, tables)) or git_has_content(path))


def results_in(out: Path | None) -> Ownership:
    """Of the folder, or else of the study's data/ and reports/."""
    advice = "Move or delete what you do not need there" + (", or choose another --out." if out else ".")
    return Ownership(
        "results", advice, _has_signature, lambda path: git_has_content(path) or dvc_has_content(path), (FIGURES,)
    )


def check_outputs(out: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse a run that would replace a file of the user's."""
    places = _places(out)
    results, figures = results_in(out), places.pop(FIGURES)
    taken = [file for file in sorted(figures.glob("*.svg")) if not results.owns(file) and _is_figure(file)]
    results.check(figures / _FIRST_FIGURE, *taken, *places.values(), inputs=inputs)


def study_outputs(study: Path) -> list[Path]:
    """All that DVC deletes before it runs a stage, which includes every file in the folder of figures."""
    places = {name: study / path for name, path in _places(None).items()}
    figures = places.pop(FIGURES)
    inside = [file for file in sorted(figures.rglob("*")) if not file.is_dir()]
    return [*places.values(), figures / _FIRST_FIGURE, *(f for f in inside if f.name not in _LEFT_BY_FILE_BROWSERS)]


def inputs_of(config: Config) -> list[Path]:
    return [Path(path) for path in (config.world.documents, config.world.records, config.questions.file) if path]


def publish(files: Mapping[str, Path], out: Path | None = None) -> None:
    """To the paths in dvc.yaml, or side by side in `out`, where tables with no rows are left out."""
    results, places = results_in(out), _places(out)
    for name, source in files.items():
        first, *rest = name.split("/")
        if first not in places:
            continue
        if out and source.suffix == ".parquet" and not height(scan_table(source)):
            results.delete(places[first])
        else:
            results.write(places[first].joinpath(*rest), source)
    if "index.html" in files:  # an earlier run may have drawn figures that this one does not
        for figure in places[FIGURES].glob("*.svg"):
            if f"{FIGURES}/{figure.name}" not in files and _is_figure(figure):
                results.delete(figure)


def _places(out: Path | None) -> dict[str, Path]:
    paths = [path for stage in stages().values() for path in stage.outputs]
    if out is None:
        return {path.name: path for path in paths}
    return {path.name: out / path.name for path in paths if path.name not in _ONLY_FOR_STAGES}


def _is_figure(file: Path) -> bool:
    from judgelab.report.section import is_figure_name  # it loads every section, which most runs can skip

    return is_figure_name(file.stem)
