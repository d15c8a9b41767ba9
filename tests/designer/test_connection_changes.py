"""Renaming or removing a connection or a model never sends a step's rows to another provider unannounced."""

import pytest
from django.urls import reverse

from designer.errors import UserError
from designer.llm.connections import find_model
from designer.models import Agent, ConnectedModel, Connection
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
