import subprocess
import sys

import pytest
from django.template import Context, Template
from django.urls import reverse

from designer.connections.finding import find_model, model_choices
from designer.connections.urls import urlpatterns
from designer.errors import UserError
from designer.models import ConnectedModel, Connection
from tests.support.asking import KEY, ask
from tests.support.endpoint import completion, error

pytestmark = pytest.mark.django_db
URL = "https://models.example/v1"


def connection(name="work", *models, url=URL, provider="other"):
    saved = Connection(name=name, provider=provider, base_url=url)
    saved.set_key(KEY)
    saved.save()
    for model in models:
        saved.offered.create(name=model)
    return saved


def found(spec=None):
    model = find_model(spec).model
    return f"{model.connection} {model.name}"


def test_the_default_is_the_environment_then_settings_then_the_local_model(monkeypatch):
    assert find_model().is_local
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert found() == "env gpt-6-luna"
    connection("work", "a", "b")
    assert found() == "work a"
    ConnectedModel.objects.get(name="b").make_default()
    assert found() == "work b"
    monkeypatch.setenv("BRANCHLINE_MODEL", "a")
    assert found() == "env a"
    assert [found(choice) for choice in model_choices()] == ["env a", "work b", "work a", "local Qwen3-4B-GGUF"]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("qwen3:4b", "home qwen3:4b"),
        ("home:qwen3:4b", "home qwen3:4b"),
        ("home:new:1b", "home new:1b"),
        ("unlisted:8b", "work unlisted:8b"),
        ("local", "local Qwen3-4B-GGUF"),
    ],
)
def test_a_spec_may_name_its_connection(spec, expected):
    connection("work", "a")
    connection("home", "qwen3:4b")
    assert found(spec) == expected


@pytest.mark.parametrize(
    ("variables", "spec", "words"),
    [
        ({}, "gpt-x", "Settings page"),
        ({}, "local:someone/else", "BRANCHLINE_LOCAL_MODEL"),
        ({"BRANCHLINE_LOCAL_MODEL": "missing.gguf"}, None, "no such file"),
        ({"OPENAI_BASE_URL": URL}, None, "BRANCHLINE_MODEL"),
        ({"OPENAI_BASE_URL": "localhost:8000"}, "m", "web address"),
        ({"OPENAI_BASE_URL": "http://host:port/v1"}, "m", "web address"),
        ({"OPENAI_BASE_URL": "https://me:secret@models.example"}, "m", "password"),
        ({"OPENAI_API_KEY": "sk-…"}, "m", "Copy it again"),
        ({"OPENAI_API_KEY": KEY, "BRANCHLINE_CONTEXT_TOKENS": "8k"}, "m", "whole number"),
        ({"OPENAI_API_KEY": KEY, "BRANCHLINE_PRICES": "nan,1"}, "m", "two prices"),
        ({"OPENAI_API_KEY": KEY, "BRANCHLINE_PROVIDER": "acme"}, "m", "one of openai"),
    ],
)
def test_what_cannot_be_settled_names_the_fix_and_leaves_the_page_working(
    monkeypatch, signed_in, variables, spec, words
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=words):
        find_model(spec)
    assert signed_in.get(reverse("settings")).status_code == 200


def test_the_environment_gives_sizes_prices_and_a_query(endpoint, monkeypatch):
    server = endpoint(completion())
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/chat/completions?api-version=1")
    monkeypatch.setenv("BRANCHLINE_PRICES", "1, 4")
    model = find_model("m").model
    assert (model.endpoint, model.context_tokens, model.cost(10**6, 10**6)) == (server.url, 16_000, 5)
    assert find_model("openai/gpt-4o").model.context_tokens == 128_000
    ask(find_model("m"))
    assert server.calls[0][0] == "/v1/chat/completions?api-version=1"


def test_a_saved_connection_never_gets_the_environments_account(endpoint, monkeypatch):
    server = endpoint(completion())
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-from-the-environment")
    Connection.objects.create(name="open", provider="other", base_url=server.url)
    ask(find_model("open:m"))
    assert "from-the-environment" not in str(server.calls[0][1])


def test_keys_are_encrypted_and_hidden(settings):
    connection("work", "a")
    assert KEY not in f"{Connection.objects.values().get()} {find_model()!r}"
    assert find_model().key == KEY
    settings.SECRET_KEY = "another"
    with pytest.raises(UserError, match="Enter it again"):
        find_model()


def test_the_client_imports_nothing_heavy():
    script = "import sys, designer.llm.client; print({'django', 'openai', 'aiohttp', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


FORM = {"name": "work", "base_url": URL + "/", "key": KEY, "model-name": "m"}


def test_a_connection_is_added_and_its_key_never_comes_back(signed_in):
    prices = {"model-prompt_price": "0.4", "model-completion_price": "1.6", "requests_at_once": "3"}
    assert signed_in.post(reverse("connection-add"), FORM | prices).status_code == 302
    added = find_model()
    assert (added.key, added.model.prices, added.model.slots, added.can_search) == (KEY, (0.4, 1.6), 3, True)
    edit = reverse("connection-edit", args=[Connection.objects.get().pk])
    assert KEY not in signed_in.get(reverse("settings")).text + signed_in.get(edit).text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "local"}, "Choose another"),
        ({"name": "a:b"}, "only letters"),
        ({"base_url": "ftp://models.example"}, "web address"),
        ({"base_url": "https://RESOURCE.openai.azure.com/openai/v1"}, "Replace RESOURCE"),
        ({"key": ""}, "required"),
        ({"model-prompt_price": "1"}, "both prices"),
        ({"model-context_tokens": "1000", "model-max_output_tokens": "1000"}, "must be smaller"),
        ({"requests_per_minute": "0"}, "greater than or equal to 1"),
    ],
)
def test_a_bad_form_saves_nothing(signed_in, change, words):
    response = signed_in.post(reverse("connection-add"), FORM | change)
    assert (response.status_code, Connection.objects.count()) == (422, 0)
    assert words in response.text and KEY not in response.text


def test_an_edit_keeps_the_key_unless_the_address_moves(signed_in):
    edit = reverse("connection-edit", args=[connection("work", "a").pk])
    assert "enter the key again" in signed_in.post(edit, {"name": "work", "base_url": "https://other.example/v1"}).text
    signed_in.post(edit, {"name": "office", "base_url": URL + "beta"})
    assert (find_model().key, found()) == (KEY, "office a")


def test_models_are_added_chosen_and_removed(signed_in):
    add = reverse("model-add", args=[connection("work", "a").pk])
    assert "already has" in signed_in.post(add, {"name": "a"}).text
    signed_in.post(add, {"name": "b"})
    pk = ConnectedModel.objects.get(name="b").pk
    signed_in.post(reverse("model-edit", args=[pk]), {"name": "b", "context_tokens": 9_000})
    signed_in.post(reverse("model-default", args=[pk]))
    assert (found(), find_model().model.context_tokens) == ("work b", 9_000)
    signed_in.post(reverse("model-remove", args=[pk]))
    assert found() == "work a"


@pytest.mark.parametrize(
    ("reply", "words"),
    [(error(401, f"<b>{KEY}</b>"), "&lt;b&gt;[key]"), (error(503, "Busy"), "unavailable")],
)
def test_the_test_button(signed_in, endpoint, reply, words):
    connection("work", "a", url=endpoint(reply).url)
    assert words in signed_in.post(reverse("model-test"), {"spec": "work:a"}).text


def test_only_staff_manage_connections(client, stranger):
    connection("work", "a")
    client.force_login(stranger)
    page = client.get(reverse("settings"))
    assert page.status_code == 200 and URL not in page.text
    for route in urlpatterns[1:]:
        assert client.post(reverse(route.name, args=[1] * len(route.pattern.converters))).status_code == 403


def test_the_notice_offers_a_hosted_model_only_when_the_local_one_would_run(rf, user, monkeypatch):
    def notice(definition=None):
        request = rf.get("/")
        request.user = user
        context = Context({"request": request, "definition": definition})
        return " ".join(Template("{% load model_notice %}{% model_notice definition %}").render(context).split())

    monkeypatch.setattr("designer.llm.local.catalog.on_disk", lambda source: None)
    assert "will download and use the local model (Qwen3-4B-GGUF, 2.5 GB)" in notice(
        {"steps": [{"id": "one", "type": "agent"}]}
    )
    assert notice({"steps": [{"id": "one", "type": "table"}, {"id": "two", "type": "agent", "model": "m"}]}) == ""
    connection("work", "a")
    assert notice() == ""


def test_settings_names_the_fallback_only_while_a_run_could_meet_it(signed_in, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert "a run uses a small demo model" in signed_in.get(reverse("settings")).text
    monkeypatch.setenv("BRANCHLINE_LOCAL_MODEL", "Qwen/Qwen3-4B-GGUF")
    assert "a run uses a small demo model" not in signed_in.get(reverse("settings")).text
