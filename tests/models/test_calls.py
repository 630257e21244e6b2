import asyncio
import signal
import threading

import pytest

from judgelab.core.errors import RunStopped
from judgelab.models.calls import Pool, run_blocking
from judgelab.models.endpoint.retry import Retry


def test_concurrency_backs_off_under_a_limit_and_recovers_when_it_lifts():
    pool = Pool("server", concurrency=32, retries=20)
    in_flight, rejected, limits, done = set(), [], [], []

    async def send(item):
        if len(limits) < 300 and len(in_flight) >= 4:
            rejected.append(item)
            raise Retry("rate_limited", "", wait=0.001, overload=True)
        in_flight.add(item)
        await asyncio.sleep(0.002)
        in_flight.remove(item)
        limits.append(pool.limit)
        done.append(item)

    run_blocking(pool.run(lambda item: pool.call(lambda: send(item)), range(700), "test", 700))
    assert sorted(done) == list(range(700))
    assert limits[250] < 8 and limits[699] == 32
    assert len(rejected) < 100


def test_after_an_error_calls_in_flight_finish_and_no_other_starts():
    pool, finished, started = Pool("server", concurrency=3, retries=0), [], asyncio.Event()

    async def work(item):
        if item == 2:
            started.set()
            raise RunStopped("enough")
        await started.wait()
        finished.append(item)

    with pytest.raises(RunStopped, match="enough"):
        run_blocking(pool.run(work, range(50), "test", 50))
    assert finished == [0, 1]


def test_it_runs_inside_a_running_loop():
    async def notebook_cell():
        return run_blocking(asyncio.sleep(0, "done"))

    assert asyncio.run(notebook_cell()) == "done"


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_cancels_the_work():
    cleaned_up = threading.Event()

    async def work():
        try:
            await asyncio.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.sleep(30)
        finally:
            cleaned_up.set()

    # A job that was started in the background ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_blocking(work())
    finally:
        signal.signal(signal.SIGINT, previous)
    assert cleaned_up.is_set()
