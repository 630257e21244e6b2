"""Which failures of an HTTP call are worth another try, and how long to wait for it."""

import math
import random
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

FIRST_WAIT_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 20.0


class Failure(Exception):
    """A call that failed. `status` is what its row will say."""

    def __init__(self, status: str, detail: str) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail


class Retry(Failure):
    """A failure that may pass. `overload` marks one that fewer calls at a time would help.

    `last` marks one that is left to the next run.
    """

    def __init__(
        self, status: str, detail: str, *, wait: float | None = None, overload: bool = False, last: bool = False
    ) -> None:
        super().__init__(status, detail)
        self.wait, self.overload, self.last = wait, overload, last

    def pause(self, attempt: int) -> float:
        """The seconds that the server asked for, or else a doubling wait with jitter."""
        if self.wait is not None:
            return self.wait
        return min(FIRST_WAIT_SECONDS * 2.0 ** min(attempt, 20), LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1)


def http_failure(code: int, headers: Mapping[str, str], detail: str) -> Failure:
    """The failure for an HTTP error. `headers` must ignore case, as those of HTTP libraries do."""
    status = {408: "timeout", 504: "timeout", 429: "rate_limited"}.get(code, "server_error")
    passing = code in (408, 409, 429) or code >= 500
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        return Retry(status, detail, wait=_asked_wait(headers), overload=code in (408, 429, 503, 504, 529))
    return Failure(status if passing else "rejected", detail)


def network_failure(error: BaseException) -> Retry:
    """The failure for an exception from aiohttp, or for one that an SDK wrapped around it."""
    import aiohttp

    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    for cause in causes:
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return Retry("unreachable", str(cause))
    if any(isinstance(cause, TimeoutError) for cause in causes):
        return Retry("timeout", "No reply in time. Raise `timeout` or lower `concurrency`.", overload=True)
    return Retry("server_error", f"The connection broke ({type(causes[-1]).__name__}).")


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    date = parsedate_tz(headers.get("retry-after"))
    return max(mktime_tz(date) - time.time(), 0.0) if date else None
