from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from designer.definition.values import encode
from designer.models import Agent, StoredFile
from runs.models import Run
from tests.support.engine import example, upload

HTMX = {"HX-Request": "true"}


def make_agent(owner, name="Triage"):
    return Agent.objects.create_from(example("triage") | {"name": name}, owner)


def make_run(agent, status="completed", origin="web", **fields):
    return Run.objects.create(
        owner=agent.owner, agent=agent, revision=agent.revision, status=status, origin=origin, **fields
    )


def listed(client, url="/runs", **query):
    return {row.run for row in client.get(url, query).context["rows"]}


def test_runs_filter_by_agent_status_origin_and_person(signed_in, user, stranger):
    triage, review = make_agent(user), make_agent(user, "Review")
    done, failed, other = make_run(triage), make_run(triage, "failed", "api"), make_run(review, "failed")
    make_run(make_agent(stranger))
    assert listed(signed_in) == listed(signed_in, by="admin") == {done, failed, other}
    assert listed(signed_in, agent=triage.pk) == listed(signed_in, f"/agents/{triage.pk}/runs") == {done, failed}
    assert listed(signed_in, status="failed") == {failed, other}
    assert listed(signed_in, status="failed", origin="api") == {failed}
    assert signed_in.get("/runs", {"status": "failed"}).context["statuses"] == [("completed", 1), ("failed", 2)]
    assert "Clear filters" in signed_in.get("/runs", {"status": "stopped"}).text


def test_what_evaluations_make_is_listed_only_on_request(signed_in, user):
    agent = make_agent(user)
    case = make_run(agent, origin="evaluation")
    Agent.objects.create_from({"name": "Judge"}, user, origin="internal:judge")
    assert (listed(signed_in), listed(signed_in, origin="evaluation")) == (set(), {case})
    assert signed_in.get("/agents").context["rows"] == [(agent, None)]


def test_a_day_is_the_readers_own(signed_in, user):
    late = make_run(make_agent(user), created_at=datetime(2026, 3, 1, 23, 30, tzinfo=UTC))
    assert listed(signed_in, since="2026-03-01", until="2026-03-01") == {late}
    signed_in.cookies["branchline_zone"] = "Asia/Tokyo"
    assert listed(signed_in, until="2026-03-01") == set()
    assert listed(signed_in, since="2026-03-02") == {late}


@pytest.mark.parametrize("query", [{"agent": "x\0"}, {"since": "0002-01-01"}, {"until": "soon"}, {"by": "nobody"}])
def test_a_senseless_filter_is_pointed_out(signed_in, user, query):
    make_run(make_agent(user))
    response = signed_in.get("/runs", query | {"page": "x"})
    assert "was left out" in response.text
    assert len(response.context["rows"]) == 1


def test_the_address_keeps_only_the_filters_in_use(signed_in):
    assert signed_in.get("/runs?agent=&status=failed", headers=HTMX)["HX-Push-Url"] == "/runs?status=failed"


@pytest.mark.parametrize("name", ["agents", "runs"])
def test_the_number_of_queries_is_fixed(signed_in, user, name):
    def queries_after_adding(count):
        for number in range(count):
            make_run(make_agent(user, f"Agent {number}"), "running")
        with CaptureQueriesContext(connection) as queries:
            assert signed_in.get(reverse(name)).status_code == 200
        return len(queries)

    assert queries_after_adding(1) == queries_after_adding(55)
    assert "of 56" in signed_in.get(reverse(name), {"page": 2}).text


def test_an_unknown_cost_is_not_shown_as_free(signed_in, user):
    run = make_run(make_agent(user), cost=None)
    assert f'id="cost-{run.pk}">unknown' in signed_in.get("/runs").text


def test_a_run_that_has_asked_nothing_has_no_price(signed_in, user):
    run = make_run(make_agent(user), "queued")
    assert f'id="cost-{run.pk}">none<' in signed_in.get("/runs").text


def test_a_failed_run_says_why(signed_in, user):
    make_run(make_agent(user), "failed", error="The key <b>was</b> refused.")
    assert ">The key &lt;b&gt;was&lt;/b&gt; refused.<" in signed_in.get("/runs").text


def test_the_time_of_a_run_leaves_out_waits_and_crashes(signed_in, user):
    agent, start = make_agent(user), datetime(2026, 3, 1, tzinfo=UTC)
    waited = [(0, "run.started"), (2, "step.waiting"), (2, "run.waiting"), (9_000, "run.resumed")]
    crashed = [(0, "run.started"), (5, "progress"), (9_000, "run.resumed")]
    runs = []
    for moments in (waited, crashed):
        runs.append(run := make_run(agent))
        for seq, (second, kind) in enumerate([*moments, (9_001, "step.finished"), (9_001, "run.finished")], 1):
            run.events.create(seq=seq, type=kind, at=start + timedelta(seconds=second), data={})
    runs.append(make_run(agent, "queued"))
    took = {row.run: row.took for row in signed_in.get("/runs").context["rows"]}
    assert [took[run] for run in runs] == [timedelta(seconds=3), timedelta(seconds=6), None]


def test_polling_ends_when_the_runs_have_settled(signed_in, user, stranger):
    run, foreign = make_run(make_agent(user), "running"), make_run(make_agent(stranger), "running")
    query = {"run": [run.pk, foreign.pk, "junk"]}
    assert "every 2s" in signed_in.get(reverse("recent-runs", args=[run.agent_id])).text
    Run.objects.filter(pk=run.pk).update(status="failed")
    html = signed_in.get(reverse("runs-progress"), query).text
    assert "Failed" in html
    assert "every 2s" not in html and str(foreign.pk) not in html


def test_deleting_a_run_asks_first_and_takes_its_files(signed_in, user):
    file = upload(user, "march.csv", "id\n1\n")
    run = make_run(make_agent(user), inputs={"tickets": encode(file)})
    run.files.add(file.id)
    url = reverse("run-delete", args=[run.pk])
    assert "march.csv" in signed_in.get(url).text
    response = signed_in.post(url, headers=HTMX | {"HX-Current-URL": f"http://testserver/runs/{run.pk}"})
    assert response["HX-Redirect"] == reverse("agent-runs", args=[run.agent_id])
    assert not Run.objects.exists() and not StoredFile.objects.exists()


def test_agents_are_searched_archived_and_restored(signed_in, user, stranger):
    triage, review = make_agent(user, "Ticket triage"), make_agent(user, "Review")
    make_agent(stranger, "Their triage")
    make_run(triage, "failed")
    latest = make_run(triage)

    def rows(**query):
        return signed_in.get("/agents", query).context["rows"]

    assert rows(q="TRIAGE tick") == [(triage, latest)]
    signed_in.post(reverse("agent-archive", args=[triage.pk]))
    assert (rows(), rows(archived=1)) == ([(review, None)], [(triage, latest)])
    signed_in.post(reverse("agent-archive", args=[triage.pk]), {"restore": 1})
    assert len(rows()) == 2


@pytest.mark.parametrize("draft", [{"description": 7, "outputs": "x"}, {"description": None, "outputs": [3]}, {}])
def test_a_malformed_draft_does_not_break_the_list(signed_in, user, draft):
    Agent.objects.create_from(draft, user)
    assert "Untitled agent" in signed_in.get("/agents").text


def test_what_belongs_to_another_is_not_found(signed_in, stranger):
    run = make_run(make_agent(stranger))
    for name in ("agent-runs", "recent-runs"):
        assert signed_in.get(reverse(name, args=[run.agent_id])).status_code == 404
    for name, key in (("run-delete", run.pk), ("run-again", run.pk), ("agent-archive", run.agent_id)):
        assert signed_in.post(reverse(name, args=[key])).status_code == 404
