from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluations", "0003_fill_true_scores"),
    ]

    operations = [
        migrations.AlterField(
            model_name="evaluationrun",
            name="origin",
            field=models.CharField(
                choices=[
                    ("web", "Browser"),
                    ("debug", "Debug"),
                    ("api", "API"),
                    ("command", "Command line"),
                    ("schedule", "Schedule"),
                    ("webhook", "Webhook"),
                    ("folder", "Watched folder"),
                    ("evaluation", "Evaluation"),
                ],
                max_length=12,
            ),
        ),
    ]
