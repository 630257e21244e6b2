import datetime

import pytest

from judgelab.core.errors import InputError
from judgelab.core.settings import validated
from judgelab.models.endpoint.settings import EndpointSettings


@pytest.mark.parametrize(
    "values",
    [
        {"base_url": "https://me:SECRET@example.invalid/v1"},
        {"base_url": "https://me:SECRET/x@example.invalid/v1"},
        {"base_url": "https://me:SECRET/v1"},
        {"base_url": "https://example.invalid/v1?key=SECRET"},
        {"base_url": "SECRET"},
        {"api_key_env": "sk-SECRET"},
        {"api_key_env": "gsk_SECRET"},
        {"api_key": "SECRET"},
    ],
)
def test_a_key_in_the_config_is_refused_and_not_repeated(values):
    with pytest.raises(InputError) as caught:
        validated(EndpointSettings, values, "params.yaml")
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize("typed", ["/v1", "/v1/", "/v1/chat/completions", "/v1/embeddings/", "/v1 "])
def test_an_address_as_people_paste_it(typed):
    assert EndpointSettings(base_url=f"http://localhost:8000{typed}").base_url == "http://localhost:8000/v1"


def test_an_unquoted_api_version_stays_text():
    assert EndpointSettings(api_version=datetime.date(2024, 10, 21)).api_version == "2024-10-21"


def test_cost_is_unknown_without_the_prices_that_it_needs():
    assert EndpointSettings(price_input=2, price_output=10).cost(500_000, 100_000) == 2
    assert EndpointSettings(price_input=2).cost(500_000, 0) == 1
    assert EndpointSettings(price_input=2).cost(500_000, 1) is None
