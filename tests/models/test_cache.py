import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from judgelab.core.errors import InputError
from judgelab.models.cache import open_cache

pytestmark = pytest.mark.parametrize("name", ["calls", "models"])


def put(name, model, values):
    with open_cache(name) as cache:
        cache.put(model, values)


def get(name, *keys):
    with open_cache(name) as cache:
        return cache.get(keys)


def test_any_bytes_come_back_and_the_latest_stand(name):
    put(name, "a b\n/模型", {"k1": b"old", "k2": b"\n \0", "k3": b""})
    put(name, "other", {"k1": b"new"})
    assert get(name, "k1", "k2", "k3", "k4") == {"k1": b"new", "k2": b"\n \0", "k3": b""}


def test_writers_need_no_lock(name):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: put(name, "m", {"same": b"x" * 9999, f"k{number}": b"y"}), range(40)))
    assert get(name, "same") == {"same": b"x" * 9999}
    assert len(get(name, *(f"k{number}" for number in range(40)))) == 40


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-3], lambda data: bytes(len(data))])
def test_a_file_damaged_by_a_power_cut_is_a_miss(name, cache, damage):
    put(name, "m", {"k1": b"value"})
    (file,) = (file for file in (cache / name).rglob("*") if file.is_file())
    file.write_bytes(damage(file.read_bytes()))
    put(name, "m", {"k2": b"whole"})
    assert get(name, "k1", "k2") == {"k2": b"whole"}
    with open_cache(name) as opened:
        assert [row[:2] for row in opened.sizes() if row[1]] == [("m", 1)]


def test_an_interruption_keeps_what_was_put(name):
    with pytest.raises(KeyboardInterrupt), open_cache(name) as cache:
        cache.put("m", {"k1": b"kept"})
        raise KeyboardInterrupt
    assert get(name, "k1") == {"k1": b"kept"}


def test_pruning_by_age_and_model(name):
    put(name, "a", {"k1": b"1", "k2": b"2"})
    put(name, "b", {"k3": b"3"})
    with open_cache(name) as cache:
        assert [row[:2] for row in cache.sizes()] == [("a", 2), ("b", 1)]
        assert (cache.delete(time.time() - 60, None), cache.delete(time.time(), "a")) == (0, 2)
    assert get(name, "k1", "k2", "k3") == {"k3": b"3"}


def test_a_newer_format_is_refused(name, cache):
    (cache / name / "v2").mkdir(parents=True)
    with pytest.raises(InputError, match="newer judgelab"):
        get(name, "k1")
