"""Spreading rows over a Ray cluster, which runs the same functions as this machine would."""

import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from judgelab.core.errors import JudgelabError, RunStopped, import_extra
from judgelab.core.settings import Settings

_In = TypeVar("_In")
_Out = TypeVar("_Out")
# A multiple of every batch size, so that each batch, and with it each number, is that of a run on one machine.
SHARD_ROWS = 128
CLUSTER_CONNECT_SECONDS = 10


class ClusterSettings(Settings):
    """These change no result, so they are no part of any key."""

    shard: bool = False  # run the rows of local models as Ray tasks
    address: str | None = None  # a running cluster's host:port, or auto; unset, Ray is started for this run


_settings: ContextVar[ClusterSettings | None] = ContextVar("cluster", default=None)


@contextmanager
def using_cluster(settings: ClusterSettings) -> Iterator[None]:
    """Ray is started only when a row has to be computed inside the block."""
    token = _settings.set(settings)
    try:
        yield
    finally:
        _settings.reset(token)


def in_shards(work: Callable[[Sequence[_In]], Iterable[_Out]], rows: Sequence[_In]) -> Iterator[_Out]:
    """What `work` yields for the rows, in no fixed order. Ray runs a shard again if its worker dies."""
    settings = _settings.get()
    if not rows:
        return
    if not (settings and settings.shard):
        yield from work(rows)
        return
    with connected(settings.address) as ray:
        # Without max_calls=0, a worker with a GPU would end after each shard, and the next load the model again.
        task = ray.remote(num_gpus=int("GPU" in ray.cluster_resources()), max_calls=0)(_run_shard)
        starts = range(0, len(rows), SHARD_ROWS)
        pending = [task.remote(work, rows[start : start + SHARD_ROWS], Path.cwd()) for start in starts]
        try:
            while pending:
                (done,), pending = ray.wait(pending)
                yield from ray.get(done)
        finally:
            for shard in pending:
                ray.cancel(shard)


def _run_shard(work: Callable[[Sequence[_In]], Iterable[_Out]], rows: Sequence[_In], folder: Path) -> list[_Out]:
    with suppress(FileNotFoundError):  # only a model that is named by a relative path needs the folder
        os.chdir(folder)
    return list(work(rows))


@contextmanager
def connected(address: str | None, **options: object) -> Iterator[Any]:
    """The `ray` module, connected until the process ends. Its errors inside the block become ours."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray = import_extra("ray", "ray")
    if not ray.is_initialized():
        address = address or os.environ.get("RAY_ADDRESS") or "local"
        host, _, port = address.rpartition(":")
        try:
            if host and "//" not in host:  # Ray itself would try a wrong address for minutes
                socket.create_connection((host.strip("[]"), int(port)), CLUSTER_CONNECT_SECONDS).close()
            ray.init(address, **{"include_dashboard": False, "logging_level": logging.ERROR} | options)
        except (OSError, RuntimeError, ValueError) as error:
            raise RunStopped(f"Ray at {address!r} cannot be used: {' '.join(str(error).split())}") from None
    try:
        yield ray
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), JudgelabError):
            raise cause from None
        reason = f"{type(cause).__name__}: {cause}" if cause else str(error)
        raise RunStopped(f"A Ray task failed, and what finished is kept. {reason.strip().splitlines()[0]}") from None
