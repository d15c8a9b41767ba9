"""The settings that say how a file is read, wherever they are made and wherever the file is then opened."""

import io
import json
import re
import zipfile
from datetime import UTC, datetime
from html import unescape

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from designer.accounts.tokens import create_token
from designer.definition.checker import runnable
from designer.definition.parsing import Invalid
from designer.models import Agent
from evaluations.models import EvaluationSet
from evaluations.sets.exporting import write_zip
from runs.engine.start import inputs_of, start_run
from runs.engine.whole_job import start_whole_job
from runs.models import Run, Schedule
from runs.triggers.schedules import start_agent_run
from tests.support.agents import agent, branch, rule, says, writer
from tests.support.engine import content_of, csv_rows, example, finish, queue_agent, resume, rows_of, run_agent, upload
from tests.support.evaluations import CATEGORIES, EXACT, run_eval, statuses, write_set

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]

HTMX = {"HX-Request": "true"}
MARCH = [["shop", "sales"], ["Hill", "2"]]
DUE = "id,due\nA,01/02/2024\nB,02/01/2024\n"
BY_DUE = {"op": "sort", "by": ["due"]}


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


MONTHS = workbook(January=[["shop", "sales"], ["Quay", 1], ["Mill", 3]], March=[["shop", "sales"], ["Hill", 2]])


def table_agent(*operations, **settings):
    step = {"id": "t", "type": "table", "source": "{{f}}", "operations": list(operations or [{"op": "top"}])}
    document = agent(step, inputs={"f": "file"}, outputs=[("t", "table")])
    document["inputs"][0] |= settings
    return document


def memo_agent(content, inputs, name="memo.txt"):
    step = {"id": "memo", "type": "write_file", "file_name": name, "content": content}
    return agent(step, inputs=inputs, outputs=[("memo", "file")])


def result(run):
    assert (run.status, run.warnings) == ("completed", []), run.error
    return rows_of(run.outputs[0]["files"][0])


def test_other_sheets_are_a_warning_until_the_input_or_the_run_chooses(user):
    file = upload(user, "months.xlsx", MONTHS)
    [warning] = run_agent(user, table_agent(), {"f": file}).warnings
    assert "March" in warning
    assert "f.sheet=January" in warning
    assert result(run_agent(user, table_agent(sheet="March"), {"f": file})) == MARCH
    assert result(run_agent(user, table_agent(sheet="January"), {"f": file, "f.sheet": "March"})) == MARCH
    assert len(result(run_agent(user, table_agent(sheet="*"), {"f": file}))) == 4


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"f.sheet": "April"}, "January"),
        ({"f.header_row": "top"}, "counted from 1"),
        ({"f.date_order": "ymd"}, "must be dmy or mdy"),
        ({"f.encoding": "rot13"}, "no encoding “rot13”"),
        ({"f.shet": "March"}, "not a setting of a file"),
        ({"f.sheet": {"a": 1}}, "one piece of text"),
        ({"f.column.store": "branch"}, "branch"),
        ({"g.sheet": "March"}, "no input “g.sheet”"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused_before_the_run(user, given, message):
    with pytest.raises(Invalid, match=message):
        queue_agent(user, table_agent(), {"f": upload(user, "months.xlsx", MONTHS)} | given)


@pytest.mark.parametrize(("settings", "message"), [({"encoding": "x"}, "no encoding"), ({"type": "files"}, "one file")])
def test_the_checker_knows_the_settings(settings, message):
    with pytest.raises(Invalid, match=message):
        runnable(table_agent(sheet="March", **settings))


def test_from_a_command_and_over_http(user, client, tmp_path, capsys):
    (tmp_path / "agent.json").write_text(json.dumps(table_agent({"op": "select", "columns": ["store"]})))
    (tmp_path / "months.xlsx").write_bytes(MONTHS)
    pairs = [f"f=@{tmp_path / 'months.xlsx'}", "f.sheet=March", "f.column.store=shop"]
    call_command("run", str(tmp_path / "agent.json"), *(f"--input={pair}" for pair in pairs), f"--out={tmp_path}")
    assert result(Run.objects.get()) == [["store"], ["Hill"]]

    form = {"f": SimpleUploadedFile("months.xlsx", MONTHS), "f.sheet": "March", "f.column.store": "shop"}
    headers = {"Authorization": f"Bearer {create_token(user)}"}
    started = client.post(f"/api/v1/agents/{Agent.objects.get().pk}/runs", form, headers=headers).json()
    assert result(finish(Run.objects.get(pk=started["run"]))) == [["store"], ["Hill"]]


def test_run_again_keeps_the_runs_own_choices_and_follows_the_agents(user, signed_in):
    file = upload(user, "months.xlsx", MONTHS)
    for given in ({"f.sheet": "March"}, {}):
        first = run_agent(user, table_agent(sheet="January"), {"f": file} | given)
        first.agent.publish(table_agent(sheet="*" if given else "March"), user)
        signed_in.post(reverse("run-again", args=[first.pk]))
        assert result(finish(Run.objects.latest("created_at"))) == MARCH


def test_a_saved_result_is_not_reused_under_another_setting(user):
    def document(date_order):
        steps = table_agent(date_order=date_order)["steps"]
        steps.append({"id": "last", "type": "table", "source": "{{t}}", "operations": [BY_DUE]})
        return agent(*steps, outputs=[("last", "table")]) | {"inputs": table_agent(date_order=date_order)["inputs"]}

    first = run_agent(user, document("dmy"), {"f": upload(user, "due.csv", DUE)})
    revision = first.agent.publish(document("mdy"), user)
    again = start_run(revision, user, inputs_of(first), origin=Run.Origin.DEBUG, earlier=(first, "none"))
    assert [result(run)[1][0] for run in (first, finish(again))] == ["B", "A"]


def test_the_date_order_reaches_a_branch(user):
    end = {"id": "end", "type": "write_file", "file_name": "path.txt", "content": "{{route}}"}
    route = branch("route", ("early", rule("{{day}}", "<", "2024-01-15")), "late")
    edges = [("route", "end", "early"), ("route", "end", "late")]
    document = agent(route, end, edges=edges, inputs={"f": "file", "day": "text"}, outputs=[("end", "file")])
    given = {"f": upload(user, "due.csv", DUE), "day": "01/02/2024"}
    assert "day or the month first" in run_agent(user, document, given).error
    assert result(run_agent(user, document, given | {"f.date_order": "dmy"})) == [["late"]]


def test_a_rehearsal_and_its_whole_job_read_the_same_rows(user, simulator):
    simulator()
    file = upload(user, "t.xlsx", workbook(A=[["x", "y"], [1, 2]], B=[["T-1", "Order K100001"], ["T-2", "K100002"]]))
    rehearsal = run_agent(
        user, example("triage"), {"tickets": file, "tickets.sheet": "B", "tickets.header_row": 0}, rehearse=True
    )
    job = finish(start_whole_job(rehearsal, user, origin=Run.Origin.WEB))
    assert (job.status, job.outputs[0]["data"]["rows"], job.request_count) == ("completed", 2, 0)


def test_a_file_that_is_read_as_a_document_follows_its_settings(user, simulator):
    model = simulator()
    document = agent(writer(prompt="{{f}} {{note}}"), inputs={"f": "file", "note": "file"})
    note = upload(user, "note.txt", "Цена".encode("cp866"))
    given = {"f": upload(user, "m.xlsx", MONTHS), "f.sheet": "March", "note": note, "note.encoding": "cp866"}
    assert run_agent(user, document, given).status == "completed"
    prompt = model.requests()[0]["messages"][-1]["content"]
    assert ("Hill" in prompt, "Quay" in prompt, "Цена" in prompt) == (True, False, True)


def test_a_guessed_encoding_is_a_notice_until_it_is_set(user):
    file = upload(user, "a.csv", "city,n\nOrléans,1\nBesançon,2\n".encode("cp1252"))
    run = run_agent(user, table_agent(), {"f": file})
    [notice] = run.notices
    assert (result(run)[1][0], "Orléans" in notice, "f.encoding=" in notice) == ("Orléans", True, True)
    run = run_agent(user, table_agent(), {"f": file, "f.encoding": "cp1251"})
    assert (result(run)[1][0], run.notices) == ("Orlйans", [])


def test_a_documents_guessed_encoding_is_shown_on_the_form_and_in_the_run(user, signed_in):
    content = "Réunion à Orléans, près de la forêt.".encode("cp1252")
    run = run_agent(user, memo_agent("{{f}}", {"f": "file"}), {"f": upload(user, "note.txt", content)})
    page, _ = redraw(signed_in, run.agent, {"input-f": SimpleUploadedFile("note.txt", content)})
    assert ("“Réunion”" in run.notices[0], "“Réunion”" in page) == (True, True)


def test_a_doubt_is_said_once_however_many_steps_read_the_file_and_a_choice_shows_on_the_run(user, signed_in):
    document, given = table_agent(), {"f": upload(user, "m.xlsx", MONTHS)}
    document["steps"].append(document["steps"][0] | {"id": "again"})
    assert len(run_agent(user, document, given).warnings) == 1
    assert (
        "Sheet: March" in signed_in.get(run_agent(user, document, given | {"f.sheet": "March"}).get_absolute_url()).text
    )


def test_a_case_has_its_settings_hides_its_answers_and_exports_them(user, simulator, tmp_path):
    model = simulator()
    rows = [["Tickets"], ["id", "message", "category"], ["T-1", "Order K100001 is late.", CATEGORIES[1]]]
    document = example("triage")
    document["inputs"][0]["header_row"] = 2
    case = {"name": "March", "inputs": {"tickets": "@in.xlsx", "tickets.sheet": "B"}}
    files = {"in.xlsx": workbook(A=[["x", "y"], ["p", "q"], ["r", "s"]], B=rows)}
    status, report = run_eval(write_set(tmp_path, [case], [EXACT], agent=document, files=files))
    assert (status, statuses(report)) == (0, ["passed"])
    assert CATEGORIES[1] not in model.requests()[0]["messages"][-1]["content"]
    write_zip(EvaluationSet.objects.get(), exported := io.BytesIO())
    assert json.loads(zipfile.ZipFile(exported).read("set.json"))["cases"][0]["inputs"]["tickets.sheet"] == "B"


def redraw(client, saved, data):
    page = unescape(client.post(reverse("run-form-input", args=[saved.pk, "f"]), data, headers=HTMX).text)
    return page, re.search(r'type="hidden" name="input-f" value="([^"]+)"', page)[1]


@pytest.mark.parametrize(
    ("name", "content", "operation", "doubt", "control", "value", "first_row"),
    [
        ("m.xlsx", MONTHS, {"op": "top"}, "March", "sheet", "March", ["Hill", "2"]),
        ("due.csv", DUE.encode(), BY_DUE, "could have the day or the month first", "date_order", "dmy", ["B"]),
        (
            "a.csv",
            b"Ort,n\nLyon,1\n",
            {"op": "sort", "by": ["a, b"]},
            "needs a column",
            "columns",
            '["a, b", "Ort"]',
            [],
        ),
        (
            "a.csv",
            b"shop,sales\nQuay,100\nHill,200\nTotal,300\n",
            {"op": "group", "values": [{"name": "all", "fn": "sum", "column": "sales"}]},
            "total",
            "total_row",
            "skip",
            ["300"],
        ),
    ],
    ids=["sheet", "dates", "column", "total"],
)
def test_the_form_shows_a_doubt_with_the_control_that_settles_it(
    user, signed_in, name, content, operation, doubt, control, value, first_row
):
    saved = Agent.objects.create_from(table_agent(operation), user)
    page, file_id = redraw(signed_in, saved, {"input-f": SimpleUploadedFile(name, content)})
    assert re.search(rf'tone-waiting.*{doubt}.*?name="input-f\.{control}"', page, re.S)
    assert page.count("Line 4 of the file looks like a total") == (control == "total_row")
    chosen = {"input-f": file_id, f"input-f.{control}": value}
    page, _ = redraw(signed_in, saved, chosen)
    assert ("tone-waiting" in page, f'value="{value}" selected' in page) == (False, True)

    signed_in.post(reverse("run-form", args=[saved.pk]), chosen)
    run = finish(Run.objects.get())
    assert result(run)[1][: len(first_row)] == first_row
    again = signed_in.get(reverse("run-form", args=[saved.pk]), {"from": run.pk})
    assert f'value="{value}" selected' in unescape(again.text)


def test_the_full_preview_follows_the_settings_from_page_to_page(user, signed_in):
    saved = Agent.objects.create_from(table_agent(), user)
    content = workbook(A=MARCH, B=[["Town", "n"], *([f"Town {n}.", n] for n in range(30))])
    _, file_id = redraw(signed_in, saved, {"input-f": SimpleUploadedFile("m.xlsx", content)})
    page, _ = redraw(signed_in, saved, {"input-f": file_id, "input-f.sheet": "B"})
    for cell in ("Town 19.", "Town 29."):
        address = re.search(r'hx-get="([^"]*settings=[^"]*)"', page)[1]
        page = unescape(signed_in.get(address, headers=HTMX).text)
        assert cell in page
    assert "Hill" in signed_in.get(reverse("file-preview", args=[file_id]), {"settings": "altered"}).text


def test_a_resume_and_the_grid_keep_the_settings(user, signed_in, simulator):
    model = simulator()
    rows = [[f"T-{n}", f"Order K{100000 + n} is late."] for n in range(200)]
    given = {
        "tickets": upload(user, "t.xlsx", workbook(A=MARCH, B=rows)),
        "tickets.sheet": "B",
        "tickets.header_row": 0,
    }
    run = run_agent(user, example("triage"), given, max_tokens=2_500)
    assert run.status == "stopped"
    assert [row[:2] for row in result(resume(run, max_tokens=100_000))[1:]] == rows
    assert model.stats()["markers_repeated"] == 0
    download = signed_in.get(reverse("run-rows-download", args=[run.pk, run.rows.first().batch, "csv"]))
    assert [row[:2] for row in csv_rows(b"".join(download.streaming_content))[1:]] == rows


def test_a_clean_file_raises_nothing_and_a_new_file_starts_afresh(user, signed_in):
    saved = Agent.objects.create_from(table_agent(BY_DUE), user)
    _, file_id = redraw(signed_in, saved, {"input-f": SimpleUploadedFile("due.csv", DUE.encode())})
    clean = SimpleUploadedFile("due.csv", b"id,due\nA,13/02/2024\nB,02/01/2024\nTotal,\n")
    page, _ = redraw(signed_in, saved, {"input-f": [file_id, clean], "input-f.header_row": "2"})
    assert ("tone-waiting" in page, " selected" in page) == (False, False)


def test_a_sheet_that_the_file_lacks_can_be_changed_on_the_form(user, signed_in):
    saved = Agent.objects.create_from(table_agent(sheet="April"), user)
    page, _ = redraw(signed_in, saved, {"input-f": SimpleUploadedFile("m.xlsx", MONTHS)})
    assert re.search(r'field-error.*April.*April, as the agent says.*<option value="March">', page, re.S)


def test_a_schedule_keeps_its_settings_and_has_its_own_today(user, signed_in, monkeypatch):
    saved = Agent.objects.create_from(memo_agent("{{f}}", {"f": "file"}, "{{today}}.csv"), user)
    when = {"when-repeat": "daily", "when-time": "06:00", "when-zone": "Pacific/Auckland"}
    data = {"input-f": SimpleUploadedFile("m.xlsx", MONTHS), "input-f.sheet": "March"}
    signed_in.post(reverse("agent-schedules", args=[saved.pk]), data | when)
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2031, 3, 31, 20, tzinfo=UTC))
    start_agent_run(Schedule.objects.get())
    monkeypatch.undo()
    run = finish(Run.objects.get())
    assert (result(run), run.outputs[0]["files"][0]["name"]) == (MARCH, "2031-04-01.csv")


def test_an_input_called_today_comes_first(user):
    assert result(run_agent(user, memo_agent("{{today}}", {"today": "text"}), {"today": "Monday"})) == [["Monday"]]


def test_figures_keep_their_form_and_a_slash_does_not_cut_a_name(user, simulator):
    simulator(script=[says('{"due": 1420.00, "count": 12.0}')])
    fields = [{"name": name, "type": "number", "description": "A figure"} for name in ("due", "count")]
    inputs = {"paid": "number", "invoice": "text"}
    [memo] = memo_agent("{{paid}} of {{read.due}} in {{read.count}}", inputs, "{{invoice}}.txt")["steps"]
    document = agent(writer("read", fields=fields), memo, inputs=inputs, outputs=[("memo", "file")])
    [file] = run_agent(user, document, {"paid": "515.50", "invoice": "INV/2024/17"}).outputs[0]["files"]
    assert (file["name"], content_of(file).strip()) == ("INV_2024_17.txt", b"515.50 of 1420.00 in 12")


def test_a_batchs_figure_keeps_its_form_also_when_its_answer_is_reused(user, simulator):
    simulator(script=[says('{"r1": {"total": 515.50}}')])
    document = example("triage")
    document["steps"][0]["columns"] = [{"name": "total", "type": "number", "description": "The sum"}]
    runs = [run_agent(user, document, {"tickets": upload(user, "a.csv", "message\nPay 515.50\n")}) for _ in range(2)]
    assert [(result(run)[1][1], run.request_count) for run in runs] == [("515.50", 1), ("515.50", 0)]
