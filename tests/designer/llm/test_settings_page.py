import pytest
from django.urls import reverse

from designer.connections.finding import find_model
from designer.models import Connection
from tests.support.asking import KEY
from tests.support.endpoint import Raw, completion, error

GREETING = '{"greeting": "Hello"}'
CALL = completion(None, tool_calls=[{"id": "c", "function": {"name": "greet", "arguments": GREETING}}])
LISTED = Raw(200, {"data": [{"id": "models/b"}, {"id": "<a>"}]})


def connection(server, provider="other"):
    saved = Connection(name="work", provider=provider, base_url=server.url)
    saved.set_key(KEY)
    saved.save()
    saved.offered.create(name="a")
    return saved


@pytest.mark.parametrize(
    ("replies", "words"),
    [
        ([completion(GREETING), CALL], ["It works.", "Structured replies work", "Tool calls work"]),
        ([completion("")], ["not as steps need", "Structured replies don’t work", "The reply was empty."]),
        ([completion(GREETING), completion("<b>Hi")], ["in part", "Tool calls don’t work", "“&lt;b&gt;Hi” instead"]),
        ([completion(GREETING, reasoning="Hm."), CALL], ["It works.", "Tool calls work"]),
        (
            [
                completion(GREETING),
                *[error(400, "a does not support tools")] * 2,
                completion(f'{{"next": {{"tool": "greet", "arguments": {GREETING}}}}}'),
            ],
            ["It works.", "go through a structured reply"],
        ),
    ],
)
def test_the_test_button_says_which_of_a_schema_and_a_tool_call_work(signed_in, endpoint, replies, words):
    connection(endpoint(*replies))
    page = signed_in.post(reverse("model-test"), {"spec": "work:a"}).text
    assert [each for each in words if each not in page] == []
    assert "stop thinking" not in page


def test_the_test_button_says_when_thinking_cannot_be_turned_off(signed_in, endpoint):
    connection(endpoint(completion(GREETING, reasoning="Hm."), CALL), "ollama")
    assert "can’t stop thinking" in signed_in.post(reverse("model-test"), {"spec": "work:a"}).text


def test_a_saved_connection_lists_its_models_and_its_key_goes_nowhere_else(signed_in, endpoint):
    server, elsewhere = endpoint(LISTED), endpoint(LISTED)
    address = f"{reverse('model-list')}?connection={connection(server, 'anthropic').pk}"
    page = signed_in.post(address, {"name": "gone", "base_url": elsewhere.url}).text
    assert all(words in page for words in ('value="b"', 'value="&lt;a&gt;"', "“gone” is not listed"))
    assert ([(path, sent["x-api-key"]) for path, sent in server.calls], elsewhere.calls) == ([("/v1/models", KEY)], [])


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (LISTED, "It offers 2 models"),
        (Raw(200, {"data": None}), "It lists no models"),
        (Raw(200, {"status": "ok"}), "does not list its models"),
        (error(401, f"Wrong key {KEY}"), "refused the API key"),
    ],
)
def test_models_are_listed_before_a_connection_is_saved(signed_in, endpoint, reply, words):
    form = {"base_url": endpoint(reply).url, "key": KEY, "model-name": "b"}
    page = signed_in.post(f"{reverse('model-list')}?provider=openai", form).text
    assert words in page and KEY not in page and "not listed" not in page
    assert not Connection.objects.exists()


@pytest.mark.parametrize(
    ("name", "chosen", "sees"), [("a", "True", True), ("a", "", False), ("gpt-6", "False", False), ("gpt-6", "", True)]
)
def test_an_admin_says_whether_a_model_reads_pictures(signed_in, endpoint, name, chosen, sees):
    entry = connection(endpoint(LISTED)).offered.get()
    signed_in.post(reverse("model-edit", args=[entry.pk]), {"name": name, "sees": chosen})
    assert find_model().model.sees is sees
