from django.db import migrations, models

import designer.fields


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0003_close_searched_documents"),
    ]

    operations = [
        migrations.AddField(
            model_name="rowrecord",
            name="warning",
            field=designer.fields.JSONText(
                help_text="What its document's answer may miss. Null for a table's row, or unknown", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="in_flight",
            field=designer.fields.JSONText(
                default=None, help_text="The requests on their way, as the fields of Unanswered", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="possibly_billed",
            field=designer.fields.JSONText(default=None, help_text="Likewise, those that were cut off", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="stop_at_once",
            field=models.BooleanField(default=False, help_text="Without waiting for the replies on their way"),
        ),
    ]
