"""What the processes of one run, such as DVC's stages or a sweep's jobs, must tell each other and the next run."""

import secrets
import time
from dataclasses import dataclass, field
from pathlib import Path

from judgelab.models.cache import cache_root, recomputing
from judgelab.progress import say_once
from judgelab.tables.parquet import write_whole

RESUME_WITHIN_SECONDS = 12 * 3600


def _token() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Run:
    """Held in memory, so that another run in the same study can neither reset its spending nor end its session."""

    name: str = field(default_factory=_token)
    session: str = field(default_factory=_token)


_run = Run()


def current_run() -> Run:
    return _run


def join_run(run: Run) -> None:
    global _run
    _run = run


def begin_run(name: str | None = None) -> None:
    """`name` lets processes that cannot be handed the run find its spending."""
    session = _file("app-session")
    if session.exists() and (recomputing() or time.time() - session.stat().st_mtime > RESUME_WITHIN_SECONDS):
        session.unlink(missing_ok=True)
    if unfinished := _read("app-session"):
        say_once("Resuming an unfinished run: the answers that the application already gave are kept.")
    join_run(Run(name or _token(), unfinished or _token()))
    ledger_file().unlink(missing_ok=True)


def end_run() -> None:
    _file("app-session").unlink(missing_ok=True)
    ledger_file().unlink(missing_ok=True)
    join_run(Run())


def has_session() -> bool:
    return _file("app-session").exists()


def app_session() -> str:
    """Stands in for the version of an application that has none: new for each run, and kept until that run ends."""
    if not has_session():
        write_whole(_file("app-session"), _run.session.encode())
    return _run.session


def ask_for_retry(stage: str) -> None:
    """Change the stage's plan, so that DVC runs it again though its inputs are the same."""
    write_whole(_file(f"retry-{stage}"), _token().encode())


def retry_token(stage: str) -> str | None:
    return _read(f"retry-{stage}")


def ledger_file() -> Path:
    """Where this run's spending is counted, if it has a budget."""
    return _file(f"spent-{_run.name}")


def _read(name: str) -> str | None:
    try:
        return _file(name).read_text()
    except FileNotFoundError:
        return None


def _file(name: str) -> Path:
    return cache_root() / "run" / name
