"""An HTTP step in the checker and the panel."""

import json

import pytest
from django.urls import reverse

from designer.definition.checker import runnable
from designer.definition.parsing import Invalid
from designer.editor.curl import read_curl
from designer.editor.following import follow
from designer.errors import UserError
from designer.models import Agent
from tests.support.agents import agent
from tests.support.engine import upload
from tests.support.outside import for_each, http, save_credential

URL = "https://desk.test"


def after_a_table(step, column="id"):
    operations = [{"op": "select", "columns": ["a"]}, {"op": "rename", "names": {"a": column}}]
    table = {"id": "ids", "type": "table", "source": "{{rows}}", "operations": operations}
    return agent(table, step, inputs={"rows": "file", "base": "text"}, outputs=[("call", "file")])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "desk.test/a"}, "starts with https://"),
        ({"url": "https://ana:pw@desk.test"}, "Use a credential"),
        ({"url": "https://{{row.id}}.desk.test/"}, "part of the host"),
        ({"url": URL + "{{row.id}}"}, "part of the host"),
        ({"url": "{{base}}{{row.id}}"}, "part of the host"),
        ({"url": "{{base}}.{{row.id}}"}, "so that the host stays"),
        ({"url": URL + "/{{row.idd}}"}, "no column “idd”"),
        ({"url": URL + "/{{row}}"}, "needs a column"),
        ({"url": URL + "/{{row.id}}", "for_each": ""}, "goes through no table"),
        ({"body": "x"}, "GET request has no body"),
        ({"method": "POST", "body": '{"a": {{row.id}},}'}, "not valid JSON"),
        ({"headers": {"Host": "other.test"}}, "sets the header Host itself"),
        ({"pick": {"status": "/status"}}, "can’t be named “status”"),
        ({"pick": {"city": "$.items[0].city"}}, "Try /items/0/city."),
    ],
)
def test_problems(settings, message):
    step = http("{{base}}/items/{{row.ID}}", for_each="{{ids}}")
    runnable(after_a_table(step))
    with pytest.raises(Invalid, match=message):
        runnable(after_a_table(step | settings))


def test_a_cell_follows_its_renamed_column():
    step = http(URL + "/{{row.id}}?x={{base}}", for_each="{{ids}}", method="POST", body={"a": ["No. {{row.id}}"]})
    followed = follow(after_a_table(step), after_a_table(step, "key")).document["steps"][1]
    assert (followed["url"], followed["body"]) == (URL + "/{{row.key}}?x={{base}}", {"a": ["No. {{row.key}}"]})


@pytest.mark.parametrize(
    ("line", "settings", "left_out"),
    [
        ("curl desk.test/a | jq .", (URL + "/a", "GET", {}, ""), []),
        (
            f"""$ curl -sSXPUT {URL} \\\n -H 'Authorization: Bearer s3cret' -H "X-Team: a:b" -d '{{"a": 1}}'""",
            (URL, "PUT", {"X-Team": "a:b"}, '{"a": 1}'),
            ["the header Authorization"],
        ),
        (
            f"curl {URL} -u ana:s3cret -d a=1 --data-urlencode 'b=x y'",
            (URL, "POST", {"Content-Type": "application/x-www-form-urlencoded"}, "a=1&b=x%20y"),
            ["the user name and password"],
        ),
        (
            "curl -G https://a:s3cret@desk.test?a=1 -d b=2",
            (URL + "?a=1&b=2", "GET", {}, ""),
            ["the user name and password"],
        ),
    ],
)
def test_a_curl_line_gives_the_settings_without_its_secrets(line, settings, left_out):
    pasted = read_curl(line)
    assert (tuple(pasted.settings.values()), pasted.left_out) == (settings, left_out)


@pytest.mark.parametrize(
    "line", ["curl", "curl 'a", "curl a -d @f.json", "curl a -F b=c", "curl a && rm b", "curl -k a"]
)
def test_a_curl_line_that_would_mean_something_else_is_refused(line):
    with pytest.raises(UserError):
        read_curl(line)


@pytest.mark.django_db
def test_the_panel_shows_the_request_with_the_samples_first_row(signed_in, user):
    save_credential(user, "desk.test", "s3cret-key")
    document = for_each(http(URL + "/{{row.name}}", method="POST", body={"a": "{{row.name}}"}, credential="desk"))
    document["inputs"][0]["sample"] = [upload(user, "rows.csv", "name,n\n<A & B>,1\n").id]
    saved, fields = Agent.objects.create_from(document, user), {"document": json.dumps(document), "subject": "call"}
    html = signed_in.post(reverse("agent-request", args=[saved.pk]), fields).json()["html"]
    assert f"POST {URL}/%3CA%20%26%20B%3E" in html and "&lt;A &amp; B&gt;" in html and "Authorization: •••" in html
    assert (
        "{{row.name}}"
        in signed_in.post(reverse("agent-panel", args=[saved.pk]), fields).text.partition("data-offers")[2][:99]
    )
