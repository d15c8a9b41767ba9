"""What an entry of the trace says, and what the trace stores for it."""

import json

import pytest
from lxml import html

from runs.journal.events import Note, RepliesAwaited, RowsRetried, RunResumed
from runs.pages.grid.batches import batches_of
from tests.support.agents import agent, branch, calls, question, rule, saves, says, writer
from tests.support.calling import noter, start_on_worker
from tests.support.engine import events, example, finish, resume, run_agent, upload
from tests.support.run_page import parsed, tickets, words

pytestmark = pytest.mark.django_db(transaction=True)


def entry(client, run, *chosen):
    return parsed(client.get(f"/runs/{run.pk}/trace/detail", {"seq": [event["seq"] for event in chosen]}))


def last_run(client, run, step):
    return parsed(client.get(f"/runs/{run.pk}/steps/{step}"))


def values(page):
    return [(words(each.find("dt")), words(each.find("dd"))) for each in page.xpath("//dl[@class='values']/div")]


def test_a_citation_is_a_link_in_a_value_and_a_tag_in_what_was_sent(signed_in, user, simulator):
    simulator()
    read = {"id": "read_it", "type": "information_analysis", "intent": "The fee?", "document_ids": ["{{papers}}"]}
    paper = upload(user, "a.txt", "The fee is K100001 euros.")
    run = run_agent(user, agent(read, writer(prompt="{{read_it}}"), inputs={"papers": "files"}), {"papers": [paper]})

    step = last_run(signed_in, run, "write")
    assert values(step) == [("Read it", "The fee is K100001 euros. [1]")]
    assert step.xpath("//dd//a[@class='citation']/@href") == [f"/documents/{paper.id}/cited"]
    assert step.xpath("//dt/a/@href") == [f"/runs/{run.pk}?span=read_it"]
    assert f'<citation id="{paper.id}"' in " ".join(step.xpath("//details[contains(@class, 'message')]//pre/text()"))


def test_markup_beside_a_citation_stays_text(signed_in, user, simulator):
    text = '<img src=x> <citation id="no" name="a&quot;><img src=y>">[1]</citation> **as typed**'
    simulator(script=[says("Done.")])
    run = run_agent(user, agent(writer(prompt="{{note}}"), inputs={"note": "text"}), {"note": text})
    step = last_run(signed_in, run, "write")
    assert not step.xpath("//img") and "**as typed**" in values(step)[0][1]


def test_each_value_is_shown_once_under_the_name_of_its_step(signed_in, user, simulator):
    simulator(script=[says({"risky": True, "due": None})])
    fields = [{"name": "risky", "type": "boolean"}, {"name": "due", "optional": True}]
    route = branch("route", ("ask", rule("{{first_look.risky}}", right=True)), "fine")
    edges = [("first_look", "route"), ("route", "ask", "ask")]
    document = agent(writer("first_look", fields=fields), route, question(), edges=edges)
    document["outputs"] = [{"name": "Look", "format": "text", "from": "first_look"}]
    run = run_agent(user, document, answers={"ask": "Legal"})

    look = last_run(signed_in, run, "first_look")
    assert values(look) == [("risky", "true"), ("due", "Empty")] and not look.find_class("prose")
    assert values(last_run(signed_in, run, "route")) == [
        ("First look: risky", "true"),
        ("Path taken", "ask"),
        ("Why", "“First look: risky” (true) equals true."),
    ]
    assert values(last_run(signed_in, run, "ask")) == [("Answer", "Legal")]
    assert signed_in.get(f"/runs/{run.pk}/trace/outline").json()["step_names"]["first_look"] == "First look"


def test_a_file_that_is_given_by_its_id_is_shown_as_a_file(signed_in, user, simulator):
    file = upload(user, "march.csv", "id,n\n1,5\n2,7\n")
    simulator(script=[calls("cut", source=file.id), says("Done.")])
    top = {"type": "table", "operations": [{"op": "top", "count": 1}]}
    steps = [top | {"id": "fixed", "source": file.id}, writer(prompt="{{data.name}}")]
    document = agent(*steps, top | {"id": "cut", "tool_of": "write"}, inputs={"data": "file"})
    run = run_agent(user, document, {"data": file})
    for step in ("fixed", "cut"):
        about = f"march.csv CSV · 13 bytes · 2 rows, 2 columns · UTF-8 Preview Download {file.id} · text/csv"
        assert values(last_run(signed_in, run, step))[0][1] == about


def test_an_agents_own_tool_shows_its_arguments_and_its_file(signed_in, user, simulator):
    simulator(script=[saves("memo.md", "All is well."), says("Here it is.")])
    run = run_agent(user, agent(writer(), outputs=[("write", "file")]))
    call = next(event for event in events(run, "stage.started") if "tool" in event["data"])
    shown = entry(signed_in, run, call, *events(run, "file.saved"))
    assert [words(each) for each in shown.iter("h3")] == ["Inputs", "Outputs"]
    name, content, (_, file) = values(shown)
    assert (name, content) == (("name", "memo.md"), ("content", "All is well."))
    assert file.endswith(f"{run.outputs[0]['files'][0]['id']} · text/markdown")


def test_a_repeated_call_is_in_the_trace_and_a_replayed_one_is_not(user, simulator):
    simulator(script=[calls("cut")] * 2 + [says("Done.")])
    tool = {"id": "cut", "type": "table", "tool_of": "write", "source": "{{data}}"}
    document = agent(writer(), tool | {"operations": [{"op": "top", "count": 1}]}, inputs={"data": "file"})
    run = run_agent(user, document, {"data": upload(user, "t.csv", "id\n1\n")})
    resume(run, redo=["write"])
    started = [event["data"] for event in events(run) if event["type"] in ("tool.started", "stage.started")]
    assert [data["name"] for data in started] == ["Turn 1", "cut", "Turn 2", "Turn 2: cut", "Turn 3"]
    assert len(events(run, "step.finished")) == 2


def test_a_resumed_run_keeps_its_failure_within_reach(signed_in, user, simulator):
    simulator(poison="Write")
    run = run_agent(user, agent(writer()))
    simulator(script=[says("Done.")])
    resume(run)
    whole = entry(signed_in, run, *(event for event in events(run) if event["type"].startswith("run.")))
    assert values(whole) == [("write text", "Done.")]
    [earlier] = whole.xpath("//details[starts-with(summary, 'An earlier pass')]")
    assert words(earlier.find("summary")).endswith("Failed") and "content filter" in words(earlier)


def test_a_budget_stop_is_said_in_words(signed_in, user, simulator):
    simulator()
    run = run_agent(user, example("triage"), {"tickets": upload(user, "t.csv", tickets(300))}, max_tokens=6_000)
    shown = entry(signed_in, run, *events(run, "budget.reached"))
    assert words(shown).startswith("The budget of 6,000 tokens has been reached") and not values(shown)


def test_arguments_that_are_a_list_of_settings_are_a_table(signed_in, user, simulator):
    simulator(
        script=[calls("cut", operations=[{"op": "sort", "by": ["n", "id"]}, {"op": "top", "count": 1}]), says("Ok")]
    )
    tool = {"id": "cut", "type": "table", "tool_of": "write", "source": "{{data}}"}
    run = run_agent(
        user, agent(writer(), tool, inputs={"data": "file"}), {"data": upload(user, "t.csv", "id,n\n1,5\n")}
    )
    rows = [[words(cell) for cell in row] for row in last_run(signed_in, run, "cut").iter("tr")]
    assert rows == [["op", "by", "count"], ["sort", "n; id", ""], ["top", "", "1"]]


def test_a_batchs_instructions_are_stored_once_however_often_it_runs(signed_in, user, simulator):
    simulator(poison="POISON")
    triage = example("triage")["steps"][0]
    columns = [{"name": "sure", "type": "boolean"}]
    check = triage | {"id": "check", "source": "{{triage}}", "task": "Look twice.", "columns": columns}
    document = agent(triage, check, inputs={"tickets": "file"}, outputs=[("check", "file")])
    run = run_agent(user, document, {"tickets": upload(user, "t.csv", tickets(5, poisoned=[2]))})
    resume(run)
    assert [event["step"] for event in events(run, "batch.started")].count("triage") == 1

    url = f"/runs/{run.pk}/batches/{batches_of(run)[0].span}"
    signed_in.post(f"{url}/rows/1", {"cell-0-0": "other"})
    signed_in.post(f"{url}/rebuild")
    run.refresh_from_db()
    finish(run)
    stored = json.dumps(events(run))
    assert (stored.count(triage["task"]), stored.count("Look twice.")) == (1, 1)
    assert [(each.step.id, each.total, each.replaced) for each in batches_of(run)] == [
        ("triage", 5, False),
        ("check", 5, True),
        ("check", 5, False),
    ]
    [shown] = last_run(signed_in, run, "check").xpath("//details[summary='Instructions to the model']/pre")
    assert shown.text.startswith("Look twice.")


@pytest.mark.parametrize(("poison", "offered"), [("Write", "Fix with chat"), (None, "Improve with chat")])
def test_only_a_run_that_went_wrong_offers_a_fix(signed_in, user, simulator, poison, offered):
    simulator(poison=poison)
    run = run_agent(user, agent(writer()))
    [button] = html.fromstring(signed_in.get(f"/runs/{run.pk}").text).xpath("//button[contains(@hx-post, '/fix')]")
    assert words(button).startswith(offered)


@pytest.mark.parametrize(
    ("event", "said", "more"),
    [
        (Note(message="Filter: 1,200 rows in, 1,100 out.", details={"op": "filter", "rows_in": 1200}), "Filter: ", []),
        (Note(message="The choices are: a; b", details={"choices": ["a", "b"]}), "The choices", []),
        (Note(message="GET /a", details={"headers": "Accept: b"}), "GET /a", [("What was sent", "Accept: b")]),
        (RepliesAwaited(replies=2, status="stopped", reason="Stopped by Ann."), "waited for 2 requests", []),
        (RowsRetried(by="ann", count=2, rows=[3, 7]), "ann asked the model again for rows 3, 7.", []),
        (RowsRetried(by="ann", count=2, rows="those that failed"), "for the 2 rows that had failed", []),
        (RunResumed(attempt=2), "went on from where it was", []),
    ],
)
def test_an_event_is_told_in_words_and_not_as_its_data(signed_in, user, no_worker, event, said, more):
    run = start_on_worker(user, noter(), {"note": "a"})
    stored = run.events.create(seq=99, type=event.type, data=event.to_data(), at=run.created_at)
    page = entry(signed_in, run, {"seq": stored.seq})
    assert (said in words(page.xpath("//p")[0]), values(page)) == (True, more)
