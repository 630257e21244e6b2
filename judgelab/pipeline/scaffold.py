"""`judgelab init`: a new study from the default one, and bringing an older study up to date."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from judgelab.core.backups import protect_all
from judgelab.core.disk import append_bytes, read_bytes, write_bytes
from judgelab.core.errors import InputError
from judgelab.core.paths import PARAMS, TEMPLATE, absolute, is_study
from judgelab.core.settings import read_yaml
from judgelab.core.user_code import function_file, is_installed
from judgelab.pipeline.config import Config, parse_config
from judgelab.pipeline.editing import editing, load_for_editing, write_params
from judgelab.pipeline.overrides import Values, merged
from judgelab.pipeline.portable import make_portable, move_into_study
from judgelab.pipeline.publish import inputs_of, results_in, study_outputs
from judgelab.pipeline.simulation import KNOBS, OVERLAYS, is_simulated
from judgelab.pipeline.stage import PLAN_FOLDER, path_of, stages
from judgelab.rag.app import AppSettings
from judgelab.rag.generation import GenerateSettings
from judgelab.tables.documents import read_documents
from judgelab.tables.formats.datasets import is_beir
from judgelab.tables.questions import brings_questions, read_questions
from judgelab.tables.records import read_records

_KEPT_IN_GIT = ("metrics.json", "leaderboard.csv")
_RETRIEVERS = {method: {"retrieve": {"method": method}} for method in ("bm25", "dense", "hybrid")}


def study_config(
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
        values["world"] = {"records": str(absolute(records)), "columns": dict(columns)}
        values["variants"] = None
    else:
        _check_questions(documents, questions, app, columns)
        values["world"] = {"documents": documents and str(absolute(documents))}
        values["questions"] = {"file": questions and str(absolute(questions)), "columns": dict(columns)}
        values |= {"app": {"target": _target(app)}, "variants": {"app": {}}} if app else _rag(documents)
    return parse_config(merged({**default, "variants": None}, values), str(PARAMS))


def create_study(folder: Path, config: Config) -> None:
    """The config's paths start from the working directory."""
    copies = {folder / file.relative_to(TEMPLATE): file for file in _template_files(config.simulated)}
    if is_study(folder):
        raise InputError(f"{folder} is a study already. Choose another folder, or refresh it with --upgrade.")
    plans = [file for file in (folder / PLAN_FOLDER).rglob("*") if not file.is_dir()]
    taken = [*copies, folder / "dvc.lock", folder / PLAN_FOLDER / "world.json", *plans, *study_outputs(folder)]
    advice = "Make the study in a folder of its own, such as: judgelab init study"
    replace(results_in(None), advice=advice).check(*taken, inputs=inputs_of(config))
    move_into_study(values := config.model_dump(), folder)
    _copy(copies)
    write_bytes(
        folder / PARAMS, _without_keys((TEMPLATE / PARAMS).read_text(encoding="utf-8"), _unused_keys(config)).encode()
    )
    write_params(folder / PARAMS, parse_config(values, str(PARAMS)))
    _ignore(folder)
    _start_dvc(folder)


def upgrade_study(folder: Path) -> list[str]:
    """Add what the study lacks, and make its paths relative. Every edit of the user's stays. Says what was done."""
    graph = read_yaml(folder / "dvc.yaml") if (folder / "dvc.yaml").is_file() else {}
    if not (folder / PARAMS).is_file() or "stages/plan.py" not in str(graph.get("stages")):
        raise InputError(f"{folder} is not a study: it lacks params.yaml, or a dvc.yaml with judgelab's stages.")
    with editing(folder / PARAMS) as params:
        done = [f"In {PARAMS}, {change}." for change in make_portable(params, folder, upgrading=True)]
    with editing(folder / "dvc.yaml") as document:
        for name, stage in load_for_editing(TEMPLATE / "dvc.yaml")["stages"].items():
            if name not in document["stages"]:
                document["stages"][name] = stage
            _complete(document["stages"][name], stage)
    done += ["Brought dvc.yaml up to date."] if read_yaml(folder / "dvc.yaml") != graph else []
    copies = {folder / file.relative_to(TEMPLATE): file for file in _template_files(is_simulated(params))}
    missing = {path: file for path, file in copies.items() if not os.path.lexists(path)}
    _copy(missing)
    done += [f"Added {path}." for path in missing]
    scripts = ((path, file) for path, file in copies.items() if file.parent.name == "stages")
    done += [f"Kept your edits to {path}." for path, file in scripts if path.read_text() != file.read_text()]
    _ignore(folder)
    protect_all(folder)
    return done


def _complete(own: Any, stage: Mapping[str, Any]) -> None:
    """Give a stage of dvc.yaml the keys, the files and the files' options that it lacks."""
    for key, expected in stage.items():
        own.setdefault(key, expected)
        for entry in expected if key in ("deps", "outs", "metrics") else ():
            found = next((other for other in own[key] if path_of(other) == path_of(entry)), None)
            if found is None:
                own[key].append(entry)
            elif isinstance(found, Mapping) and isinstance(entry, Mapping):
                for option, value in entry[path_of(entry)].items():
                    found[path_of(entry)].setdefault(option, value)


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


def _target(app: str) -> str:
    """A module that is found from the working directory may not be from the study, but its file can be named."""
    if AppSettings.model_construct(target=app).is_http:
        return app
    file = function_file(app)
    is_beside = absolute(file).is_relative_to(Path.cwd()) and not is_installed(file)
    place, _, name = app.rpartition(":")
    return f"{absolute(file)}:{name}" if is_beside or place.endswith(".py") else app


def _template_files(simulated: bool) -> list[Path]:
    """A real study gets no copy of the simulated worlds' overlays and rubrics."""
    conf = [file for file in (TEMPLATE / "conf").rglob("*") if file.is_file() and "__pycache__" not in file.parts]
    if not simulated:
        conf = [file for file in conf if not any(map(file.match, OVERLAYS))]
    return [TEMPLATE / PARAMS, TEMPLATE / "dvc.yaml", *(TEMPLATE / "stages").glob("*.py"), *conf]


def _unused_keys(config: Config) -> set[str]:
    """Of params.yaml, for this kind of study. Any of them can still be added."""
    if config.simulated:
        return set()
    unused = {f"{section}.{key}" for section, keys in KNOBS.items() for key in keys}
    if config.has_logs:
        unused |= {"world.documents", "world.seed", "questions.file", "questions.columns", "questions.write"}
        return unused | {"index", "retrieve", "generate", "app", "variants", "metrics.contamination"}
    unused |= {"world.records", "world.columns"}
    if config.questions.file:
        unused.add("questions.write")
    if not config.app.target:
        return unused | {"app"}
    if config.questions.file:  # or else the generator's endpoint may write the questions
        unused |= {f"generate.{key}" for key in GenerateSettings.model_fields if key != "trials"}
    return unused | {"index", "retrieve"}


def _without_keys(text: str, keys: set[str]) -> str:
    """YAML without these sections and keys of sections, and without the comments above them."""
    kept, comments, section, key = [], [], "", ""
    for line in text.splitlines(keepends=True):
        if found := re.match(r"( {2})?(\w+):", line):
            section, key = (section, found[2]) if found[1] else (found[2], "")
        elif line.lstrip().startswith("#") or not line.strip():
            comments.append(line)
            continue
        if keys.isdisjoint({section, f"{section}.{key}"}):
            kept += [*comments, line]
        comments = []
    return "".join(kept)


def _copy(copies: Mapping[Path, Path]) -> None:
    for target, source in copies.items():
        write_bytes(target, source.read_bytes())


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
    present = read_bytes(path).splitlines()
    if missing := [f"{line}\n".encode() for line in lines if line.encode() not in present]:
        append_bytes(path, b"".join(missing))
