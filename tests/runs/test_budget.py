"""Each way in which a run might pay more than its budget."""

import json

import pytest

from designer.definition.parsing import Invalid
from designer.models import ConnectedModel, Connection
from runs.engine.budget import shortfall_of
from runs.engine.control import resume_run, stop_run
from tests.support.agents import agent, calls, says, writer
from tests.support.endpoint import Raw, completion, running_endpoint
from tests.support.engine import events, queue_agent, resume, run_agent, tickets_csv, triage, upload
from tests.support.jobs import TRIAGE, used

pytestmark = pytest.mark.django_db(transaction=True)

ANSWER = json.dumps({"r1": {"category": "other", "ref": "A"}})


def tickets(user, count):
    return {"tickets": upload(user, "tickets.csv", tickets_csv(count))}


def billed(model):
    stats = model.stats()
    return stats.get("prompt_tokens", 0) + stats.get("completion_tokens", 0)


def test_a_stop_by_the_budget_is_an_event_and_a_later_stop_is_not_taken_for_one(user, simulator):
    simulator()
    run = run_agent(user, triage(), tickets(user, 2), max_tokens=10)
    reached, finished = events(run)[-2:]
    needed = reached["data"]["needed"]
    assert (reached["type"], finished["type"]) == ("budget.reached", "run.finished")
    assert reached["data"] == {"budget": "max_tokens", "most": 10, "used": 0, "needed": needed}
    assert shortfall_of(run).higher == 2 * needed

    resume_run(run, user, on_worker=False)
    stop_run(run)
    run.refresh_from_db()
    assert (run.status, shortfall_of(run)) == ("stopped", None)
    assert resume(run, max_tokens=2 * needed).status == "completed"


def test_parallel_steps_retries_and_resumes_stay_within_each_budget(user, simulator):
    model = simulator(faults=0.2, latency=0.01)
    steps = [TRIAGE | {"id": name, "task": f"Sort for {name}.", "rows_per_request": 5} for name in "abc"]
    document = agent(*steps, edges=[], inputs={"tickets": "file"}, outputs=[(name, "file") for name in "abc"])
    run = run_agent(user, document, tickets(user, 200), max_tokens=5_000)
    assert 3_500 < billed(model) == used(run) <= 5_000
    assert resume(run, max_tokens=12_000).status == "stopped"
    assert 10_500 < billed(model) == used(run) <= 12_000


def test_a_tool_call_draws_on_the_same_budget(user, simulator):
    rows = {f"r{number}": {"category": "other", "ref": "A"} for number in range(1, 6)}
    model = simulator(script=[calls("triage"), says(rows)])
    tool = TRIAGE | {"tool_of": "write", "rows_per_request": 5}
    document = agent(writer(), tool, inputs={"tickets": "file"}, outputs=[("write", "file")])
    run = run_agent(user, document, tickets(user, 500), max_tokens=8_000)
    assert run.status == "stopped" and 6_500 < billed(model) <= 8_000


def test_an_agent_step_is_held_to_the_reply_that_was_reserved(user, simulator):
    model = simulator(script=[says("word " * 12_000)])
    run_agent(user, agent(writer()), max_tokens=6_000)
    assert model.requests()[0]["max_tokens"] == 4_096
    assert billed(model) <= 6_000


@pytest.mark.parametrize("count", [lambda ours: int(2.8 * ours), lambda ours: ours + 600])
def test_a_model_that_counts_more_tokens_than_we_do_stays_within_the_budget(user, monkeypatch, count):
    def reply(body):
        ours = len(json.dumps([body["messages"], body["response_format"]["json_schema"]["schema"]])) // 4
        return completion(ANSWER, usage={"prompt_tokens": count(ours), "completion_tokens": body["max_tokens"] // 2})

    content = "message\n" + "".join(f"{number} {'lorem ipsum ' * 300}\n" for number in range(40))
    with running_endpoint(reply) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("BRANCHLINE_MODEL", "dense")
        run = run_agent(
            user, triage(rows_per_request=1), {"tickets": upload(user, "t.csv", content)}, max_tokens=20_000
        )
    assert run.status == "stopped" and 15_000 < used(run) <= 20_000


def test_the_pages_that_an_endpoints_own_search_reads_are_reserved(user):
    def reply(body):
        found = Raw(200, {"output": [], "usage": {"input_tokens": 18_000, "output_tokens": 200}})
        return found if "input" in body else completion(ANSWER)

    with running_endpoint(reply) as server:
        connection = Connection.objects.create(name="mock", provider="openai", base_url=server.url)
        ConnectedModel.objects.create(connection=connection, name="searcher")
        run = run_agent(user, triage(web_search=True, model="mock:searcher"), tickets(user, 20), max_tokens=70_000)
    assert run.status == "stopped" and 54_000 < used(run) <= 70_000


def test_a_money_budget_holds_and_is_worded_in_dollars(user, simulator, monkeypatch):
    simulator()
    monkeypatch.setenv("BRANCHLINE_PRICES", "10,40")
    run = run_agent(user, triage(rows_per_request=5) | {"budget": {"max_cost": 0.1}}, tickets(user, 300))
    assert 0.08 < run.cost <= 0.1
    assert run.error.startswith(f"The budget of $0.10 has been reached: ${run.cost:.4f} is spent")
    assert (shortfall_of(run).budget, shortfall_of(run).higher) == ("max_cost", 0.2)

    monkeypatch.delenv("BRANCHLINE_PRICES")
    paid = run.request_count
    assert (resume(run).status, run.request_count) == ("failed", paid)
    assert "needs the price of sim" in run.error


def test_a_money_budget_cant_be_put_on_what_was_spent_at_no_known_price(user, simulator, monkeypatch):
    simulator()
    run = run_agent(user, triage(), tickets(user, 300), max_tokens=4_000)
    monkeypatch.setenv("BRANCHLINE_PRICES", "10,40")
    with pytest.raises(Invalid, match="has cost so far is not known"):
        resume(run, max_tokens=100_000, max_cost=0.05)


def test_the_refusal_of_an_agents_own_money_budget_names_a_way_out_that_works(user, simulator):
    simulator()
    with pytest.raises(Invalid, match="out of the agent's settings"):
        queue_agent(user, triage() | {"budget": {"max_cost": 1}}, tickets(user, 2), max_tokens=5_000)
