import io
import logging
import re
import socket
import time
from datetime import timedelta
from html import unescape

import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils.timezone import now

from designer.accounts.invitations import new_link
from designer.accounts.sign_in import link_path
from designer.accounts.tokens import create_token, user_for_token
from designer.models import Identity
from designer.operations.environment import single_sign_on
from tests.support.oidc import SECRET, at_provider, claims_of, running_provider
from tests.support.web_server import web_server

PASSWORD = "plum rafter window"
CHOSEN = {"new_password1": PASSWORD, "new_password2": PASSWORD}
HTMX = {"HX-Request": "true"}


@pytest.fixture(scope="module")
def provider():
    with running_provider("http://testserver") as variables:
        yield variables


@pytest.fixture
def configure(settings, provider, user):
    def change(variables=provider, **changes):
        settings.OIDC = single_sign_on(variables | {f"BRANCHLINE_OIDC_{k.upper()}": v for k, v in changes.items()})
        settings.PASSWORDS, settings.AUTHENTICATION_BACKENDS = not settings.OIDC.only, settings.OIDC.backends

    change()
    return change


@pytest.fixture
def ana(configure):
    """She was here before single sign-on."""
    return User.objects.create_user("ana", "ana@example.com", PASSWORD)


def begin(browser, **query):
    return browser.get("/sso/start", query).url


def sign_in(name, browser=None, **claims):
    browser = browser or Client()
    return browser.get(at_provider(begin(browser), claims_of(name, **claims)))


def connect(browser, name):
    url = browser.post("/sso/connect", headers=HTMX)["HX-Redirect"]
    return browser.get(at_provider(url, claims_of(name)))


def who(browser):
    page = browser.get("/account")
    return page.wsgi_request.user.username if page.status_code == 200 else None


def signed_in_as(name, **claims):
    return who(sign_in(name, **claims).client)


def refusal(response):
    assert who(response.client) is None
    return response.status_code, unescape(re.search(r'role="alert">.*?<p>(.*?)</p>', response.text, re.S)[1])


def as_admin(user):
    browser = Client()
    browser.force_login(user)
    return browser


def act(admin, action, name, **fields):
    return admin.post(reverse(f"person-{action}", args=[User.objects.get(username=name).pk]), fields)


def make_admin(*arguments):
    call_command("admin", *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


def test_a_newcomer_becomes_a_member_for_half_a_day_and_can_set_no_password(configure):
    browser = sign_in("bo", email="Bo@Example.ORG").client
    bo = User.objects.get(username=who(browser))
    assert (bo.username, bo.email, bo.is_staff, bo.identity.subject) == ("bo", "bo@example.org", False, "id-of-bo")
    assert timedelta(hours=11) < browser.session.get_expiry_date() - now() <= timedelta(hours=12)
    browser.post("/account", CHOSEN)
    assert authenticate(username="bo", password=PASSWORD) is None


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({"email": "bo@elsewhere.test"}, "not in a domain"),
        ({"email": "bo@notexample.com"}, "not in a domain"),
        ({"email": "bo@sub.example.com"}, "not in a domain"),
        ({"email": "bo@example.com.elsewhere.test"}, "not in a domain"),
        ({"email": "bo@elsewhere.test@example.com"}, "no e-mail address"),
        ({"email": "\u212aim@example.com"}, "no e-mail address"),
        ({"email": None}, "no e-mail address"),
        ({"email_verified": False}, "is verified"),
        ({"email_verified": "false"}, "is verified"),
        ({"email_verified": None}, "xms_edov"),
        ({"email_verified": False, "xms_edov": True}, "is verified"),
    ],
)
def test_only_a_verified_address_in_an_allowed_domain_gets_in(configure, claims, words):
    status, message = refusal(sign_in("bo", **claims))
    assert (status, User.objects.count()) == (403, 1) and words in message


def test_verified_may_be_text(configure):
    assert signed_in_as("bo", email_verified="true") == "bo"


def test_a_provider_with_only_an_id_token_entras_claim_and_the_secret_in_the_body(configure):
    method = "client_secret_post"
    options = {"clientAuthMethods": [method], "features": {"userinfo": {"enabled": False}}}
    with running_provider("http://testserver", {"token_endpoint_auth_method": method}, **options) as variables:
        configure(variables)
        assert signed_in_as("bo", email_verified=None, xms_edov=True) == "bo"
        assert signed_in_as("cy", email_verified=None, xms_edov=False) is None


def test_with_any_domain_the_provider_decides_but_an_unverified_address_opens_nothing(configure, user):
    configure(domains="*")
    as_admin(user).post("/people/invite", {"username": "boss", "email": "cy@example.com"})
    assert signed_in_as("bo", email=None, preferred_username="<b>Bö</b> Lee") == "bBöbLee"
    browser = sign_in("cy", email_verified=None).client
    browser.post("/sso/first-visit")
    assert (who(browser), signed_in_as("cy", sub="the real one")) == ("cy", "boss")


def test_the_subject_holds_the_account_when_the_address_changes(configure):
    sign_in("bo")
    assert signed_in_as("bo", email="lee@example.com") == "bo"
    assert User.objects.get(username="bo").email == "lee@example.com"
    User.objects.update(email="")
    sign_in("bo")
    assert (User.objects.get(username="bo").email, Identity.objects.get().address) == ("", "bo@example.com")
    assert signed_in_as("bo", email="bo@elsewhere.test") is None


def test_whoever_inherits_an_address_or_a_name_gets_an_account_of_their_own(configure):
    sign_in("bo")
    assert signed_in_as("other", email="BO@example.org") == "bo@example.org"
    for subject, name in [("second", "bo@example.com"), ("third", "bo-2")]:
        browser = sign_in("bo", sub=subject).client
        assert who(browser) is None
        browser.post("/sso/first-visit")
        assert who(browser) == name


def test_another_issuers_subject_is_another_person(configure):
    sign_in("bo")
    Identity.objects.update(issuer="https://earlier.example.com")
    assert signed_in_as("cy", sub="id-of-bo") == "cy"


def test_an_address_typed_into_an_account_neither_opens_it_nor_keeps_its_owner_out(ana):
    User.objects.filter(pk=ana.pk).update(email="boss@example.com")
    browser = Client()
    page = browser.get(at_provider(begin(browser, next="/runs"), claims_of("boss")), follow=True)
    assert "been here before" in page.text and who(browser) is None
    assert (browser.post("/sso/first-visit").url, who(browser)) == ("/runs", "boss")
    assert refusal(Client().post("/sso/first-visit"))[0] == 400


def test_a_password_user_connects_their_account_and_keeps_it_when_passwords_go(ana, configure):
    browser = sign_in("ana").client
    browser.post("/sign-in", {"username": "ana", "password": PASSWORD})
    assert connect(browser, "ana").url == "/account"
    configure(only="1")
    assert (who(browser), signed_in_as("ana"), User.objects.count()) == ("ana", "ana", 2)


def test_connecting_takes_nobody_elses_sign_in_and_replaces_none(ana):
    sign_in("bo")
    browser = as_admin(ana)
    assert "belongs to the account “bo”" in connect(browser, "bo").text
    connect(browser, "ana")
    assert "already connected" in connect(browser, "cy").text
    assert (who(browser), signed_in_as("bo"), signed_in_as("ana")) == ("ana", "bo", "ana")


def test_connecting_counts_only_for_the_account_that_began_it(ana):
    browser = as_admin(ana)
    back = at_provider(browser.post("/sso/connect", headers=HTMX)["HX-Redirect"], claims_of("bo"))
    browser.post("/sign-out")
    assert refusal(browser.get(back))[0] == 400 and not Identity.objects.exists()


def test_an_admin_mends_a_second_account_made_by_mistake(ana, user):
    second, admin = sign_in("ana").client, as_admin(user)
    second.post("/sso/first-visit")
    assert "already signs in as" in act(admin, "identity", "ana", address="ana@example.com").text
    act(admin, "identity", "ana@example.com", address="")
    assert who(second) is None
    act(admin, "deactivate", "ana@example.com")
    act(admin, "identity", "ana", address="ANA@example.com")
    assert "Single sign-on</span>" not in admin.get("/people").text
    assert (signed_in_as("ana"), signed_in_as("ana", sub="a later holder")) == ("ana", None)
    assert "Single sign-on</span>" in admin.get("/people").text


def test_an_invitation_reserves_a_name_and_a_role_or_gives_a_password(configure, user):
    admin, invitation = as_admin(user), {"username": "approver", "is_staff": "on"}
    for wrong in ("", "bo@elsewhere.test"):
        assert admin.post("/people/invite", invitation | {"email": wrong}).status_code == 422
    admin.post("/people/invite", invitation | {"email": "bo@example.com"})
    assert sign_in("bo").client.get("/people").wsgi_request.user.username == "approver"
    guest = admin.post("/people/invite", {"username": "guest", "email": "cy@example.com", "with_password": "on"})
    browser = Client()
    browser.post(re.search(r'/join/[^"]+', guest.text)[0], CHOSEN)
    assert (who(browser), signed_in_as("cy")) == ("guest", None)


@pytest.mark.parametrize("only", ["0", "1"])
def test_a_deactivated_person_stays_out_until_let_back_in(ana, configure, user, only):
    configure(only=only)
    admin, browser = as_admin(user), sign_in("bo").client
    token = create_token(User.objects.get(username="bo"))
    for name in ("ana", "bo"):
        act(admin, "deactivate", name)
    for name, claims in [("ana", {}), ("bo", {}), ("bo", {"email": "new@example.com"}), ("bo", {"sub": "new"})]:
        assert "deactivated" in refusal(sign_in(name, **claims))[1]
    assert "/join/" not in act(admin, "reset", "bo").text
    assert (who(browser), user_for_token(token), signed_in_as("bo")) == (None, None, "bo")


def test_someone_deactivated_before_connecting_gets_no_new_account_whatever_their_profile_said(ana, user):
    admin, lee = as_admin(user), User.objects.create_user("lee", "private@elsewhere.test")
    User.objects.create_user("bo", is_active=False)
    assert 'value="private@elsewhere.test"' in admin.get(reverse("person-deactivate", args=[lee.pk])).text
    act(admin, "deactivate", "lee", address="Cy.Lee@example.com")
    assert all("deactivated" in refusal(sign_in(name))[1] for name in ("cy.lee", "bo"))
    admin.post("/people/invite", {"username": "another-bo", "email": "bo@example.com"})
    assert signed_in_as("bo") == "another-bo"


def test_with_passwords_off_no_password_link_or_earlier_session_gets_in(ana, configure, user, monkeypatch):
    by_link, by_password, invitation = Client(), Client(), new_link(User.objects.create_user("invited"))
    by_link.get(link_path())
    by_password.post("/sign-in", {"username": "ana", "password": PASSWORD})
    assert (who(by_link), who(by_password)) == ("admin", "ana")
    configure(only="1")
    assert (who(by_link), who(by_password), authenticate(username="ana", password=PASSWORD)) == (None, None, None)

    browser = Client()
    assert 'type="password"' not in browser.get("/sign-in").text
    tries = [browser.get(link_path()), browser.post(invitation, CHOSEN)]
    tries.append(browser.post("/sign-in", {"username": "ana", "password": PASSWORD}))
    assert [each.status_code for each in tries] == [403] * 3 and who(browser) is None

    admin = as_admin(user)
    assert act(admin, "reset", "ana").status_code == 400
    invited = admin.post("/people/invite", {"username": "bo", "email": "bo@example.com", "with_password": "on"})
    assert invited.status_code == 302 and "sign-in link…" not in admin.get("/people").text
    admin.post("/account", CHOSEN)
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSWORD)
    with pytest.raises(CommandError):
        call_command("changepassword", "admin")
    assert not User.objects.get(pk=user.pk).has_usable_password()


def test_the_printed_link_is_the_way_back_in_while_the_provider_is_down(configure, free_port, client):
    browser = sign_in("bo").client
    configure(issuer=f"http://127.0.0.1:{free_port}", only="0")
    client.get(link_path())
    assert (who(client), who(browser)) == ("admin", "bo")


@pytest.mark.django_db(transaction=True)
def test_the_command_makes_the_first_admin_and_later_ones(configure, user):
    configure(only="1")
    token = create_token(user)
    make_admin("typo@example.com")
    assert "“admin”, an admin.\ntypo@example.com no longer" in make_admin("Ana@example.com")
    first = sign_in("ana").client
    assert (who(first), signed_in_as("typo")) == ("admin", "typo")
    for address, words in [("bo@example.com", "--replace"), ("bo@elsewhere.test", "domain"), ("bo", "not an e-mail")]:
        with pytest.raises(CommandError, match=words):
            make_admin(address)
    second = sign_in("bo").client
    make_admin("bo@example.com")
    assert second.get("/people").status_code == 200 and user_for_token(token) == user
    make_admin("cy@example.com", "--replace")
    assert (who(first), user_for_token(token), signed_in_as("cy")) == (None, None, "admin")


@pytest.mark.django_db(transaction=True)
def test_the_command_hands_nobody_the_work_of_an_admin_who_uses_a_password(configure, user):
    user.set_password(PASSWORD)
    user.save()
    with pytest.raises(CommandError, match="first account is taken"):
        make_admin("bo@example.com")
    assert signed_in_as("bo") == "bo"


@pytest.mark.parametrize("wanted", ["//elsewhere.test", "https://elsewhere.test", "/\\elsewhere.test", "javascript:1"])
def test_next_never_leaves_the_site(configure, client, wanted):
    assert client.get(at_provider(begin(client, next=wanted), claims_of("bo"))).url == "/"


def test_two_tabs_each_reach_their_page_and_back_does_no_harm(configure, client):
    pages = ["/runs?status=failed&q=a%26b", "/documents"]
    ways_back = [at_provider(begin(client, next=page), claims_of("bo")) for page in pages]
    assert [client.get(back).url for back in ways_back] == pages
    assert (client.get(ways_back[0]).url, who(client), User.objects.count()) == ("/", "bo", 2)


def test_a_reply_counts_only_in_the_browser_that_asked_and_within_the_hour(configure, client, monkeypatch):
    back = at_provider(begin(client), claims_of("bo"))
    for url in (back, "/sso/callback", "/sso/callback?error=x&error_description=Call+this+number"):
        assert "another browser" in refusal(Client().get(url))[1]
    later = time.time() + 3_601
    monkeypatch.setattr(time, "time", lambda: later)
    assert "took too long" in refusal(client.get(back))[1]


@pytest.mark.parametrize(("name", "words"), [("nonce", "not valid"), ("code_challenge", "did not complete")])
def test_a_code_from_another_request_is_refused(configure, client, name, words):
    url = re.sub(rf"\b{name}=[^&]+", f"{name}={'a' * 43}", begin(client))
    assert words in refusal(client.get(at_provider(url, claims_of("bo"))))[1]


def test_cancelling_at_the_provider_offers_another_try_for_the_same_page(configure, client):
    response = client.get(at_provider(begin(client, next="/runs"), {"error": "access_denied"}))
    assert "cancelled" in refusal(response)[1] and "/sso/start?afresh&amp;next=/runs" in response.text
    assert "prompt=login" in begin(client, afresh="") and "prompt" not in begin(client)


def test_a_wrong_secret_is_named_and_no_secret_or_code_is_logged(configure, client, caplog):
    caplog.set_level(logging.DEBUG, "designer")
    back = at_provider(begin(client), {"error": "server_error", "error_description": f"Not {SECRET}"})
    assert refusal(client.get(back))[0] == 502
    configure(client_secret=f"{SECRET}-expired")
    assert "BRANCHLINE_OIDC_CLIENT_SECRET" in refusal(sign_in("bo"))[1]
    assert "invalid_client" in caplog.text and "s3cret" not in caplog.text and "code=" not in caplog.text


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((503, b"Later"), "out of order"),
        ((404, b"No"), "not OpenID Connect"),
        (b"<html>", "not OpenID Connect"),
        ([], "not OpenID Connect"),
        ({"issuer": "https://login.example.com/{tenantid}"}, "another issuer"),
        (None, "can't be reached"),
    ],
)
def test_a_broken_provider_is_explained(configure, client, reply, words):
    with web_server(lambda seen: reply) as server:
        configure(issuer=server.url)
        status, message = refusal(client.get("/sso/start"))
    assert status == 502 and words in message


def test_an_issuer_may_end_in_a_slash(configure, client):
    with web_server(lambda seen: {"issuer": f"{server.url}/", "authorization_endpoint": f"{server.url}/a"}) as server:
        configure(issuer=f"{server.url}/")
        assert begin(client).startswith(f"{server.url}/a?")


def test_a_provider_that_falls_silent_halfway_is_not_waited_for(configure, client, monkeypatch):
    back = at_provider(begin(client), claims_of("bo"))
    monkeypatch.setattr("designer.accounts.provider.WAIT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(issuer=f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "can't be reached" in refusal(client.get(back))[1]
