"""Build agents and run them in the test's own process. Such tests need `django_db(transaction=True)`."""

import csv
import io
import json
from pathlib import Path

from designer.files.store import local_path, store
from designer.models import Agent, StoredFile
from runs.engine.control import resume_run
from runs.engine.execute import execute
from runs.engine.start import start_run
from runs.models import Run
from runs.steps.contract.results import RunOptions

AGENTS = Path(__file__).parents[1] / "agents"


def example(name):
    return json.loads((AGENTS / f"{name}.json").read_text())


def triage(**settings):
    """The triage agent, with these settings in place of its step's own."""
    document = example("triage")
    document["steps"][0] |= settings
    return document


def upload(user, name, content):
    content = content.encode() if isinstance(content, str) else content
    return store(content, name, owner=user, kind=StoredFile.Kind.INPUT).ref


def tickets_csv(count, first=0):
    """Rows whose marker tells which answer the simulator gives them."""
    rows = (f"T-{n},My order K{100000 + n} has not arrived." for n in range(first, first + count))
    return "id,message\n" + "".join(f"{row}\n" for row in rows)


def queue_agent(user, document, inputs=None, answers=None, **options):
    revision = Agent.objects.create_from(document, user).revision
    arguments = {"origin": Run.Origin.COMMAND, "options": RunOptions(**options), "answers": answers}
    return start_run(revision, user, inputs or {}, on_worker=False, **arguments)


def finish(run):
    execute(run.pk, run.attempt)
    run.refresh_from_db()
    return run


def run_agent(user, document, inputs=None, answers=None, **options):
    return finish(queue_agent(user, document, inputs, answers, **options))


def resume(run, **arguments):
    resume_run(run, run.owner, on_worker=False, **arguments)
    return finish(run)


def events(run, type=None):
    return [event.to_json() for event in run.events.order_by("seq") if type in (None, event.type)]


def content_of(file):
    """The bytes of one of an output's `files`."""
    return local_path(StoredFile.objects.get(pk=file["id"]).sha256).read_bytes()


def csv_rows(content, delimiter=","):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=delimiter))


def rows_of(file, delimiter=","):
    return csv_rows(content_of(file), delimiter)
