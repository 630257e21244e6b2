"""Results of model calls, kept in SQLite so that none is paid for or computed twice."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock

from judgelab.errors import InputError, RunStopped

FORMAT_VERSION = 1
_KEYS_A_QUERY = 500

CacheName = Literal["calls", "models"]


def cache_root() -> Path:
    """The folder of every cache. DVC_ROOT is the study itself, also while `dvc exp run --temp` works in a copy."""
    root = Path(os.environ.get("JUDGELAB_CACHE") or Path(os.environ.get("DVC_ROOT", ".")) / ".judgelab").absolute()
    if not root.exists():
        root.mkdir(parents=True, exist_ok=True)
        (root / ".gitignore").write_text("*\n")
    return root


def recomputing() -> bool:
    """Whether the user asked to compute again everything but paid calls."""
    return os.environ.get("JUDGELAB_RECOMPUTE", "0") not in ("", "0")


class ResultCache:
    """Bytes by key, safe for several processes. `calls` holds paid calls, `models` what local models computed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for start in range(0, len(keys), _KEYS_A_QUERY):
            batch = keys[start : start + _KEYS_A_QUERY]
            marks = ",".join("?" * len(batch))
            found.update(self.connection.execute(f"SELECT key, value FROM results WHERE key IN ({marks})", batch))
        return found

    def put(self, model: str, values: Mapping[str, bytes]) -> None:
        """Commit at once, so that a killed run keeps what it had finished."""
        now = time.time()
        with self.connection:
            self.connection.executemany(
                "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)",
                [(key, model, now, value) for key, value in values.items()],
            )

    def sizes(self) -> list[tuple[str, int, int]]:
        """Each model, with its number of entries and their bytes."""
        query = "SELECT model, count(*), sum(length(value)) FROM results GROUP BY model ORDER BY model"
        return self.connection.execute(query).fetchall()

    def delete(self, before: float, model: str | None) -> int:
        with self.connection:
            query = "DELETE FROM results WHERE created <= :before AND (:model IS NULL OR model = :model)"
            deleted = self.connection.execute(query, {"before": before, "model": model}).rowcount
        self.connection.execute("VACUUM")
        return deleted


@contextmanager
def open_cache(name: CacheName) -> Iterator[ResultCache]:
    path = cache_root() / f"{name}.sqlite"
    connection = sqlite3.connect(path, timeout=60)
    try:
        # Switching a new file to WAL fails at once, without waiting, when two processes try together.
        with FileLock(path.with_suffix(".lock")):
            _prepare(connection, path)
        yield ResultCache(connection)
    except sqlite3.DatabaseError as error:
        raise RunStopped(f"{path}: the cache cannot be used: {error}.") from None
    finally:
        connection.close()


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer judgelab (format {version}). Upgrade judgelab to use it.")
    if version == 0:
        connection.executescript(f"""
            PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, model TEXT, created REAL, value BLOB);
            PRAGMA user_version = {FORMAT_VERSION};""")
    connection.execute("PRAGMA synchronous = NORMAL")
