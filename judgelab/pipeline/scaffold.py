"""`judgelab init`: a new study from the default one, and bringing an older study up to date."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from judgelab.errors import InputError
from judgelab.pipeline.config import Config, Values, merged, parse_config
from judgelab.pipeline.editing import editing, load_for_editing, write_params
from judgelab.pipeline.graph import PLAN_FOLDER, stages
from judgelab.rag.settings import AppSettings
from judgelab.section import read_yaml
from judgelab.study import PARAMS, TEMPLATE, function_file
from judgelab.tables.beir import is_beir
from judgelab.tables.documents import read_documents
from judgelab.tables.questions import brings_questions, read_questions
from judgelab.tables.records import read_records

_KEPT_IN_GIT = ("metrics.json", "leaderboard.csv")
_RETRIEVERS = {method: {"retrieve": {"method": method}} for method in ("bm25", "dense", "hybrid")}


def study_config(
    folder: Path,
    documents: Path | None,
    questions: Path | None,
    records: Path | None,
    app: str | None,
    columns: Mapping[str, str],
) -> Config:
    """The default study, turned to the user's input. The input is read now, so that a fault in it shows at once."""
    default = read_yaml(TEMPLATE / PARAMS)
    if not (documents or questions or records or app):
        return parse_config(default, str(PARAMS))
    values: Values = {"judge": {"backend": "local"}, "variants": {"baseline": {}}}
    if records:
        if documents or questions or app:
            raise InputError("--records are answers that were already given, so they take no other input.")
        read_records(records, columns)
        values["world"] = {"records": _from(folder, records), "columns": dict(columns)}
    else:
        _check_questions(documents, questions, app, columns)
        values["world"] = {"documents": documents and _from(folder, documents)}
        values["questions"] = {"file": questions and _from(folder, questions), "columns": dict(columns)}
        values |= {"app": {"target": _target(folder, app)}, "variants": {"app": {}}} if app else _rag(documents)
    return parse_config(merged({**default, "variants": None}, values), str(PARAMS))


def create_study(folder: Path, config: Config) -> None:
    copies = {folder / file.relative_to(TEMPLATE): file for file in _template_files()}
    if taken := next((path for path in copies if path.exists()), None):
        raise InputError(f"{taken} already exists. Choose another folder, or refresh this study with --upgrade.")
    _copy(copies)
    write_params(folder / PARAMS, config)
    _ignore(folder)
    _start_dvc(folder)


def upgrade_study(folder: Path) -> None:
    """Refresh dvc.yaml and stages/, keeping the user's own stages, values, prompts, rubrics and data."""
    if not (folder / PARAMS).is_file() or not (folder / "dvc.yaml").is_file():
        raise InputError(f"{folder} is not a study: it lacks params.yaml or dvc.yaml.")
    with editing(folder / "dvc.yaml") as graph:
        graph.setdefault("stages", {}).update(load_for_editing(TEMPLATE / "dvc.yaml")["stages"])
    copies = {folder / file.relative_to(TEMPLATE): file for file in _template_files()}
    _copy({path: file for path, file in copies.items() if file.parent.name == "stages" or not path.exists()})
    _ignore(folder)


def _rag(documents: Path | None) -> Values:
    if documents and is_beir(documents):
        # BEIR judges retrieval alone, as nDCG@10 on whole documents.
        retrieval = {"index": {"chunk": "document"}, "retrieve": {"k": 10}, "generate": {"backend": "none"}}
        return {**retrieval, "variants": _RETRIEVERS}
    return {"index": {"chunk": "size"}, "generate": {"backend": "local"}, "variants": _RETRIEVERS}


def _check_questions(
    documents: Path | None, questions: Path | None, app: str | None, columns: Mapping[str, str]
) -> None:
    if not (documents or app):
        raise InputError("--questions needs --documents to retrieve from, or --app to answer them.")
    corpus = read_documents(documents) if documents else None
    source = questions or (documents if documents and brings_questions(documents) else None)
    if source:
        read_questions(source, corpus, columns)
    elif not documents:
        raise InputError("--app needs --questions to ask it, or --documents to write them from.")


def _target(folder: Path, app: str) -> str:
    if AppSettings.model_construct(target=app).is_http:
        return app
    place, _, name = app.rpartition(":")
    file = function_file(app)
    # A module beside the user is not importable from the study, but its file can be named.
    is_beside = file.resolve() == Path(f"{place}.py").resolve()
    return f"{_from(folder, file)}:{name}" if place.endswith(".py") or is_beside else app


def _from(folder: Path, path: Path) -> str:
    """Relative for a file inside the study, which then moves with it."""
    path, folder = Path(os.path.abspath(path)), Path(os.path.abspath(folder))  # noqa: PTH100  (links stay links)
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _template_files() -> list[Path]:
    conf = [file for file in (TEMPLATE / "conf").rglob("*") if file.is_file() and "__pycache__" not in file.parts]
    return [TEMPLATE / PARAMS, TEMPLATE / "dvc.yaml", *(TEMPLATE / "stages").glob("*.py"), *conf]


def _copy(copies: Mapping[Path, Path]) -> None:
    for target, source in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.resolve() != source.resolve():
            shutil.copyfile(source, target)


def _ignore(folder: Path) -> None:
    outputs = [PLAN_FOLDER, *(path for stage in stages().values() for path in stage.outputs)]
    generated = [f"/{path.as_posix()}" for path in outputs if path.name not in _KEPT_IN_GIT]
    _add_lines(folder / ".gitignore", ["__pycache__/", "/.judgelab/", ".*.jsonl.lock", *generated])
    _add_lines(folder / ".gitattributes", ["data/*.jsonl merge=union"])
    _add_lines(folder / ".dvcignore", ["__pycache__", ".venv", ".judgelab"])


def _start_dvc(folder: Path) -> None:
    """What `dvc init` would write, with its analytics off from the start."""
    if (folder / ".dvc").exists():
        return
    settings = ["[core]", "    analytics = false", "    check_update = false"]
    if not shutil.which("git"):
        settings.append("    no_scm = true")
    # Status 1 means that the folder is inside a repository, which does not ignore it.
    elif subprocess.run(["git", "check-ignore", "-q", str(PARAMS)], cwd=folder, capture_output=True).returncode != 1:
        subprocess.run(["git", "init", "-q"], cwd=folder, capture_output=True, check=True)
    _add_lines(folder / ".dvc" / "config", settings)
    _add_lines(folder / ".dvc" / ".gitignore", ["/config.local", "/tmp", "/cache"])


def _add_lines(path: Path, lines: list[str]) -> None:
    present = path.read_bytes().splitlines() if path.exists() else []
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"\n".join([*present, *(line.encode() for line in lines if line.encode() not in present), b""]))
