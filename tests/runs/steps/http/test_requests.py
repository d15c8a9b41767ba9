"""What is sent, and what becomes of the reply."""

import itertools
import json
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from designer.definition.parsing import Invalid
from designer.outside import guard
from designer.outside.pacing import Pace
from runs.models import Run
from tests.support.agents import agent, calls, last_told, says, writer
from tests.support.engine import content_of, events, resume, run_agent, upload
from tests.support.outside import for_each, http, numbered, save_credential, table_of

pytestmark = pytest.mark.django_db(transaction=True)

AWKWARD = 'a/../b?c=1&d=#e", "admin": true, "f": "\\\r\nX-Extra: {{rows}} é'


def awkward(user):
    cell = AWKWARD.replace('"', '""')
    return {"rows": upload(user, "rows.csv", f'Text,total,code,none\n"{cell}",12.50,007,\n')}


def test_a_cell_stays_in_its_place(user, desk):
    server = desk()
    url = server.url + "/items/{{row.text}}?q={{row.text}}"
    step = http(
        url, method="PUT", headers={"X-Note": "{{row.text}}"}, body={"a": ["{{row.text}}", "<{{row.code}}>", 1]}
    )
    assert run_agent(user, for_each(step), awkward(user)).status == "completed"

    [seen] = server.seen
    assert (urlsplit(seen.path).path.count("/"), parse_qs(urlsplit(seen.path).query)) == (2, {"q": [AWKWARD]})
    assert "X-Extra" not in seen.headers and "X-Extra: {{rows}}" in seen.headers["X-Note"]
    assert (seen.json, seen.headers["Content-Type"]) == ({"a": [AWKWARD, "<007>", 1]}, "application/json")


@pytest.mark.parametrize(
    ("content_type", "body", "read", "expected"),
    [
        (
            "",
            '{"a": "\\"{{row.text}}", "b": {{row.text}}, "c": [{{row.total}}, {{row.code}}, {{row.none}}]}',
            json.loads,
            {"a": f'"{AWKWARD}', "b": AWKWARD, "c": [12.5, "007", None]},
        ),
        ("application/x-www-form-urlencoded", "a={{row.text}}", parse_qs, {"a": [AWKWARD]}),
        ("application/x-www-form-urlencoded", {"a": "{{row.text}}"}, parse_qs, {"a": [AWKWARD]}),
        ("text/xml", "<a>{{row.text}}</a>", lambda text: text.count("&amp;"), 1),
        ("", "Note: {{row.text}}", str, f"Note: {AWKWARD}"),
    ],
)
def test_a_body_is_encoded_for_its_type(user, desk, content_type, body, read, expected):
    server = desk()
    step = http(server.url, method="POST", body=body, headers={"content-type": content_type} if content_type else {})
    run_agent(user, for_each(step), awkward(user))
    assert read(server.seen[0].body.decode()) == expected


def test_an_empty_cell_cannot_turn_one_items_address_into_the_lists(user, desk):
    server = desk()
    rows = upload(user, "rows.csv", "id,note\n,a\n..,b\n7,c\n")
    run = run_agent(user, for_each(http(server.url + "/items/{{row.id}}", method="DELETE")), {"rows": rows})
    assert ([seen.path for seen in server.seen], run.outputs[0]["data"]) == (["/items/7"], {"rows": 3, "failed": 2})


def test_a_table_goes_as_a_list_or_as_a_file(user, desk):
    server = desk()
    top = {"id": "top", "type": "table", "source": "{{rows}}", "operations": [{"op": "top", "count": 1}]}
    steps = [
        http(server.url, id, method="POST", body=body) for id, body in [("a", {"x": "{{top}}"}), ("b", "{{rows}}")]
    ]
    run_agent(user, agent(top, *steps, inputs={"rows": "file"}), numbered(user, 2))
    as_list, as_file = server.seen
    assert as_list.json == {"x": [{"id": "1", "note": "x"}]}
    assert (as_file.body, as_file.headers["Content-Type"]) == (b"id,note\n1,x\n2,x\n", "text/csv")


def test_a_reply_gives_values_a_table_and_a_file(user, desk):
    reply = b'{"n": 12345678901234567890, "a/b": {"items": [{"p": 1.50, "f": "=1+1"}, {"p": null, "tags": [true]}]}}'
    server = desk(lambda seen: (200, reply, {"Content-Type": "application/json"}))
    step = http(server.url + "/orders", pick={"n": "/n", "items": "/a~1b/items"})
    run = run_agent(user, agent(step, outputs=[("call", "table"), ("call", "file"), ("call", "text")]))

    assert table_of(run) == [{"p": "1.50", "f": "'=1+1", "tags": ""}, {"p": "", "f": "", "tags": "[true]"}]
    _, file, text = run.outputs
    assert (file["files"][0]["name"], content_of(file["files"][0])) == ("orders.json", reply)
    assert (text["text"], text["data"]["status"], text["data"]["n"]) == (reply.decode(), 200, 12345678901234567890)


@pytest.mark.parametrize("source", ["{{call}}", "{{call.file}}"])
def test_a_fetched_file_feeds_a_later_step(user, desk, source):
    headers = {"Content-Type": "text/csv", "Content-Disposition": 'attachment; filename="../rates.csv"'}
    server = desk(lambda seen: (200, "name;rate\nZoë Müller;2\nRené;1\n".encode("cp1252"), headers))
    top = {"id": "top", "type": "table", "source": source, "operations": [{"op": "top", "count": 1}]}
    run = run_agent(user, agent(http(server.url), top, outputs=[("top", "table")]))
    assert "Zoë Müller;2" in content_of(run.outputs[0]["files"][0]).decode()


def test_a_bad_reply_fails_its_row_alone_and_a_resume_asks_only_that(user, desk, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_REPLY_BYTES", "50000")
    trouble = {
        "/1": lambda: itertools.repeat(b"x" * 999),
        "/2": lambda: b"<html>Sign in</html>",
        "/3": lambda: (time.sleep(0.1) or b" " for _ in itertools.count()),
        "/4": lambda: (404, b"No such company"),
        "/5": lambda: {"other": 1},
        "/6": lambda: b"[" * 5_000,
    }
    server = desk(lambda seen: trouble.get(seen.path, lambda: {"city": "Oslo"})())
    step = http(server.url + "/{{row.id}}", pick={"note": "/city"}, timeout=2)
    run = run_agent(user, for_each(step), numbered(user, 7))

    assert (run.status, [row["note_2"] for row in table_of(run)]) == ("completed_with_warnings", [""] * 6 + ["Oslo"])
    reasons = [
        "over the limit",
        "not JSON",
        "within 2 s",
        "404 Not Found. It said: No such",
        "nothing at /city",
        "not JSON",
    ]
    assert [wanted in row["reason"] for wanted, row in zip(reasons, table_of(run, 1), strict=True)] == [True] * 6
    trouble.clear()
    assert (resume(run).status, len(server.seen)) == ("completed", 13)


def test_a_get_is_tried_again_and_waits_as_told(user, desk, monkeypatch):
    waits = []
    monkeypatch.setattr(Pace, "slow_down", lambda self, seconds: waits.append(seconds))
    replies = [None, (500, {}), (429, {}, {"Retry-After": "7"}), b"fine", (429, {}, {"Retry-After": "3600"})]
    server = desk(lambda seen: replies.pop(0))
    run = run_agent(user, agent(http(server.url)))
    assert (run.status, run.outputs[0]["text"], waits) == ("completed", "fine", [7])
    assert "a pause of 1 h" in run_agent(user, agent(http(server.url))).error


def test_a_dead_server_fails_the_step_early(user, desk):
    alive = []
    server = desk(lambda seen: {} if alive else (401, {}))
    run = run_agent(user, for_each(http(server.url + "/{{row.id}}")), numbered(user, 40))
    assert (run.status, "Check the credential" in run.error, len(server.seen) < 20) == ("failed", True, True)
    alive.append(True)
    assert resume(run).status == "completed"


def test_a_header_and_no_rows_makes_no_request(user, desk):
    run = run_agent(user, for_each(http((server := desk()).url)), numbered(user, 0))
    assert (run.status, table_of(run), server.seen) == ("completed", [], [])


def test_a_private_address_is_refused_before_the_run_and_from_a_model(user, desk, simulator, monkeypatch):
    server = desk()
    monkeypatch.delenv(guard.VARIABLE)
    with pytest.raises(Invalid, match=guard.VARIABLE):
        run_agent(user, agent(http(server.url)))
    model = simulator(script=[calls("call", url=server.url), says("No luck")])
    run_agent(user, agent(writer(), {"id": "call", "type": "http", "tool_of": "write"}))
    assert ("not a public address" in last_told(model), server.seen) == (True, [])


@pytest.mark.parametrize(
    ("kind", "label", "header", "value"),
    [
        ("bearer", "", "Authorization", "Bearer s3cret/KEY+1"),
        ("header", "X-Key", "X-Key", "s3cret/KEY+1"),
        ("basic", "ana", "Authorization", "Basic YW5hOnMzY3JldC9LRVkrMQ=="),
    ],
)
def test_a_secret_goes_to_its_host_and_nowhere_else(user, desk, simulator, caplog, kind, label, header, value):
    caplog.set_level("DEBUG")
    other = desk(lambda seen: {"echo": server.seen[0].headers[header]})
    server = desk(lambda seen: (302, b"", {"Location": other.url}))
    save_credential(user, server.host, "s3cret/KEY+1", kind, label)
    model = simulator(script=[calls("call", url=server.url), calls("call", url=other.url), says("Done")])
    run = run_agent(user, agent(writer(), {"id": "call", "type": "http", "tool_of": "write", "credential": "desk"}))

    assert (server.seen[0].headers[header], [header in seen.headers for seen in other.seen]) == (value, [False])
    assert f"may be sent only to {server.host}" in last_told(model)
    kept = json.dumps([events(run), model.requests(), list(run.results.values_list("value")), caplog.text])
    assert "[secret]" in kept and "s3cret" not in kept and "YW5hOn" not in kept


def test_a_secret_address_is_called_and_never_shown(user, desk, caplog):
    caplog.set_level("DEBUG")
    server = desk(lambda seen: (404, f"No hook {seen.path}".encode()))
    save_credential(user, server.host, f"{server.url}/hooks/T0/s3cret", "address")
    run = run_agent(user, agent(http(server.url, method="POST", body={"text": "Hi"}, credential="desk")))
    assert (server.seen[0].path, "No hook [secret]" in run.error) == ("/hooks/T0/s3cret", True)
    assert "s3cret" not in json.dumps([events(run), list(run.sends.values_list("what", "outcome")), caplog.text])


def test_a_credential_serves_only_those_with_whom_it_is_shared(user, stranger, desk):
    server, other = desk(), desk()
    credential = save_credential(stranger, server.host, "s3cret-key")
    with pytest.raises(Invalid, match="admin has no credential “desk”"):
        run_agent(user, agent(http(server.url, credential="desk")))
    credential.shared_with.add(user)
    with pytest.raises(Invalid, match="may be sent only to"):
        run_agent(user, agent(http(other.url, credential="desk")))
    assert not Run.objects.exists()
    assert run_agent(user, agent(http(server.url, credential="desk"))).status == "completed"


def test_a_secret_address_takes_the_steps_query_and_refuses_its_path(user, desk):
    server = desk(lambda seen: {"asked": parse_qs(urlsplit(seen.path).query)})
    save_credential(user, server.host, f"{server.url}/geo?key=s3cret-0123456789", "address")
    run = run_agent(user, for_each(http(server.url + "?q={{row.id}}", credential="desk")), numbered(user, 2))
    assert [json.loads(row["response"])["asked"] for row in table_of(run)] == [
        {"key": ["[secret]"], "q": [n]} for n in "12"
    ]
    assert "now reads [secret]" in run.notices[0]
    with pytest.raises(Invalid, match="is the whole address"):
        run_agent(user, agent(http(server.url + "/other", credential="desk")))


def test_an_empty_list_has_the_columns_that_later_steps_ask_for(user, desk):
    server = desk(lambda seen: [])
    sort = {"id": "sort", "type": "table", "source": "{{call}}", "operations": [{"op": "sort", "by": ["id"]}]}
    send = http(server.url, "send", method="POST", for_each="{{sort}}", body="{{row.ID}} {{row.title}}")
    run = run_agent(user, agent(http(server.url), sort, send, outputs=[("send", "table")]))
    assert (run.status, table_of(run), len(server.seen)) == ("completed", [], 1)


def test_an_object_inside_a_row_has_columns_of_its_own(user, desk):
    server = desk(lambda seen: [{"id": 1, "contact": {"email": "a@b.example"}}, {"id": 2, "contact": None}])
    run = run_agent(user, agent(http(server.url), outputs=[("call", "table")]))
    assert [list(row.values()) for row in table_of(run)] == [
        ["1", '{"email": "a@b.example"}', "a@b.example"],
        ["2", "", ""],
    ]
    assert list(table_of(run)[0]) == ["id", "contact", "contact.email"]


def test_one_page_of_several_is_said_to_be_one(user, desk):
    server = desk(lambda seen: (200, [{"id": 1}], {"Link": '</?page=2>; rel="next"'}))
    assert "there are more" in run_agent(user, agent(http(server.url))).notices[0]


def test_each_row_names_its_own_file(user, desk):
    server = desk(lambda seen: b"%PDF" + seen.path.encode())
    run = run_agent(user, for_each(http(server.url + "/{{row.id}}/invoice.pdf")), numbered(user, 2))
    assert [row["response"] for row in table_of(run)] == ["invoice (row 1).pdf", "invoice (row 2).pdf"]


def test_a_403_can_ask_for_a_pause_and_an_endless_one_fails_the_step(user, desk):
    replies = [(403, {}, {"Retry-After": "0"}), (429, {}, {"Retry-After": "1e999"})]
    run = run_agent(user, agent(http(desk(lambda seen: replies.pop(0)).url)))
    assert ("asks for a pause" in run.error, replies) == (True, [])
