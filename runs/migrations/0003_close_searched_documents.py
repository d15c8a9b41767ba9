"""A search of the Documents page used to add each document that it hit to the run's files, which others can open."""

import json
import re
from typing import Any

from django.db import migrations

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def close_searched_documents(apps: Any, _: Any) -> None:
    revisions = apps.get_model("designer", "Revision").objects.iterator()
    for revision in (each for each in revisions if '"rag_search"' in json.dumps(each.definition)):
        for run in revision.runs.all():
            searches = [step["id"] for step in revision.definition["steps"] if step["type"] == "rag_search"]
            cited = _ids_in(list(run.results.filter(step__in=searches).values_list("value", flat=True)))
            given = _ids_in([run.inputs, run.planned_answers, *run.answers.values_list("value", flat=True)])
            older = run.files.filter(pk__in=cited - given, owner=run.owner_id, created_at__lt=run.created_at)
            for file in older.exclude(agents=run.agent_id):
                run.private_files.get_or_create(file=file)
                run.files.remove(file)


def _ids_in(value: Any) -> set[str]:
    return set(_UUID.findall(json.dumps(value).lower()))


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_private_files_and_schedule_mail")]
    operations = [migrations.RunPython(close_searched_documents, migrations.RunPython.noop)]
