import csv
import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from designer.files.library import discard
from designer.models import Agent, StoredFile
from evaluations.evaluators import EVALUATORS
from evaluations.evidence import failing_evidence
from evaluations.models import Case, EvaluationRun, EvaluationSet
from evaluations.pages.case_form import slot_name
from evaluations.sets.editing import evaluator_id
from evaluations.urls import urlpatterns
from runs.engine.control import delete_run
from runs.models import Run
from tests.support.engine import example, run_agent, tickets_csv, upload
from tests.support.evaluations import EXACT, OUTPUT, expected_csv, files_set, run_eval, statuses, triage_set

pytestmark = pytest.mark.django_db(transaction=True)

EXPECTED = "id,category,team\n1,a,x\n2,a,x\n3,b,x\n4,b,x\n5,a,x\n6,b,x\n"
BOTH = [EXACT | {"columns": ["category", "team"]}]


@pytest.fixture
def two_runs(tmp_path, user):
    """Between them row 1 breaks, rows 2 and 3 are fixed, and row 4 stays wrong."""
    first = EXPECTED.replace("2,a", "2,b").replace("3,b,x", "3,b,y").replace("4,b", "4,a")
    second = EXPECTED.replace("1,a", "1,=cmd()<i>").replace("4,b", "4,a")
    for actual in (first, second):
        run_eval(files_set(tmp_path, EXPECTED, actual, BOTH, agent="triage"))
    return list(EvaluationRun.objects.order_by("created_at"))


def keys_shown(client, evaluation, query=""):
    return [row.data["key"] for _, row, *_ in client.get(f"{evaluation.get_absolute_url()}?{query}").context["rows"]]


def test_filters_and_their_export(signed_in, two_runs):
    first, second = two_runs
    assert keys_shown(signed_in, first) == ["2", "3", "4"]
    assert keys_shown(signed_in, first, "mark=1") == ["3"]
    assert keys_shown(signed_in, first, "mark=0:1:0") == ["4"]
    assert keys_shown(signed_in, first, "mark=9:9:9&page=x&evaluator=9&status=?") == []
    assert keys_shown(signed_in, second, "status=new") == keys_shown(signed_in, second, "q=CMD") == ["1"]
    for name in ("evaluation-run", "evaluation-matrix"):
        assert b"<i>" not in signed_in.get(reverse(name, args=[second.pk])).content
    exported = signed_in.get(reverse("evaluation-export", args=[second.pk, "csv"]), {"status": "new"})
    (row,) = csv.DictReader(io.StringIO(exported.getvalue().decode("utf-8-sig")))
    assert (row["key"], row["expected: category"], row["actual: category"]) == ("1", "a", "'=cmd()<i>")
    assert signed_in.get(reverse("evaluation-export", args=[second.pk, "xlsx"])).getvalue().startswith(b"PK")


def test_a_comparison_counts_fixed_and_broken_rows(signed_in, two_runs):
    page = signed_in.get(reverse("evaluation-compare"), {"run": [run.pk for run in two_runs[::-1]], "change": "fixed"})
    comparison = page.context["comparison"]
    assert (comparison.fixed, comparison.broken, comparison.verdict) == (2, 1, "noise")
    assert [row["after"].data["key"] for row in page.context["rows"]] == ["2", "3"]
    assert signed_in.get(reverse("evaluation-compare"), {"run": two_runs[0].pk}).status_code == 400


def test_evidence_for_the_chat(two_runs):
    (evidence,) = failing_evidence(two_runs[0], most_rows=2)
    assert (evidence["passed"], evidence["total"], len(evidence["rows"])) == (3, 6, 2)
    assert {"column": "category", "expected": "a", "actual": "b", "rows": 1} in evidence["mix_ups"]


def test_no_route_answers_a_stranger(client, stranger, user, two_runs):
    evaluation = two_runs[0]
    run = Run.objects.create(owner=user, agent=evaluation.set.agent, revision=evaluation.revision)
    values = {"set_id": evaluation.set_id, "evaluation_id": evaluation.pk, "agent_id": run.agent_id, "run_id": run.pk}
    values |= {"case_id": Case.objects.get().pk, "evaluator_id": "any", "at": 1, "kind": "csv"}
    routes = [(outer, inner) for outer in urlpatterns for inner in getattr(outer, "url_patterns", [outer])]
    client.force_login(stranger)
    for outer, inner in routes:
        if names := outer.pattern.converters | inner.pattern.converters:
            url = reverse(inner.name, kwargs={name: values[name] for name in names})
            assert {client.get(url).status_code, client.post(url).status_code} - {405} == {404}, url
    assert client.get(reverse("evaluation-compare"), {"run": [each.pk for each in two_runs]}).status_code == 404
    assert client.get(f"/api/v1/evaluation-runs/{evaluation.pk}").status_code == 404
    assert client.post(f"/api/v1/evaluation-sets/{evaluation.set_id}/runs").status_code == 404
    assert not client.get(reverse("evaluations")).context["rows"]


def test_a_corrected_run_becomes_a_case_that_outlives_it(signed_in, user, simulator):
    simulator()
    labelled = tickets_csv(3).replace("\n", ",old\n").replace("message,old", "message,category")
    run = run_agent(user, example("triage"), {"tickets": upload(user, "in.csv", labelled)})
    run.corrections.create(batch=run.rows.first().batch, number=2, column=0, value="other", author=user, pending=True)
    made = signed_in.post(reverse("run-make-case", args=[run.pk]), {"target": "new"}, follow=True)
    assert b"Hidden from the agent" in made.content
    delete_run(run)
    assert not discard(StoredFile.objects.get(name="in.csv"))
    _, report = run_eval(EvaluationSet.objects.get().pk)
    assert statuses(report) == ["passed", "failed", "passed"]
    assert report["results"][0]["rows"][1]["expected"] == {"category": "other"}


def test_an_exported_set_runs_and_imports(signed_in, tmp_path, simulator):
    simulator()
    _, original = run_eval(triage_set(tmp_path, tickets_csv(3), expected_csv(3, wrong=[1])))
    archive = signed_in.get(reverse("evaluation-set-export", args=[original["set"]])).getvalue()
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "unpacked")
    assert statuses(run_eval(tmp_path / "unpacked" / "set.json")[1]) == statuses(original)

    url = reverse("evaluation-set-import", args=[Agent.objects.first().pk])
    loose = [
        SimpleUploadedFile(name, (tmp_path / name).read_bytes()) for name in ("set.json", "in.csv", "expected.csv")
    ]
    for files in ([SimpleUploadedFile("set.zip", archive)], loose):
        imported = signed_in.post(url, {"files": files}, follow=True).context["set"]
        assert statuses(run_eval(imported.pk)[1]) == statuses(original)
    alone = SimpleUploadedFile("set.json", (tmp_path / "set.json").read_bytes())
    assert b"Choose that file too" in signed_in.post(url, {"files": [alone]}).content
    assert b"be unpacked" in signed_in.post(url, {"files": [SimpleUploadedFile("set.zip", b"no")]}).content


def test_a_case_may_bring_its_output(signed_in, user):
    agent = Agent.objects.create_from(example("triage"), user)
    settings = {"name": "Files", "output": OUTPUT, "line_by_line": "on"}
    made = signed_in.post(reverse("evaluation-set-new", args=[agent.pk]), settings, follow=True).context["set"]
    url = reverse("evaluation-case-new", args=[made.pk])
    expected, actual = slot_name("expected", OUTPUT), slot_name("actual", OUTPUT)
    refused = signed_in.post(url, {expected: SimpleUploadedFile("expected.csv", expected_csv(2).encode())})
    assert refused.status_code == 422 and b"is missing" in refused.content
    kept = refused.context["form"][expected].value()
    signed_in.post(url, {expected: kept, actual: SimpleUploadedFile("out.csv", expected_csv(2, [0]).encode())})
    assert statuses(run_eval(made.pk)[1]) == ["failed", "passed"]
    assert b"out.csv" in signed_in.get(reverse("evaluation-case", args=[made.pk, made.cases.get().pk])).content


def test_evaluators_are_edited_in_forms(signed_in, two_runs):
    edited = two_runs[0].set
    for kind in EVALUATORS:
        assert signed_in.get(reverse("evaluator-new", args=[edited.pk, kind])).status_code == 200
    pattern = reverse("evaluator-new", args=[edited.pk, "text_pattern"])
    assert b"not a regular expression" in signed_in.post(pattern, {"pattern": "("}).content
    signed_in.post(pattern, {"pattern": "^a$", "columns": ["team"], "line_by_line": "False"})
    signed_in.post(reverse("evaluator-delete", args=[edited.pk, evaluator_id(edited.evaluators[0])]))
    edited.refresh_from_db()
    assert edited.evaluators == [{"type": "text_pattern", "columns": ["team"], "line_by_line": False, "pattern": "^a$"}]


def test_deleting_a_set_leaves_nothing_behind(signed_in, tmp_path, simulator):
    simulator()
    judge = EXACT | {"type": "model_judge", "rubric": "It is right."}
    _, report = run_eval(triage_set(tmp_path, expected_csv(2), expected_csv(2), [EXACT, judge]))
    assert signed_in.get(reverse("evaluation-run", args=[report["eval_run"]]), {"evaluator": 2}).status_code == 200
    signed_in.post(reverse("evaluation-set-delete", args=[report["set"]]))
    assert (EvaluationSet.objects.count(), Run.objects.count(), StoredFile.objects.count()) == (0, 0, 0)
