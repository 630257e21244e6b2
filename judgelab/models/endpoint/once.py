"""Paying for each distinct call once, also when several processes want it at the same time."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from filelock import FileLock, Timeout

from judgelab.hashing import digest
from judgelab.models.cache import cache_root
from judgelab.models.endpoint.connection import server_name
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.progress import say_once

Item = TypeVar("Item")
T = TypeVar("T")
ByKey = Callable[[Mapping[str, Item]], dict[str, T]]

CALL_FORMAT = 1  # raise it when what is sent or stored changes
QUIET_WAIT_SECONDS = 5


def call_key(settings: EndpointSettings, *request: object) -> str:
    return digest(CALL_FORMAT, settings.api, settings.base_url, settings.api_version, settings.model, request)


def load_or_buy(
    items: Mapping[str, Item], load: ByKey[Item, T], buy: ByKey[Item, T], settings: EndpointSettings
) -> tuple[dict[str, T], Collection[str]]:
    """A result for each key, and the keys that had to be bought."""
    found = load(items)
    if len(found) == len(items):
        return found, ()
    with _our_turn(server_name(settings)):
        found |= load(_without(items, found))
        missing = _without(items, found)
        return (found | buy(missing) if missing else found), missing


def _without(items: Mapping[str, Item], keys: Collection[str]) -> dict[str, Item]:
    return {key: item for key, item in items.items() if key not in keys}


@contextmanager
def _our_turn(server: str) -> Iterator[None]:
    """Processes take turns at a model, so each finds what the last one bought, and `concurrency` holds for them all."""
    lock = FileLock(cache_root() / "locks" / f"{digest(server)}.lock")
    try:
        lock.acquire(timeout=QUIET_WAIT_SECONDS)
    except Timeout:
        say_once(f"Waiting for another process that is calling {server}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
