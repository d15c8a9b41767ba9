from typing import Any

from django.db import migrations, models


def mark_stopped_runs(apps: Any, schema_editor: Any) -> None:
    """Until now this sentence was the only sign that a person had stopped a run."""
    sentence = "The run was stopped. Finished work is kept: resume it to go on."
    apps.get_model("runs", "Run").objects.filter(status="stopped", error=sentence).update(error_code="stopped")


class Migration(migrations.Migration):
    dependencies = [("runs", "0004_unanswered_requests_and_row_warnings")]

    operations = [
        migrations.AddField(
            model_name="run",
            name="error_code",
            field=models.CharField(blank=True, choices=[("stopped", "Someone stopped it")], max_length=24),
        ),
        migrations.RunPython(mark_stopped_runs, migrations.RunPython.noop),
    ]
