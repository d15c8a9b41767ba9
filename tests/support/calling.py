"""Agents that call agents."""

from designer.models import Agent
from runs.engine.execute import execute
from runs.engine.start import start_run
from runs.models import Run
from runs.steps.contract.results import RunOptions
from tests.support.agents import agent, question, writer


def saved(user, document, name="Child"):
    return Agent.objects.create_from(document | {"name": name}, user)


def call(child, id="call", **settings):
    return {"id": id, "type": "run_agent", "agent": str(getattr(child, "pk", child))} | settings


def for_each(child, inputs=None, source="file"):
    step = call(child, for_each="{{rows}}", inputs=inputs or {"note": "{{row.message}}"})
    return agent(step, inputs={"rows": source}, outputs=[("call", "table")])


def labeller(**settings):
    """Gives `ref`, which is the marker in its note."""
    fields = [{"name": "ref", "description": "The order"}]
    return agent(writer(prompt="Read {{note}}", fields=fields, **settings), inputs={"note": "text"})


def asker(**settings):
    return agent(question(prompt="What about {{note}}?", **settings), inputs={"note": "text"})


def noter():
    """Needs no model."""
    step = {"id": "save", "type": "write_file", "file_name": "note.txt", "content": "{{note}}"}
    return agent(step, inputs={"note": "text"}, outputs=[("save", "file")])


def start_on_worker(user, document, inputs=None, origin=Run.Origin.WEB, **options):
    """Use it with the `no_worker` fixture, and `work`."""
    revision = Agent.objects.create_from(document, user).revision
    return start_run(revision, user, inputs or {}, origin=origin, options=RunOptions(**options))


def work(run, most=10_000):
    """Does a worker's job, for `most` queued runs at most, and gives `run` as it then stands."""
    for _ in range(most):
        if not (queued := Run.objects.filter(status=Run.Status.QUEUED).order_by("created_at").first()):
            break
        execute(queued.pk, queued.attempt)
    run.refresh_from_db()
    return run
