import io

import openpyxl
import pytest
from django.db import connection
from django.http import QueryDict
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from designer.fields import dump_json
from runs.engine.whole_job import start_whole_job
from runs.pages.grid.batches import batches_of, choose_batch
from runs.pages.grid.filters import RowFilter
from tests.support.agents import agent, says
from tests.support.documents import fact, pdf_bytes
from tests.support.engine import csv_rows, events, example, finish, rows_of, run_agent, upload
from tests.support.run_page import parsed, tickets, words

pytestmark = pytest.mark.django_db(transaction=True)
HTMX = {"headers": {"HX-Request": "true"}}


def batch_url(run, rest, index=0):
    return f"/runs/{run.pk}/batches/{batches_of(run)[index].span}/{rest}"


def shown_rows(client, run, **query):
    page = parsed(client.get(f"/runs/{run.pk}", {"tab": "rows"} | query))
    return [int(number) for number in page.xpath("//table[@id='row-table']/tbody/tr/@data-row")]


def settle(run):
    run.refresh_from_db()
    return finish(run)


def test_pages_filters_and_a_link_to_one_row(signed_in, triaged):
    def rows(**query):
        return shown_rows(signed_in, triaged, **query)

    assert rows() == list(range(1, 51))
    assert rows(page=2) == rows(page=99) == rows(batch="triage", row=55) == list(range(51, 61))
    assert rows(page="newest") == list(range(11, 61))
    assert rows(status="failed") == rows(q="content FILTER") == [7]
    assert rows(q="t-12") == [12]
    assert rows(column="category", value="returns") == [n for n in range(2, 61, 5) if n != 7]
    assert rows(column="category", value="returns", q="T-2") == [2, 22, 27]
    assert rows(q="100%") == rows(q="\0") == []
    assert rows(page="x", row="²", status="?", column="none", batch="none") == list(range(1, 51))

    page = parsed(signed_in.get(f"/runs/{triaged.pk}"))
    assert words(page.get_element_by_id("row-filters")) == "All 60 Done 59 Failed 1"
    chart = parsed(signed_in.get(batch_url(triaged, "charts"))).xpath("//section")[0]
    assert {a.get("title"): int(a[2].text) for a in chart.xpath(".//a")} == {
        "billing": 12, "delivery": 12, "returns": 11, "account": 12, "other": 12
    }  # fmt: skip


def test_the_number_of_queries_does_not_grow_with_the_rows(signed_in, user, triaged):
    small = run_agent(user, example("triage"), {"tickets": upload(user, "few.csv", tickets(8, [7], 200_000))})
    counts = []
    for run in (triaged, small):
        with CaptureQueriesContext(connection) as queries:
            shown_rows(signed_in, run)
        counts.append(len(queries))
    assert counts[0] == counts[1] < 25


CELL = st.text('aÉ"\\,[]; \n%_(', max_size=4)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.tuples(CELL, CELL), max_size=3), min_size=1, max_size=5), st.integers(0, 1), st.data())
def test_a_value_filter_agrees_with_looking_at_every_cell(triaged, answers, index, data):
    batch = batches_of(triaged)[0]
    batch.rows.filter(number__gt=5).delete()
    batch.rows.update(answer=[])
    for number, answer in enumerate(answers, 1):
        batch.rows.filter(number=number).update(answer=answer)
    value = data.draw(st.sampled_from([cell for answer in answers for line in answer for cell in line] or ["a"]))
    found = RowFilter(batch, column=batch.columns[index].name, value=value).rows.values_list("number", flat=True)
    assert list(found) == [n for n, answer in enumerate(answers, 1) if any(line[index] == value for line in answer)]


TEXT = st.text('nNtu01fé"\\,[]\n\t\x1f%', max_size=4)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.lists(st.tuples(TEXT, TEXT, TEXT, st.none() | TEXT), min_size=1, max_size=4), TEXT.filter(bool), st.data())
def test_a_search_finds_what_is_in_a_cell_and_nothing_of_how_cells_are_stored(triaged, rows, text, data):
    batch = batches_of(triaged)[0]
    batch.rows.filter(number__gt=4).delete()
    batch.rows.update(cells=[], answer=[], error=None)
    for number, (first, second, new, error) in enumerate(rows, 1):
        batch.rows.filter(number=number).update(cells=[first, second], answer=[[new, ""], ["", new]], error=error)
    stored = dump_json(rows)
    start = data.draw(st.integers(0, len(stored) - 1))
    for q in (text, stored[start], stored[start : start + 2], stored[start : start + 3]):
        expected = [n for n, row in enumerate(rows, 1) if any(q.lower() in (cell or "").lower() for cell in row)]
        assert list(RowFilter(batch, q=q).rows.values_list("number", flat=True)) == expected


def test_several_choices_numbers_and_other_alphabets(signed_in, user, simulator):
    columns = [
        {"name": "tags", "type": "multi_choice", "choices": ["a", "ab", "c"]},
        {"name": "score", "type": "integer"},
    ]
    replies = {f"r{n}": {"tags": [["a"], ["ab", "c"], ["a", "c"]][n % 3], "score": n * n} for n in range(1, 21)}
    simulator(script=[says(replies)])
    step = {"id": "tag", "type": "batch_transform", "source": "{{rows}}", "task": "Tag.", "columns": columns}
    source = upload(user, "rows.csv", "name;size\n" + "".join(f"ÉCOLE {n};1,5\n" for n in range(1, 21)))
    run = run_agent(user, agent(step, inputs={"rows": "file"}, outputs=[("tag", "table")]), {"rows": source})

    assert shown_rows(signed_in, run, column="tags", value="a") == [n for n in range(1, 21) if n % 3 != 1]
    assert shown_rows(signed_in, run, q="école 20") == [20]
    assert shown_rows(signed_in, run, q="é*]^-") == shown_rows(signed_in, run, q="éco?e") == []
    tags, score = parsed(signed_in.get(batch_url(run, "charts"))).xpath("//section")
    assert words(tags) == "tags3 values c14 a13 ab7"
    assert sum(int(title.text.rpartition(" ")[2]) for title in score.xpath(".//title")) == 20
    download = signed_in.get(batch_url(run, "rows.csv"), {"q": "école 20"})
    assert csv_rows(download.getvalue(), ";") == [["name", "size", "tags", "score"], ["ÉCOLE 20", "1,5", "a; c", "400"]]

    signed_in.post(batch_url(run, "rows/1"), QueryDict("cell-0-0=&cell-0-0=c&cell-0-0=a&cell-0-1=1").urlencode(),
                   content_type="application/x-www-form-urlencoded")  # fmt: skip
    assert [(made.before, made.value) for made in run.corrections.all()] == [("ab; c", "a; c")]


def test_downloads_honour_the_filters_and_say_why_a_row_failed(signed_in, triaged):
    everything = csv_rows(signed_in.get(batch_url(triaged, "rows.csv")).getvalue())
    assert [row[:-1] for row in everything] == rows_of(triaged.outputs[0]["files"][0])
    assert [row[0] for row in everything if row[-1]] == ["id", "T-7"]

    response = signed_in.get(batch_url(triaged, "rows.xlsx"), {"q": "T-12"})
    assert "tickets-triage-filtered.xlsx" in response["Content-Disposition"]
    assert list(openpyxl.load_workbook(io.BytesIO(response.getvalue())).active.values) == [
        ("id", "message", "category", "ref"),
        ("T-12", "My order K100012 is late.", "returns", "K100012"),
    ]


@pytest.mark.parametrize("width", [0, 5], ids=["cells in a list", "cells by label"])
def test_the_drawer_picks_a_rows_own_part_out_of_its_request(signed_in, user, simulator, width):
    simulator(script=[says({f"r{n}": {"category": "other", "ref": f"answer {n}"} for n in (1, 2, 3)})])
    lines = ["late,", 'late,"and\nr1 [""rude""]"', "late,", "early,\u2028r2 {"]
    source = "a,b" + "".join(f",c{n}" for n in range(width)) + "".join(f"\n{line}{',' * width}" for line in lines)
    run = run_agent(user, example("triage"), {"tickets": upload(user, "tickets.csv", source)})
    for number, key in enumerate([1, 2, 1, 3], 1):
        sent, answer = parsed(signed_in.get(batch_url(run, f"rows/{number}"))).xpath("//*[@id='excerpt']//pre/text()")
        assert sent.startswith(f"r{key} ") and f"answer {key}" in answer


def test_a_reused_row_shows_the_request_of_the_run_that_paid(signed_in, user, triaged):
    again = run_agent(user, example("triage"), {"tickets": upload(user, "tickets.csv", tickets(3))})
    drawer = parsed(signed_in.get(batch_url(again, "rows/2")))
    assert "An earlier run made the request" in words(drawer) and "K100002" in words(drawer)
    assert drawer.xpath(f"//a[starts-with(@href, '/runs/{triaged.pk}?span=')]")
    triaged.delete()
    assert "no longer there" in words(parsed(signed_in.get(batch_url(again, "rows/2"))))


def test_corrections_wait_and_then_make_a_new_version_for_nothing(signed_in, triaged):
    first_file, paid = triaged.outputs[0]["files"][0], triaged.request_count
    refused = signed_in.post(batch_url(triaged, "rows/1"), {"cell-0-0": "sales", "cell-0-1": "typed"})
    assert refused.status_code == 422 and "not one of billing" in words(parsed(refused))
    assert parsed(refused).get_element_by_id("cell-0-1").value == "typed"
    assert signed_in.post(batch_url(triaged, "rows/7"), {"cell-0-0": "other", "cell-0-1": ""}).status_code == 422
    assert not triaged.corrections.exists()

    following = signed_in.post(batch_url(triaged, "rows/1"), {"cell-0-0": "OTHER", "cell-0-1": "K100001", "go": "2"})
    assert parsed(following).get("data-row") == "2"
    signed_in.post(batch_url(triaged, "rows/2"), {"cell-0-1": "a slip"})
    signed_in.post(batch_url(triaged, "rows/2"), {"cell-0-1": "K100002"})
    signed_in.post(batch_url(triaged, "rows/7"), {"cell-0-0": "other", "cell-0-1": "=1+1"})
    assert "3 corrections are not in the file yet" in words(parsed(signed_in.get(f"/runs/{triaged.pk}")))
    assert events(triaged)[-1]["type"] == "run.finished"

    assert signed_in.post(batch_url(triaged, "rebuild"), **HTMX).status_code == 204
    assert signed_in.post(batch_url(triaged, "rebuild"), **HTMX).status_code >= 400
    run = settle(triaged)
    rows = rows_of(run.outputs[0]["files"][0])
    assert (run.status, run.request_count) == ("completed", paid)
    assert (rows[1][2:], rows[7][2:]) == (["other", "K100001"], ["other", "'=1+1"])
    assert events(run, "rows.corrected")[0]["data"]["changes"][0] == {
        "row": 1, "line": 1, "column": "category", "before": "delivery", "after": "other", "by": "admin"
    }  # fmt: skip
    assert shown_rows(signed_in, run, status="corrected", column="category", value="other") == [1, 7]
    page = parsed(signed_in.get(f"/runs/{run.pk}"))
    assert "Version 2" in words(page) and page.xpath(f"//details//*[@data-file='{first_file['id']}']")
    assert rows_of(first_file)[1][2] == "delivery"


def test_pending_corrections_reach_no_file_and_can_be_discarded(signed_in, triaged):
    signed_in.post(batch_url(triaged, "rows/1"), {"cell-0-0": "other"})
    signed_in.post(f"/runs/{triaged.pk}/resume")
    assert signed_in.post(batch_url(triaged, "rebuild"), **HTMX).status_code >= 400  # the run is going
    assert rows_of(settle(triaged).outputs[0]["files"][0])[1][2] == "delivery"
    assert triaged.corrections.get().pending
    signed_in.post(batch_url(triaged, "discard"))
    assert not triaged.corrections.exists()


def test_only_the_chosen_or_the_failed_rows_are_asked_again(signed_in, triaged):
    def asked_after(rows):
        before = len(triaged.simulator.requests())
        assert signed_in.post(batch_url(triaged, "ask-again"), {"rows": rows}, **HTMX).status_code == 204
        settle(triaged)
        prompts = str([request["messages"][-1] for request in triaged.simulator.requests()[before:]])
        return [n for n in range(1, 61) if f"K{100_000 + n}" in prompts]

    signed_in.post(batch_url(triaged, "rows/3"), {"cell-0-0": "other"})
    warning = signed_in.get(batch_url(triaged, "ask-again"), {"rows": "3,40"})
    assert "1 correction made by hand will be dropped" in words(parsed(warning))
    assert asked_after("3,40") == [3, 40]
    assert asked_after("") == [7]
    assert not triaged.corrections.exists()


def test_later_steps_are_named_with_their_cost_before_they_are_redone(signed_in, user, simulator):
    simulator()
    triage = example("triage")["steps"][0]
    second = triage | {"id": "check", "source": "{{triage}}", "columns": [{"name": "sure", "type": "boolean"}]}
    document = agent(triage, second, inputs={"tickets": "file"}, outputs=[("check", "file")])
    run = run_agent(user, document, {"tickets": upload(user, "tickets.csv", tickets(5))})
    signed_in.post(batch_url(run, "rows/1"), {"cell-0-0": "other"})
    dialog = words(parsed(signed_in.get(batch_url(run, "rebuild"))))
    assert "This also uses the model" in dialog and "“Check” runs again" in dialog and "made 1 request" in dialog

    signed_in.post(batch_url(run, "rebuild"))
    assert rows_of(settle(run).outputs[0]["files"][0])[1][2] == "other"
    assert [(batch.label, batch.replaced) for batch in batches_of(run)] == [
        ("Triage", False), ("Check, version 1", True), ("Check, version 2", False)
    ]  # fmt: skip
    assert b"latest version" in signed_in.post(batch_url(run, "rows/1", 1), {"cell-0-0": "true"}, **HTMX).content


def correct(client, run, step, cells, rebuild=True):
    span = choose_batch(batches_of(run), step).span
    for number, text in cells.items():
        assert client.post(f"/runs/{run.pk}/batches/{span}/rows/{number}", {"cell-0-0": text}).status_code == 204
    if rebuild:
        client.post(f"/runs/{run.pk}/batches/{span}/rebuild")
        return {row[0]: row[-1] for row in rows_of(settle(run).outputs[0]["files"][0])[1:]}


def late(number):
    """The simulator's own note on a ticket."""
    return f"My order K{100_000 + number} is late."


def triage_filter_and_note(user, source, options=None, **settings):
    triage = example("triage")["steps"][0]
    wanted = {"op": "filter", "column": "category", "test": "!=", "value": "other"}
    keep = {"id": "keep", "type": "table", "source": "{{triage}}", "operations": [wanted]}
    note = triage | {"id": "note", "source": "{{keep}}", "columns": [{"name": "note"}]} | settings
    document = agent(triage, keep, note, inputs={"tickets": "file"}, outputs=[("note", "file")])
    return run_agent(user, document, {"tickets": upload(user, "tickets.csv", source)}, **(options or {}))


def test_a_later_batchs_corrections_follow_their_rows_and_come_back_with_them(signed_in, user, simulator):
    simulator()
    run = triage_filter_and_note(user, tickets(6))  # the filter drops T-4
    correct(signed_in, run, "note", {1: "gone", 2: "changed", 4: "moved"})
    correct(signed_in, run, "note", {5: "pending"}, rebuild=False)

    notes = correct(signed_in, run, "triage", {1: "other", 2: "billing"})
    assert notes == {"T-2": late(2), "T-3": late(3), "T-5": "moved", "T-6": late(6)}
    assert [event["data"].get("kept") or event["data"]["left"] for event in events(run, "note")[-2:]] == [2, 2]
    assert correct(signed_in, run, "note", {2: "made since"})["T-6"] == "pending"

    paid = run.request_count
    notes = correct(signed_in, run, "triage", {1: "delivery", 2: "returns"})
    assert notes == {"T-1": "gone", "T-2": "changed", "T-3": "made since", "T-5": "moved", "T-6": "pending"}
    assert run.request_count == paid
    assert [row.answer[0][0] for row in choose_batch(batches_of(run), "note").rows.order_by("number")] == [
        *notes.values()
    ]
    last = {event["step"]: event["data"] for event in events(run, "step.finished")}
    assert (last["keep"]["result"]["data"]["rows"], last["keep"]["reused"]) == (5, True)


def test_a_failed_row_that_was_filled_in_by_hand_stays_filled_in(signed_in, user, simulator):
    simulator(poison="POISON")
    run = triage_filter_and_note(user, tickets(3, poisoned=[3]))
    assert correct(signed_in, run, "note", {3: "by hand"})["T-3"] == "by hand"
    assert correct(signed_in, run, "triage", {1: "other"}) == {"T-2": late(2), "T-3": "by hand"}


def test_a_rehearsals_corrections_of_a_later_batch_find_their_rows_in_the_whole_job(signed_in, user, simulator):
    simulator()
    rehearsal = triage_filter_and_note(user, tickets(300), {"rehearse": True})
    ticket = choose_batch(batches_of(rehearsal), "note").rows.get(number=30).cells[0]
    correct(signed_in, rehearsal, "note", {30: "seen in the sample"})
    run = finish(start_whole_job(rehearsal, user, origin="web", on_worker=False))
    assert [row[0] for row in rows_of(run.outputs[0]["files"][0]) if row[-1] == "seen in the sample"] == [ticket]


def test_a_correction_never_moves_to_another_row_that_the_model_saw_alike(signed_in, user, simulator):
    simulator()
    source = "id,message,shop\nT-1,K100001,K200001\nT-2,K100002,K200001\nT-3,K100003,K200002\n"
    run = triage_filter_and_note(user, source, use_columns=["shop"])
    correct(signed_in, run, "note", {1: "first", 3: "third"})
    notes = correct(signed_in, run, "triage", {1: "other", 3: "billing"})
    assert notes == {"T-2": "K200001", "T-3": "third"}


def test_a_corrected_lookup_must_be_in_its_master_list(signed_in, user, simulator):
    simulator()
    column = {"name": "firm", "type": "lookup", "table": "{{master}}", "column": "name"}
    step = {"id": "match", "type": "batch_transform", "source": "{{rows}}", "task": "Match.", "columns": [column]}
    files = {"rows": upload(user, "rows.csv", "payee\nAcme\n"), "master": upload(user, "m.csv", "name\nAcme\nBolt\n")}
    run = run_agent(user, agent(step, inputs=dict.fromkeys(files, "file"), outputs=[("match", "file")]), files)
    assert signed_in.post(batch_url(run, "rows/1"), {"cell-0-0": "Cog"}).status_code == 422
    assert "Did you mean “Bolt”?" in signed_in.post(batch_url(run, "rows/1"), {"cell-0-0": "Boltt"}).text
    signed_in.post(batch_url(run, "rows/1"), {"cell-0-0": "bolt"})
    assert run.corrections.get().value == "Bolt"


def quoting(kind):
    document = example("triage")
    document["inputs"][0]["type"] = kind
    document["steps"][0]["columns"] = [{"name": "clause", "type": "quote"}]
    return document


def test_a_corrected_quote_must_be_in_its_row(signed_in, user, simulator):
    simulator(script=[says({"r1": {"clause": "My order"}})])
    run = run_agent(user, quoting("file"), {"tickets": upload(user, "tickets.csv", tickets(1))})
    refused = signed_in.post(batch_url(run, "rows/1"), {"cell-0-0": "is early"})
    assert refused.status_code == 422 and "not in the text word for word" in words(parsed(refused))
    signed_in.post(batch_url(run, "rows/1"), {"cell-0-0": "K100001 is late"})
    assert run.corrections.get().value == "K100001 is late"


def test_a_corrected_quote_of_a_document_gets_its_page(signed_in, user, simulator):
    simulator()
    pdf = pdf_bytes("Either side may cancel.", f"{fact(1)} Rent is due monthly.")
    files = [upload(user, name, pdf) for name in ("a.pdf", "b.pdf", "c.pdf")]
    run = run_agent(user, quoting("files"), {"tickets": [*files, upload(user, "broken.pdf", b"%PDF-1.4 nothing")]})
    for number, text, status in [
        (1, "Nobody may cancel.", 422),
        (1, "Either side may cancel.", 204),
        (2, "Rent is due monthly.", 204),
        (3, "", 204),
        (4, "Read from the paper copy.", 204),
    ]:
        assert signed_in.post(batch_url(run, f"rows/{number}"), {"cell-0-0": text}).status_code == status
    signed_in.post(batch_url(run, "rebuild"))
    assert [row[1:] for row in rows_of(settle(run).outputs[0]["files"][0])[1:]] == [
        ["Either side may cancel.", "1"], ["Rent is due monthly.", "2"], ["", ""], ["Read from the paper copy.", ""]
    ]  # fmt: skip


def test_a_correction_reaches_the_file_that_an_agents_tool_made(signed_in, user, simulator):
    simulator()
    run = run_agent(user, example("agent-with-tool"), {"input-csv": upload(user, "leads.csv", tickets(2))})
    signed_in.post(batch_url(run, "rows/2"), {"cell-0-0": "77"})
    assert "“Assistant” runs again" in words(parsed(signed_in.get(batch_url(run, "rebuild"))))
    signed_in.post(batch_url(run, "rebuild"))
    assert [row[2] for row in rows_of(settle(run).outputs[0]["files"][0])] == ["score", "1", "77"]


def test_rows_that_give_many_lines_or_none_and_half_a_character(signed_in, user, simulator):
    lines = [{"category": "billing", "ref": "a\ud83d\0"}, {"category": "other", "ref": "b"}]
    simulator(script=[says({"r1": lines, "r2": []})])
    document = example("triage")
    document["steps"][0]["rows"] = "many"
    run = run_agent(user, document, {"tickets": upload(user, "tickets.csv", tickets(2))})
    assert shown_rows(signed_in, run) == [1, 1, 2]
    assert shown_rows(signed_in, run, column="category", value="other") == [1]
    assert "Output row 2" in words(parsed(signed_in.get(batch_url(run, "rows/1"))))
    assert "billing" in words(parsed(signed_in.get(batch_url(run, "charts"))))
    assert len(csv_rows(signed_in.get(batch_url(run, "rows.csv")).getvalue())) == 4

    signed_in.post(batch_url(run, "rows/1"), {"cell-1-1": "c"})
    signed_in.post(batch_url(run, "rows/2"), {"cell-0-0": "other", "cell-0-1": "d"})
    signed_in.post(batch_url(run, "rebuild"))
    assert [row[3] for row in rows_of(settle(run).outputs[0]["files"][0])[2:]] == ["c", "d"]
