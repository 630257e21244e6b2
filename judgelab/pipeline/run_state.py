"""What one run's stages, each a process of its own under DVC, must tell each other and the next run."""

import json
import secrets
import time
from pathlib import Path

from judgelab.models.cache import cache_root, recomputing
from judgelab.progress import say_once
from judgelab.tables.parquet import write_whole

RESUME_WITHIN_SECONDS = 12 * 3600


def begin_run() -> None:
    _file("spent").unlink(missing_ok=True)
    session = _file("app-session")
    if session.exists() and (recomputing() or time.time() - session.stat().st_mtime > RESUME_WITHIN_SECONDS):
        session.unlink()
    elif session.exists():
        say_once("Resuming an unfinished run: the answers that the application already gave are kept.")


def end_run() -> None:
    _file("app-session").unlink(missing_ok=True)


def has_session() -> bool:
    return _file("app-session").exists()


def app_session() -> str:
    """Stands in for the version of an application that has none: new for each run, and kept until that run ends."""
    if not has_session():
        _renew("app-session")
    return _file("app-session").read_text()


def ask_for_retry(stage: str) -> None:
    """Change the stage's plan, so that DVC runs it again though its inputs are the same."""
    _renew(f"retry-{stage}")


def retry_token(stage: str) -> str | None:
    file = _file(f"retry-{stage}")
    return file.read_text() if file.exists() else None


def spent() -> tuple[int, float]:
    """The paid calls of this run so far, and their cost."""
    calls, cost = json.loads(_file("spent").read_bytes()) if _file("spent").exists() else (0, 0.0)
    return calls, cost


def record_spent(calls: int, cost: float) -> None:
    write_whole(_file("spent"), json.dumps([calls, cost]).encode())


def _renew(name: str) -> None:
    write_whole(_file(name), secrets.token_hex(8).encode())


def _file(name: str) -> Path:
    return cache_root() / "run" / name
