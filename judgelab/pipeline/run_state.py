"""What the processes of one run, such as DVC's stages or a sweep's jobs, must tell each other and the next run."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from judgelab.core.backups import backup_path
from judgelab.core.disk import read_bytes, write_bytes
from judgelab.core.hashing import digest
from judgelab.core.progress import say
from judgelab.models.cache import cache_root


def _token() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class RunState:
    """Held in memory, so that another run in the same study can neither reset its spending nor end its sessions."""

    name: str = field(default_factory=_token)  # lets processes that cannot be handed the run find its spending
    resume: bool = False
    dry: bool = False
    new_session: str = field(default_factory=_token)
    sessions: set[str] = field(default_factory=set, compare=False)  # those in use


_run = RunState()


def current_run() -> RunState:
    return _run


def join_run(run: RunState) -> None:
    global _run
    _run = run


def begin_run(name: str | None = None, resume: bool = False, dry: bool = False) -> None:
    resume = resume or os.environ.get("JUDGELAB_RESUME", "0") not in ("", "0")
    join_run(RunState(name or _token(), resume, dry))
    ledger_file().unlink(missing_ok=True)


def end_run() -> None:
    """After a run that succeeded, which leaves nothing to resume."""
    for file in _file("sessions").glob("*"):
        if read_bytes(file).decode() in _run.sessions:
            file.unlink(missing_ok=True)
    ledger_file().unlink(missing_ok=True)
    join_run(RunState())


def session_of(target: str) -> str:
    """Stands in for the version of an application or judge that has none, and may so have changed at any time.

    It is new for each run, unless the user asks to resume one that stopped.
    """
    file = _file("sessions") / digest(str(Path.cwd()), target)
    saved = read_bytes(file).decode()
    session = saved if saved and _run.resume else _run.new_session
    if session != saved and not _run.dry:
        write_bytes(file, session.encode())
    if session != _run.new_session and session not in _run.sessions:
        say(f"Resuming a run that stopped: what {target} answered then is used again.")
    _run.sessions.add(session)
    return session


def offer_to_resume() -> None:
    if _run.sessions:
        say(
            "To go on from here, add --resume to the next run, or use: JUDGELAB_RESUME=1 dvc repro\n"
            "Otherwise your application or judge is asked everything again: it has no `version`, and may have changed."
        )


def ask_for_retry(stage: str) -> None:
    """Change the stage's plan, so that DVC runs it again though its inputs are the same."""
    write_bytes(_retry_file(stage), _token().encode())


def retry_token(stage: str) -> str | None:
    return read_bytes(_retry_file(stage)).decode() or None


def ledger_file() -> Path:
    """Where this run's spending is counted, if it has a budget."""
    return _file(f"spent-{_run.name}")


def _retry_file(stage: str) -> Path:
    """Out of the reach of `git clean` where it can be: with the old plan back, DVC would restore the old errors."""
    file = _file(f"retry-{stage}")
    backup = backup_path("cache", file)
    return backup if backup and os.access(next(filter(Path.exists, backup.parents)), os.W_OK) else file


def _file(name: str) -> Path:
    return cache_root() / "run" / name
