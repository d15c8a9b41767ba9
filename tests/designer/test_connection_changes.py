"""Renaming or removing a connection or a model never sends a step's rows to another provider unannounced."""

import pytest
from django.urls import reverse

from designer.connections.finding import find_model
from designer.definition.parsing import Invalid
from designer.errors import UserError
from designer.models import Agent, ConnectedModel, Connection
from runs.engine.start import start_run
from tests.support.agents import agent, writer

pytestmark = pytest.mark.django_db
URL = "https://models.example/v1"


def connect(name, *models, url=URL):
    saved = Connection.objects.create(name=name, provider="other", base_url=url)
    for model in models:
        saved.offered.create(name=model)
    return saved


def found(spec):
    model = find_model(spec).model
    return f"{model.connection}:{model.name}"


def using(owner, name, model=None):
    return Agent.objects.create_from(agent(writer(model=model) if model else writer()) | {"name": name}, owner)


def test_an_unknown_connection_is_not_taken_for_part_of_a_hosted_models_name():
    connect("hosted", "big", url="https://api.openai.com/v1")
    with pytest.raises(UserError, match="no connection named “inhouse”"):
        find_model("inhouse:llama")
    assert found("ft:gpt-4.1:acme::1") == "hosted:ft:gpt-4.1:acme::1"


@pytest.mark.parametrize("url", [URL, "https://openrouter.ai/api/v1"])
def test_an_unknown_connection_is_told_from_a_models_tag(url):
    connect("hosted", "big", url=url)
    for spec in ("inhouse:big", "inhouse:gpt-4.1", "inhouse:llama" if url != URL else "inhouse:claude-x"):
        with pytest.raises(UserError, match="no connection named “inhouse”"):
            find_model(spec)
    assert found(tagged := "qwen3:4b" if url == URL else "qwen/qwen3:free") == f"hosted:{tagged}"


def test_removing_asks_first_and_names_the_agents_and_the_new_default(signed_in, user, stranger):
    inhouse = connect("inhouse", "llama")
    connect("hosted", "big")
    using(user, "Payroll")
    using(user, "Marketing", "hosted:big")
    using(stranger, "Layoffs")
    model = ConnectedModel.objects.get(name="llama")
    for url in (reverse("connection-remove", args=[inhouse.pk]), reverse("model-remove", args=[model.pk])):
        dialog = signed_in.get(url).text
        assert "default model becomes <strong>hosted:big" in dialog
        assert "Payroll" in dialog and "Marketing" not in dialog
        assert "1 private agent of stranger" in dialog and "Layoffs" not in dialog
    assert found(None) == "inhouse:llama"


@pytest.mark.parametrize("spec", ["inhouse:llama", "inhouse:unlisted", "llama"])
def test_a_step_that_names_a_removed_connection_is_refused_before_any_request(signed_in, user, simulator, spec):
    default, url = simulator(), reverse("connection-remove", args=[connect("inhouse", "llama").pk])
    saved = using(user, "Payroll", spec)
    assert "will be refused" in (dialog := signed_in.get(url).text) and "Payroll" in dialog
    signed_in.post(url)
    with pytest.raises(Invalid, match="was removed"):
        start_run(saved.revision, user, {}, origin="schedule")
    assert not default.requests()
    connect("inhouse", "llama")
    assert found(spec).startswith("inhouse:")


def test_renames_are_followed_and_the_old_name_is_not_given_away(signed_in):
    connect("hosted", "big")
    inhouse = connect("inhouse", "llama")
    edit = reverse("connection-edit", args=[inhouse.pk])
    for name in ("office", "basement"):
        signed_in.post(edit, {"name": name, "base_url": URL})
    signed_in.post(reverse("model-edit", args=[inhouse.offered.get().pk]), {"name": "llama-4"})
    assert {found(spec) for spec in ("inhouse:llama", "office:llama-4", "llama")} == {"basement:llama-4"}

    another = {"name": "inhouse", "base_url": URL, "key": "k", "model-name": "m"}
    assert "had this name" in signed_in.post(reverse("connection-add"), another).text
    assert signed_in.post(edit, {"name": "inhouse", "base_url": URL}).status_code == 302


def test_a_removed_model_is_refused_on_its_connection_too():
    connect("inhouse", "llama", "mistral").offered.filter(name="llama").delete()
    with pytest.raises(UserError, match="“llama” was removed"):
        find_model("inhouse:llama")
