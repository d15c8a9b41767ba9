import re
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.test import Client
from django.urls import reverse
from django.utils.timezone import now

from designer.accounts import throttle
from designer.accounts.tokens import create_token, user_for_token
from designer.models import PasswordAttempt

PASSWORD = "plum rafter window"
CHOSEN = {"new_password1": PASSWORD, "new_password2": PASSWORD}


@pytest.fixture
def member(user):
    return User.objects.create_user("Member", password=PASSWORD)


def link_in(response):
    return re.search(r'value="http://testserver(/join/[^"]+)"', response.text)[1]


def is_signed_in(browser):
    return browser.get("/account").status_code == 200


def sign_in(name, password, address="10.0.0.1", **fields):
    return Client(REMOTE_ADDR=address).post("/sign-in", {"username": name, "password": password, **fields})


def test_an_invitation_works_once_and_only_with_a_good_password(signed_in):
    link = link_in(signed_in.post("/people/invite", {"username": "analyst", "email": "analyst@example.com"}))
    invited = Client()
    assert "Welcome" in invited.get(link).text and not is_signed_in(invited)
    assert invited.post(link, {"new_password1": "password12", "new_password2": "password12"}).status_code == 422
    assert invited.post(link, CHOSEN).url == "/" and is_signed_in(invited)
    assert invited.get("/people").status_code == 403
    assert Client().post(link, CHOSEN).status_code == 403
    assert "already has this user name" in signed_in.post("/people/invite", {"username": "ANALYST"}).text


def test_a_reset_ends_the_password_the_sessions_and_earlier_links_and_lapses(signed_in, member, monkeypatch):
    browser = Client()
    browser.force_login(member)
    first, second = (link_in(signed_in.post(reverse("person-reset", args=[member.pk]))) for _ in range(2))
    assert not is_signed_in(browser) and sign_in("Member", PASSWORD).status_code == 422
    assert [browser.get(link).status_code for link in (first, second)] == [403, 200]
    monkeypatch.setattr(default_token_generator, "_now", lambda: datetime.now() + timedelta(days=8))
    assert browser.get(second).status_code == 403


def test_deactivation_ends_sessions_and_tokens_for_good(signed_in, member):
    browser, token = Client(), create_token(member)
    browser.force_login(member)
    signed_in.post(reverse("person-deactivate", args=[member.pk]))
    assert not is_signed_in(browser) and not user_for_token(token)
    link = link_in(signed_in.post(reverse("person-reset", args=[member.pk])))
    assert not is_signed_in(browser) and not user_for_token(token)
    browser.post(link, CHOSEN)
    assert is_signed_in(browser)


def test_an_admin_is_always_left(signed_in, user, member):
    signed_in.post(reverse("person-role", args=[member.pk]), {"role": "admin"})
    second = Client()
    second.force_login(member)
    for route in ("person-role", "person-deactivate", "person-reset"):
        assert "your own account" in second.post(reverse(route, args=[member.pk])).text
        assert "first account" in second.post(reverse(route, args=[user.pk])).text
    assert User.objects.filter(is_staff=True, is_active=True).count() == 2


def test_signing_in_ignores_the_names_case_and_goes_on_only_within_this_site(member):
    assert sign_in("member", PASSWORD, next="/runs").url == "/runs"
    assert sign_in("member", PASSWORD, next="https://elsewhere.example/").url == "/"
    assert sign_in("mem\0ber", PASSWORD).status_code == 422


def test_guessing_is_stopped_without_locking_the_owner_out(member):
    assert [sign_in("member", "wrong").status_code for _ in range(6)] == [422] * 5 + [429]
    assert sign_in("member", "").status_code == 422  # and it forgives nothing
    assert sign_in("MEMBER", PASSWORD).status_code == 429
    assert sign_in("member", PASSWORD, address="10.0.0.2").status_code == 302
    PasswordAttempt.objects.update(at=now() - throttle.WINDOW)
    assert sign_in("member", PASSWORD).status_code == 302


def test_one_persons_typos_lock_out_nobody_else_at_their_address(member):
    assert [sign_in("admin", "wrong").status_code for _ in range(6)][-1] == 429
    assert sign_in("member", PASSWORD).status_code == 302


def test_guessing_from_many_addresses_or_at_many_names_is_stopped(member, monkeypatch):
    monkeypatch.setattr(throttle, "MOST_FOR_AN_ACCOUNT", 2)
    monkeypatch.setattr(throttle, "MOST_FROM_AN_ADDRESS", 2)
    assert [sign_in("member", "wrong", f"10.0.1.{n}").status_code for n in range(3)] == [422, 422, 429]
    assert [sign_in(f"name-{n}", "wrong").status_code for n in range(3)] == [422, 422, 429]


def test_the_first_user_sets_a_password_and_needs_it_to_change_it(signed_in, user):
    assert "Sign in with your link" in Client().get("/sign-in").text
    assert signed_in.post("/account", CHOSEN).status_code == 302 and is_signed_in(signed_in)
    assert 'type="password"' in Client().get("/sign-in").text

    another = dict.fromkeys(CHOSEN, "seven quiet lanterns")
    assert signed_in.post("/account", another).status_code == 422
    assert "not your current password" in signed_in.post("/account", another | {"current": "wrong"}).text
    signed_in.post("/account", another | {"current": PASSWORD})
    assert sign_in("admin", "seven quiet lanterns").status_code == 302


def test_an_address_is_checked_and_saved(signed_in, user):
    assert signed_in.post("/account", {"email": "a@example.com\nBcc: b@example.com"}).status_code == 422
    signed_in.post("/account", {"email": "a@example.com"})
    assert User.objects.get().email == "a@example.com"


def test_a_token_is_shown_once_notes_its_use_and_can_be_revoked(signed_in, user):
    token = re.search(r'value="(bl_[^"]+)"', signed_in.post("/tokens", {"name": "<b>Nightly</b>"}).text)[1]
    listed = signed_in.get("/tokens").text
    assert token not in listed and "&lt;b&gt;Nightly" in listed and "Never" in listed
    script = Client(headers={"Authorization": f"Bearer {token}"})
    assert script.get("/api/v1/agents").status_code == 200
    assert "Never" not in signed_in.get("/tokens").text
    signed_in.post(reverse("token-revoke", args=[user.api_tokens.get().pk]))
    assert script.get("/api/v1/agents").status_code == 401


@pytest.mark.parametrize(("name", "alike"), [("Ärger", "ärger"), ("Ольга", "ОЛЬГА"), ("Straße", "STRASSE")])
def test_case_is_ignored_in_every_script(signed_in, name, alike):
    User.objects.create_user(name, password=PASSWORD)
    assert "already has this user name" in signed_in.post("/people/invite", {"username": alike}).text
    assert sign_in(alike, PASSWORD).status_code == 302


def test_two_older_accounts_that_differ_only_in_case_both_still_sign_in(user):
    for name in ("Ärger", "ärger"):
        User.objects.create_user(name, password=name + PASSWORD)
        assert sign_in(name, name + PASSWORD).status_code == 302
