"""Fill the new fields of what is already stored, from the rows that each result kept."""

import unicodedata
from collections import Counter, defaultdict
from typing import Any

from django.db import migrations
from django.db.models import F

from designer.fields import storable

_GROUP = 2_000


def _words(row: dict[str, Any]) -> str:
    cells = [cell for part in ("expected", "actual", "input") for cell in (row[part] or {}).values()]
    text = "\n".join([row["case"], row["key"] or "", *cells, row["reason"]])
    return storable(unicodedata.normalize("NFC", text.casefold()))


def fill(apps: Any, editor: Any) -> None:
    Case, EvaluationRun, Result, Trial = (
        apps.get_model("evaluations", name) for name in ("Case", "EvaluationRun", "Result", "Trial")
    )
    for model in (Case, Trial):
        model.objects.update(identity=F("name"))
    ran = Trial.objects.filter(runs_agent=True).values("evaluation")
    EvaluationRun.objects.exclude(pk__in=ran).update(runs_agent=False)

    for result in Result.objects.only("evaluation"):
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        ids = list(result.rows.values_list("pk", flat=True))
        for at in range(0, len(ids), _GROUP):
            rows = list(result.rows.model.objects.filter(pk__in=ids[at : at + _GROUP]).values_list("pk", "data"))
            for _, row in rows:
                counts[row["case"]][row["status"]] += 1
            with editor.connection.cursor() as cursor:
                changes = [(_words(row), pk) for pk, row in rows]
                cursor.executemany("UPDATE evaluations_scoredrow SET words = %s WHERE id = %s", changes)
        trials = Trial.objects.filter(evaluation=result.evaluation_id).order_by("pk").values_list("name", "runs_agent")
        result.cases = [{"identity": name, "counts": dict(counts[name]), "ran": runs} for name, runs in trials]
        result.save(update_fields=["cases"])


class Migration(migrations.Migration):
    dependencies = [("evaluations", "0002_true_scores")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
