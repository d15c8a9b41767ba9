from typing import Any

from django.db import migrations, models


def name_the_steps(apps: Any, schema_editor: Any) -> None:
    """Of the reviews that are open. One that was left for a changed table is not offered again."""
    marks = apps.get_model("runs", "RowMark").objects
    for run in apps.get_model("runs", "Run")._base_manager.filter(pk__in=marks.values("run")):
        for question in run.questions:
            marks.filter(run=run, key=question["key"]).update(step=question["step"])


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0012_rankings"),
    ]

    operations = [
        migrations.AddField(
            model_name="rowmark",
            name="changed_at",
            field=models.DateTimeField(auto_now=True),
        ),
        migrations.AddField(
            model_name="rowmark",
            name="step",
            field=models.CharField(default="", max_length=100),
            preserve_default=False,
        ),
        migrations.RunPython(name_the_steps, migrations.RunPython.noop),
    ]
