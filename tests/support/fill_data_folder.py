"""Run by a released version, to fill its data folder as a user would. It prints the ids of what it made.

It uses that release's own modules, so their names here stay as they are when today's code moves.
"""

import io
import json
import sys
from datetime import timedelta
from pathlib import Path

import django

django.setup()

from designer.project.setup import prepare  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.test import Client  # noqa: E402
from django.utils.timezone import now  # noqa: E402

from designer.models import Connection  # noqa: E402
from runs.models import Run, Schedule  # noqa: E402

url, files = sys.argv[1], Path(sys.argv[2])
user = prepare()
browser = Client(headers={"host": "localhost"})
browser.force_login(user)

connection = Connection(name="inhouse", provider="other", base_url=url, requests_at_once=1)
connection.set_key("sk-test-key")
connection.save()
connection.offered.create(name="sim", is_default=True, prompt_price=1, completion_price=2)


def command(*arguments):
    out = io.StringIO()
    try:
        call_command(*map(str, arguments), "--json", stdout=out)
    except SystemExit:
        out.flush()
    return json.loads(out.getvalue())


def run(agent, *arguments, status="completed"):
    made = command("run", files / f"{agent}.json", *arguments, "--out", files / "out")
    assert made["status"] == status, made
    return made


made = {
    "finished": run("triage", "--input", f"tickets=@{files}/finished.csv"),
    "workbook": run("triage", "--input", f"tickets=@{files}/workbook.xlsx"),
    "analysis": run("analysis", "--input", f"documents=@{files}/report.txt", "--input", "goal=List the facts."),
    "waiting": run("review", "--input", "clause=The buyer pays for K100002.", status="waiting"),
    "stopped": run("slow", "--input", f"tickets=@{files}/stopped.csv", "--max-tokens", 5_000, status="stopped"),
    "evaluation": command("eval", files / "set.json"),
}

finished = Run.objects.get(pk=made["finished"]["run"])
made["batch"] = finished.rows.first().batch
finished.corrections.create(batch=made["batch"], number=2, column=0, value="other", author=user, pending=True)
made["agent"] = str(finished.agent_id)
made["rows_before_the_stop"] = Run.objects.get(pk=made["stopped"]["run"]).rows.filter(error=None).count()

with (files / "finished.csv").open("rb") as tickets:
    timing = {"when-repeat": "cron", "when-cron": "0 9 * * 1", "when-zone": "UTC"}
    reply = browser.post(f"/agents/{made['agent']}/schedules", {"input-tickets": tickets} | timing)
assert Schedule.objects.update(next_at=now() - timedelta(minutes=1)) == 1, reply.content

print(json.dumps(made))
