"""What DVC knows of a study: whether its stages have all run, and its tables as they were at a git revision."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from judgelab.core.disk import read_bytes
from judgelab.core.errors import InputError
from judgelab.core.paths import DATA, git
from judgelab.pipeline.stage import PLAN_FOLDER, stages
from judgelab.pipeline.store import Scratch


class Lock(NamedTuple):
    """The MD5 digests in dvc.lock, by path."""

    made: dict[Path, str]
    used: list[tuple[Path, str]]  # by the stages that make the tables

    def is_behind(self, current: dict[Path, str]) -> bool:
        """Whether a stage last ran on another version of one of these files."""
        return any(current.get(path, md5) != md5 for path, md5 in self.used)


def commit_of(revision: str) -> str | None:
    """None where the name is no revision, or the working directory is in no repository."""
    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def _locked_tables(revision: str) -> dict[str, str]:
    """The MD5 of each table that the revision's dvc.lock names."""
    lock, advice = _read_lock(git("show", f"{commit_of(revision)}:./dvc.lock")), "run `dvc repro` and commit dvc.lock."
    if lock is None:
        raise InputError(
            f"{revision} has no readable dvc.lock for this folder. Run this in the study's folder, "
            f"or on {revision} {advice}"
        )
    if lock.is_behind(lock.made):
        raise InputError(f"The dvc.lock of {revision} is from a run that failed or was stopped. There, {advice}")
    return {path.name: md5 for path, md5 in lock.made.items() if path.parent == DATA and path.suffix == ".parquet"}


def dvc_is_behind(study: Path) -> bool:
    """Whether a stage has yet to run on the study's latest plan."""
    lock = _read_lock(read_bytes(study / "dvc.lock"))
    plans = {file.relative_to(study): _md5(file) for file in (study / PLAN_FOLDER).glob("*.json")}
    outputs = [path for name in _table_stages() for path in stages()[name].outputs]
    if lock is None or not all(path in lock.made and (study / path).exists() for path in outputs):
        return True
    return lock.is_behind(lock.made | plans)


def dvc_has_content(file: Path) -> bool:
    """Whether the file, exactly as it is now, is in the DVC cache of the working directory."""
    return Path(".dvc").is_dir() and bool(_dvc_cache(Path.cwd()).exists(_md5(file)))


@cache
def _dvc_cache(folder: Path) -> Any:
    from dvc.repo import Repo

    with Repo(str(folder)) as repo:
        return repo.cache.local


def _read_lock(content: bytes | None) -> Lock | None:
    try:
        locked = YAML(typ="safe").load(content or b"")["stages"]
        made = {Path(out["path"]): out["md5"] for stage in locked.values() for out in stage.get("outs", [])}
        deps = [dep for name in _table_stages() for dep in locked.get(name, {}).get("deps", [])]
        used = [(Path(dep["path"]), dep["md5"]) for dep in deps]
    except (YAMLError, KeyError, TypeError):
        return None
    return Lock(made, used)


def _table_stages() -> list[str]:
    return [name for name in stages() if name != "report"]


def _md5(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


class RevisionFiles(Mapping[str, Path]):
    """The tables of a git revision, each fetched when it is first wanted."""

    def __init__(self, revision: str) -> None:
        self._revision, self._scratch = revision, Scratch()
        self._fetched: dict[str, Path] = {}

    @cached_property
    def _digests(self) -> dict[str, str]:
        return _locked_tables(self._revision)

    def __getitem__(self, name: str) -> Path:
        if name not in self._fetched:
            self._fetched |= self._scratch.keep({name: _stored_bytes(self._digests[name], self._revision)})
        return self._fetched[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)


def _stored_bytes(md5: str, revision: str) -> bytes:
    """From the cache, or else from the default remote as it is set up now."""
    from dvc.config import NoRemoteError
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            store = repo.cache.local
            if not store.exists(md5):
                store = repo.cloud.get_remote_odb()
            content = store.fs.cat_file(store.oid_to_path(md5))
        if hashlib.md5(content, usedforsecurity=False).hexdigest() == md5:
            return bytes(content)
        cause = "the stored file is damaged"
    except Exception as error:  # noqa: BLE001  (each kind of remote raises its own errors, which may quote its URL)
        cause = "no remote is set up" if isinstance(error, NoRemoteError) else type(error).__name__
    raise InputError(
        f"The scores of {revision} are not in DVC's cache or remote ({cause}). Run `dvc push` where they were made, "
        f"or make them again: run `git worktree add -d ../before {revision}`, then `dvc repro` in its study, "
        "and name that folder."
    )
