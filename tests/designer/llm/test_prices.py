import re
from pathlib import Path

import openai.types.chat.completion_create_params as chat_parameters
import pytest
from genai_prices import Usage, calc_price
from openai.types import ChatModel

from designer.connections.finding import describe, find_model
from designer.llm.presets import PRESETS
from designer.llm.types import ModelError
from designer.models import ConnectedModel, Connection
from tests.support.asking import ask, target
from tests.support.endpoint import completion, error

HOSTED = [name for name, preset in PRESETS.items() if preset.priced_as and preset.model]


def model(provider, name, base_url="", **settings):
    connection = Connection(name="work", provider=provider, base_url=base_url or PRESETS[provider].base_url)
    return describe(ConnectedModel(connection=connection, name=name, **settings))


def test_no_preset_names_a_model_that_the_sdk_lists_as_retiring():
    notices = re.findall(r'- ((?:"[^"]+",?\s*)+):\s+Announced\s+shutdown', Path(chat_parameters.__file__).read_text())
    retiring = set(re.findall(r'"([^"]+)"', "".join(notices)))
    assert "gpt-4.1-mini" in retiring, "The SDK words its notices differently now."
    assert not retiring & {preset.model.rpartition("/")[2] for preset in PRESETS.values()}
    assert PRESETS["openai"].model in ChatModel.__args__


@pytest.mark.parametrize("provider", HOSTED)
def test_each_presets_model_is_priced_sized_and_not_deprecated(provider):
    preset = PRESETS[provider]
    found = model(provider, preset.model)
    listed = calc_price(Usage(), preset.model, provider_id=preset.priced_as).model
    assert 0 < found.prices[0] < found.prices[1]
    assert (found.context_tokens, found.sees, bool(listed.deprecated)) == (listed.context_window, True, False)


def test_a_price_goes_by_the_host_and_the_users_own_wins():
    assert model("other", "mistral-small-latest", "https://api.mistral.ai/v1").prices
    assert model("other", "gpt-6-luna", "https://proxy.example/v1").prices is None
    assert model("azure", "my-deployment").prices is None
    own = model("openai", "gpt-6-luna", prompt_price=7, completion_price=0, context_tokens=50_000)
    assert (own.cost(10**6, 10**6), own.highest_cost(10**6, 0), own.context_tokens) == (7, 7, 50_000)


def test_cached_reads_and_writes_have_their_own_rates(endpoint):
    details = {"cached_tokens": 6_000, "cache_write_tokens": 3_000}
    usage = {"prompt_tokens": 10_000, "completion_tokens": 100, "prompt_tokens_details": details}
    reply, haiku = ask(target(endpoint(completion(usage=usage)))), model("anthropic", "claude-haiku-4-5")
    assert haiku.cost_of(reply) == pytest.approx((1_000 * 1 + 6_000 * 0.1 + 3_000 * 1.25 + 100 * 5) / 1e6)
    assert haiku.highest_cost(10_000, 100) == pytest.approx((10_000 * 1.25 + 100 * 5) / 1e6)


def test_many_short_requests_are_not_priced_as_one_long_one():
    luna = model("openai", "gpt-6-luna")
    assert luna.cost(900_000, 0) == pytest.approx(900 * luna.cost(1_000, 0))
    assert luna.highest_cost(900_000, 0) > 1.5 * 900 * luna.highest_cost(1_000, 0)


@pytest.mark.django_db
def test_the_environments_prices_are_for_its_own_model_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    monkeypatch.setenv("BRANCHLINE_MODEL", "gpt-6-luna")
    monkeypatch.setenv("BRANCHLINE_PRICES", "70,80")
    assert find_model().model.prices == find_model("env:gpt-6-luna").model.prices == (70, 80)
    assert find_model("gpt-6-sol").model.prices == model("openai", "gpt-6-sol").prices != (70, 80)
    assert find_model("unknown").model.prices is None
    assert find_model("local").model.cost(1_000, 1_000) == 0


@pytest.mark.parametrize(
    "refusal",
    [
        error(404, "The model `sim` has been deprecated, learn more here", code="model_not_found"),
        error(400, "The model `sim` has been decommissioned and is no longer supported."),
    ],
)
def test_a_retired_model_is_named_with_what_to_do(endpoint, refusal):
    with pytest.raises(ModelError, match=r"has retired it\. Choose another .* lists those on offer"):
        ask(target(endpoint(refusal)))
