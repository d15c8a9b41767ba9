import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils.timezone import now

from designer.accounts.tokens import create_token
from designer.definition.parsing import Invalid, parse
from designer.files.describe import describe
from designer.files.library import discard, kept_files
from designer.files.store import store
from designer.models import Agent, StoredFile
from evaluations.evaluators.exact_match import ExactMatch
from evaluations.models.sets import Case
from evaluations.running.hiding import columns_to_hide, without_hidden
from runs.models import Run, Schedule
from runs.report import run_json
from runs.tasks import start_scheduled_run
from tests.support.archives import zip_bytes
from tests.support.documents import fact
from tests.support.engine import example, finish, rows_of, run_agent, tickets_csv, triage, upload

pytestmark = pytest.mark.django_db(transaction=True)

REPORTS = zip_bytes({"q1/a.txt": fact(1), "q2/b.txt": fact(2)})


def alone(**step):
    outputs = [{"name": "Answer", "format": "text", "description": "The answer", "from": "read"}]
    return {"format": 1, "name": "Read", "steps": [{"id": "read", **step}], "outputs": outputs}


def sources_of(run):
    return {source["name"]: source["id"] for source in run_json(run)["outputs"][0]["data"]["sources"]}


def test_a_files_input_takes_a_zip_beside_other_files(simulator, user):
    simulator()
    documents = [upload(user, "reports.zip", REPORTS), upload(user, "c.txt", fact(3))]
    run = run_agent(user, example("analysis"), {"documents": documents, "goal": "List the sites."})
    assert (run.status, list(sources_of(run))) == ("completed", ["a.txt", "b.txt", "c.txt"])
    assert {file.name for file in run.files.all()} == {"a.txt", "b.txt", "c.txt"}


def test_a_steps_list_takes_a_zip_whose_files_keep_their_ids(simulator, user):
    simulator()
    agent = alone(type="information_analysis", intent="List them.", document_ids=[upload(user, "r.zip", REPORTS).id])
    first, second = sources_of(run_agent(user, agent)), sources_of(run_agent(user, agent))
    assert (list(first), first) == (["a.txt", "b.txt"], second)


@pytest.mark.parametrize(
    ("files", "first_column"),
    [
        ({"a.txt": fact(1), "b.txt": fact(2)}, ["document", "a.txt", "b.txt"]),
        ({"a.txt": fact(1)}, ["document", "a.txt"]),
        ({"tickets.csv": tickets_csv(2)}, ["id", "T-0", "T-1"]),
    ],
)
def test_a_batch_goes_through_the_documents_or_the_one_table_in_a_zip(simulator, user, files, first_column):
    simulator()
    run = run_agent(user, triage(), {"tickets": upload(user, "in.zip", zip_bytes(files))})
    assert [row[0] for row in rows_of(run.outputs[0]["files"][0])] == first_column


def test_a_bad_zip_is_refused_before_the_run_and_shown_on_its_card(simulator, user):
    simulator()
    broken = upload(user, "r.zip", REPORTS[:40])
    with pytest.raises(Invalid, match=r"r\.zip is damaged"):
        run_agent(user, example("analysis"), {"documents": [broken], "goal": "List the sites."})
    assert "damaged" in describe(StoredFile.objects.get(pk=broken.id))["problem"]


def test_the_documents_page_keeps_the_files_and_names_those_left_out(client, user):
    client.force_login(user)
    content = zip_bytes({"a.txt": "A", "b.txt": "B", "blank.txt": ""})
    reply = client.post(reverse("documents-upload"), {"files": SimpleUploadedFile("r.zip", content)}, follow=True)
    assert sorted(file.name for file in StoredFile.objects.all()) == ["a.txt", "b.txt"]
    assert kept_files(user).count() == 2
    assert "blank.txt is empty" in reply.text


def test_a_kept_zip_is_previewed_searched_and_deleted_as_its_files(simulator, client, user):
    simulator()
    client.force_login(user)
    archive = store(REPORTS, "r.zip", owner=user, kind=StoredFile.Kind.DOCUMENT)
    assert "b.txt" in client.get(reverse("document", args=[archive.pk])).text
    archive.refresh_from_db()
    assert describe(archive)["summary"] == "2 files"
    assert list(sources_of(run_agent(user, alone(type="rag_search", query="K000002")))) == ["b.txt"]
    discard(archive)
    assert [file.name for file in StoredFile.objects.all()] == ["b.txt"]  # the run cites it


def test_an_evaluation_hides_the_answers_in_a_zipped_table(user):
    labelled = "id,message,category\nT-1,Late again,bug\n"
    inputs = {"tickets": upload(user, "in.zip", zip_bytes({"tickets.csv": labelled}))}
    agent = parse(triage())
    output = agent.outputs[0].name
    case = Case(inputs=inputs, expected={output: upload(user, "expected.csv", labelled)})
    evaluator = ExactMatch(type="csv_exact_match", output=output, columns=["category"], key="id")
    [given] = without_hidden(inputs, columns_to_hide(case, [evaluator], agent), user)["tickets"]
    assert rows_of(given.public()) == [["id", "message"], ["T-1", "Late again"]]


def taking_files(user):
    agent = triage()
    agent["inputs"][0]["type"] = "files"
    return Agent.objects.create_from(agent, user)


def documents_in(run):
    return [row[0] for row in rows_of(finish(run).outputs[0]["files"][0])[1:]]


def test_the_api_takes_a_zip_as_an_upload_or_by_its_id(simulator, user, monkeypatch):
    simulator()
    monkeypatch.setattr("runs.engine.queue.wake_worker", lambda *call: None)
    api = Client(headers={"Authorization": f"Bearer {create_token(user)}"})
    url = f"/api/v1/agents/{taking_files(user).pk}/runs"
    kept = api.post("/api/v1/documents", {"file": SimpleUploadedFile("r.zip", REPORTS)}).json()
    api.post(url, {"tickets": SimpleUploadedFile("r.zip", REPORTS)})
    api.post(url, {"tickets": [kept["id"]]}, "application/json")
    assert list(map(documents_in, Run.objects.all())) == [["a.txt", "b.txt"]] * 2


def test_a_schedule_takes_a_zip(simulator, signed_in, user, monkeypatch):
    simulator()
    monkeypatch.setattr("runs.engine.queue.wake_worker", lambda *call: None)
    given = {"when-repeat": "daily", "when-time": "06:00", "when-zone": "Europe/Berlin"}
    given["input-tickets"] = SimpleUploadedFile("r.zip", REPORTS)
    signed_in.post(reverse("agent-schedules", args=[taking_files(user).pk]), given)
    Schedule.objects.update(sent_at=now())
    start_scheduled_run(str(Schedule.objects.get().pk))
    assert documents_in(Run.objects.get()) == ["a.txt", "b.txt"]
