from datetime import timedelta

import pytest
from django.utils.timezone import now

from designer.accounts.sign_in import link_path
from designer.accounts.tokens import create_token, user_for_token
from designer.examples import FIRST_EXAMPLE, examples
from designer.models import Agent, ApiToken, Worker
from designer.operations.setup import install_examples


def test_a_token_finds_its_user_and_is_not_stored(user, stranger):
    token = create_token(stranger)
    assert user_for_token(token) == stranger
    assert token not in str(ApiToken.objects.values().get())


@pytest.mark.parametrize("token", ["", "bl_wrong", "é\ud800"])
def test_a_wrong_token_finds_nobody(user, token):
    create_token(user)
    assert user_for_token(token) is None


def test_a_deactivated_user_has_no_working_token(user):
    token = create_token(user)
    user.is_active = False
    user.save()
    assert user_for_token(token) is None


def test_the_link_opens_the_example_the_first_time_only(client, user, stranger):
    example = examples()[FIRST_EXAMPLE].installed_for(user)
    assert client.get(link_path()).url == example.get_absolute_url()
    assert client.session["_auth_user_id"] == str(user.pk)
    assert client.get(link_path()).url == "/"


@pytest.mark.django_db(transaction=True)
def test_the_first_example_is_installed_once(user, settings, tmp_path):
    settings.HOME = tmp_path
    install_examples(user)
    assert Agent.objects.get().origin == examples()[FIRST_EXAMPLE].origin
    Agent.objects.all().delete()
    install_examples(user)
    assert not Agent.objects.exists()


def test_an_old_link_says_so_and_signs_nobody_in(client, user):
    response = client.get("/sign-in/é-earlier")
    assert response.status_code == 403
    assert "no longer works" in response.text
    assert "_auth_user_id" not in client.session


def test_signing_out_closes_pages_and_tells_scripts(signed_in):
    signed_in.post("/sign-out")
    assert signed_in.get("/runs").url.startswith("/sign-in")
    assert signed_in.get("/runs", headers={"HX-Request": "true"}).status_code == 401


def test_health_needs_a_worker_that_was_heard_from_lately(client, db):
    assert client.get("/healthz").status_code == 503
    Worker.objects.beat("7@elsewhere")
    assert client.get("/healthz").json() == {"database": True, "worker": True}
    Worker.objects.update(seen_at=now() - timedelta(seconds=30))
    assert client.get("/healthz").status_code == 503
