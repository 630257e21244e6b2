import pytest

from judgelab.core.errors import InputError, RunStopped
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.embeddings import embed
from judgelab.models.endpoint.messages import Request
from judgelab.models.endpoint.spend import Meter, Usage, measuring, metering
from tests.mock_endpoint import chat_reply

ROWS = [Request("", f"Row {row}?") for row in range(30)]
PRICES = {"price_input": 1000, "price_output": 5000}  # so that each call costs 0.15


@pytest.fixture
def settings(mock):
    mock.script = lambda call: chat_reply(call, "Yes.", usage=(100, 10)) if "messages" in call.body else None
    return mock.settings(**PRICES)


def test_the_meter_counts_what_is_paid_by_label(settings):
    with metering(Meter()) as meter:
        complete([*ROWS[:2], ROWS[0]], settings, "generate")
        complete(ROWS[:3], settings, "judge")
    assert meter.by_label == {
        "generate": Usage(2, 1, 200, 20, pytest.approx(0.3)),
        "judge": Usage(1, 2, 100, 10, pytest.approx(0.15)),
    }
    assert (meter.spent_calls, meter.spent_cost) == (3, pytest.approx(0.45))


def test_a_measure_is_the_same_from_the_cache(settings):
    with measuring() as both:
        with measuring() as cold:
            complete(ROWS[:2], settings, "judge")
        with measuring() as warm:
            complete(ROWS[:2], settings, "judge")
    assert (cold, warm) == (Usage(2, 0, 200, 20, 0.3), Usage(0, 2, 200, 20, 0.3))
    assert both.input_tokens == 400


def test_cost_is_unknown_without_prices(mock):
    with measuring() as usage:
        complete(ROWS[:1], mock.settings(), "judge")
    assert usage.cost is None and usage.input_tokens > 0
    with metering(Meter(max_cost=1)), pytest.raises(InputError, match="price_output"):
        complete(ROWS, mock.settings(price_input=1), "judge")


def test_a_call_budget_is_never_exceeded_and_loses_nothing(mock, settings):
    mock.latency = 0.05
    with metering(Meter(max_calls=10, spent_calls=3)), pytest.raises(RunStopped, match="budget of 10 calls"):
        complete(ROWS, settings, "judge")
    assert mock.requests == 7
    with metering(Meter(max_calls=23)):
        assert all(reply.ok for reply in complete(ROWS, settings, "judge"))
    assert mock.requests == 30


def test_asking_again_counts_against_the_budget(mock):
    mock.script = lambda call: ""
    with metering(Meter(max_calls=2)), pytest.raises(RunStopped):
        complete(ROWS[:1], mock.settings(), "judge")
    assert mock.requests == 2


def test_a_cost_budget_stops_the_run(mock, settings):
    with metering(Meter(max_cost=1, spent_cost=0.5)), pytest.raises(RunStopped, match="cost budget"):
        complete(ROWS, settings.model_copy(update={"concurrency": 1}), "judge")
    assert mock.requests == 4


def test_a_dry_run_counts_distinct_uncached_calls_and_sends_nothing(mock, settings):
    complete(ROWS[:2], settings, "judge")
    with metering(Meter(dry_run=True, max_calls=0)) as meter:
        replies = complete([*ROWS[:5], ROWS[4]], settings, "judge")
        complete(ROWS[:6], settings, "judge")
        assert embed([request.user for request in ROWS] * 2, settings).shape == (60, 1)
    assert [reply.status for reply in replies] == ["ok"] * 2 + ["dry_run"] * 4
    assert (meter.by_label["judge"].paid_calls, meter.by_label["embed"].paid_calls, mock.requests) == (4, 1, 2)
    assert meter.by_label["judge"].cost > 0
    assert complete(ROWS[2:3], settings, "judge")[0].text == "Yes."
