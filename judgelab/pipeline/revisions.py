"""The tables of a study as they were at a git revision, from DVC's cache or remote."""

import hashlib
import io
import shutil
import subprocess
from pathlib import Path

import polars as pl
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from judgelab.errors import InputError
from judgelab.study import DATA


def commit_of(revision: str) -> str | None:
    """None where the name is no revision, or the working directory is in no repository."""
    found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def locked_tables(revision: str) -> dict[str, str]:
    """The MD5 of each table that the revision's dvc.lock names."""
    try:
        stages = YAML(typ="safe").load(_git("show", f"{commit_of(revision)}:./dvc.lock") or b"")["stages"]
        outputs = [(Path(out["path"]), out["md5"]) for stage in stages.values() for out in stage.get("outs", [])]
    except (YAMLError, KeyError, TypeError):
        raise InputError(
            f"{revision} has no readable dvc.lock for this folder. Run this in the study's folder, "
            f"or on {revision} run `dvc repro` and commit dvc.lock."
        ) from None
    return {path.stem: md5 for path, md5 in outputs if path.parent == DATA and path.suffix == ".parquet"}


def stored_table(md5: str, revision: str) -> pl.DataFrame:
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
            return pl.read_parquet(io.BytesIO(content))
        cause = "the stored file is damaged"
    except Exception as error:  # noqa: BLE001  (each kind of remote raises its own errors, which may quote its URL)
        cause = "no remote is set up" if isinstance(error, NoRemoteError) else type(error).__name__
    raise InputError(
        f"The scores of {revision} are not in DVC's cache or remote ({cause}). Run `dvc push` where they were made, "
        f"or make them again: run `git worktree add -d ../before {revision}`, then `dvc repro` in its study, "
        "and name that folder."
    )


def _git(*arguments: str) -> bytes | None:
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *arguments], capture_output=True)
    return done.stdout if done.returncode == 0 else None
