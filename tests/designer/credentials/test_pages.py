import pytest
from django.urls import reverse

from designer.credentials.finding import find_secret
from designer.errors import UserError
from designer.models import Agent, Credential
from tests.support.agents import agent
from tests.support.outside import http, save_credential

pytestmark = pytest.mark.django_db


def add(client, kind="bearer", **fields):
    return client.post(f"{reverse('credential-add')}?kind={kind}", {"name": "Desk"} | fields)


def test_a_secret_is_saved_encrypted_and_never_shown(signed_in, user, stranger):
    hosts = "https://API.desk.test/v2/tickets, desk.test:8443"
    add(signed_in, hosts=hosts, secret=" Bearer s3cret-key ", shared_with=[stranger.pk])
    saved = Credential.objects.get()
    assert (saved.name, saved.hosts, "s3cret" in saved.encrypted) == ("desk", "api.desk.test, desk.test:8443", False)
    assert find_secret("desk", stranger).value == "s3cret-key" and "s3cret" not in repr(find_secret("desk", user))
    pages = [signed_in.get(reverse("credentials")), signed_in.get(reverse("credential-edit", args=[saved.pk]))]
    refused = add(signed_in, hosts="a.test", secret="s3cret-two")
    assert "credential of this name" in refused.text and not any("s3cret" in page.text for page in [*pages, refused])
    assert "hx-preserve" in refused.text and "hx-preserve" not in pages[1].text


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("bearer", {"hosts": "*.desk.test", "secret": "k"}, "each host in full"),
        ("bearer", {"name": "help desk", "hosts": "a.test", "secret": "k"}, "only letters, digits"),
        ("bearer", {"hosts": ",", "secret": "k"}, "at least one host"),
        ("bearer", {"hosts": "a.test", "secret": "a\nb"}, "line break"),
        ("header", {"hosts": "a.test", "secret": "k", "label": "Host"}, "name of a header"),
        ("address", {"secret": "hooks.test/abc"}, "no web address"),
    ],
)
def test_what_is_refused(signed_in, kind, fields, message):
    assert message in add(signed_in, kind, **fields).text and not Credential.objects.exists()


def test_a_new_host_needs_the_secret_again(signed_in, user):
    edit = reverse("credential-edit", args=[save_credential(user, "a.test, b.test", "old-secret").pk])
    assert "Enter it again" in signed_in.post(edit, {"hosts": "a.test, c.test"}).text
    signed_in.post(edit, {"hosts": "a.test"})
    assert (find_secret("desk", user).hosts, find_secret("desk", user).value) == (["a.test"], "old-secret")
    signed_in.post(edit, {"hosts": "c.test", "secret": "new-secret"})
    assert (find_secret("desk", user).hosts, find_secret("desk", user).value) == (["c.test"], "new-secret")


@pytest.mark.parametrize(
    "url",
    ["https://a.test:8443/", "https://a.test.b.test/", "https://b.a.test/", "http://a.test/", "https://a.test@b.test"],
)
def test_where_it_may_not_go(user, url):
    save_credential(user, "a.test", "key")
    find_secret("desk", user).check("https://A.test:443/x")
    with pytest.raises(UserError):
        find_secret("desk", user).check(url)


def test_a_secret_address_is_bound_to_its_own_host(signed_in, user):
    add(signed_in, "address", secret="https://hooks.test/T0/s3cret", hosts="other.test")
    assert find_secret("desk", user).hosts == ["hooks.test"]


def test_removing_names_the_agents_that_need_it(signed_in, user):
    remove = reverse("credential-remove", args=[save_credential(user, "a.test", "key").pk])
    Agent.objects.create_from(agent(http("https://a.test", credential="desk")) | {"name": "Ticket opener"}, user)
    assert "Ticket opener" in signed_in.get(remove).text
    signed_in.post(remove)
    assert not Credential.objects.exists()


def test_it_ends_with_its_owners_account(user, stranger):
    save_credential(stranger, "a.test", "key").shared_with.add(user)
    stranger.is_active = False
    stranger.save()
    with pytest.raises(UserError, match="no credential"):
        find_secret("desk", user)
