import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import designer.fields


class Migration(migrations.Migration):
    dependencies = [
        ("designer", "0006_credentials"),
        ("runs", "0009_called_runs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="run",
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
        migrations.CreateModel(
            name="Firing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("what", designer.fields.JSONText(default="", help_text="A file's name, or what was asked or sent")),
                ("note", designer.fields.JSONText(default="")),
                ("error", designer.fields.JSONText(default=None, null=True)),
                ("url", models.CharField(blank=True, help_text="Of the run or evaluation", max_length=200)),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="firings", to="runs.run"
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="firings",
                        to="runs.schedule",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("body", designer.fields.JSONText()),
                ("tries", models.PositiveIntegerField(default=0)),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, help_text="Empty once given up", null=True
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="runs.run"
                    ),
                ),
                (
                    "firing",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="delivery", to="runs.firing"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trigger",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("webhook", "Webhook"), ("folder", "Watched folder"), ("callback", "Callback")],
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=100)),
                ("paused", models.BooleanField(default=False)),
                (
                    "input",
                    models.CharField(
                        blank=True, help_text="What takes the file, or a request's whole body", max_length=200
                    ),
                ),
                (
                    "arguments",
                    designer.fields.JSONText(
                        default=dict, help_text="Encoded `inputs`, and the fields of RunOptions as `options`"
                    ),
                ),
                ("summary", designer.fields.JSONText(default="", help_text="What it is run with, in words")),
                ("zone", models.CharField(default="UTC", max_length=64)),
                (
                    "sha256",
                    models.CharField(blank=True, db_index=True, help_text="Of a webhook's secret", max_length=64),
                ),
                (
                    "hint",
                    models.CharField(
                        blank=True, help_text="The start of that secret, or a callback's host", max_length=300
                    ),
                ),
                ("minute", models.DateTimeField(help_text="The minute that `calls` counts", null=True)),
                ("calls", models.PositiveIntegerField(default=0)),
                ("path", models.CharField(blank=True, help_text="Relative to BRANCHLINE_WATCH_ROOT", max_length=500)),
                ("pattern", models.CharField(blank=True, max_length=200)),
                ("events", designer.fields.JSONText(default=list)),
                ("encrypted_url", models.TextField(blank=True)),
                (
                    "encrypted_secret",
                    models.TextField(blank=True, help_text="Signing needs the secret itself, so it can't be hashed"),
                ),
                ("encrypted_old_secret", models.TextField(blank=True)),
                ("rotated_at", models.DateTimeField(null=True)),
                ("last_at", models.DateTimeField(null=True)),
                ("last_error", designer.fields.JSONText(default=None, null=True)),
                (
                    "blocked",
                    models.BooleanField(
                        default=False, help_text="The last error holds for every file, not just for one"
                    ),
                ),
                (
                    "mailed_at",
                    models.DateTimeField(help_text="When the last e-mail about an error fell due", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("edited_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="triggers", to="designer.agent"
                    ),
                ),
                ("files", models.ManyToManyField(related_name="triggers", to="designer.storedfile")),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="triggers",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.AddField(
            model_name="firing",
            name="trigger",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="firings", to="runs.trigger"
            ),
        ),
        migrations.AddField(
            model_name="mail",
            name="trigger",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="mails", to="runs.trigger"
            ),
        ),
        migrations.CreateModel(
            name="WatchedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(help_text="A hash of its path, which may hold any bytes", max_length=64)),
                ("stamp", models.CharField(help_text="Its size and modification time when last seen", max_length=50)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("taken", "Taken"),
                            ("passed", "Passed"),
                            ("refused", "Refused"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it is taken, if its stamp is still the same"
                    ),
                ),
                ("sha256", models.CharField(blank=True, help_text="Of the content that was last taken", max_length=64)),
                (
                    "settled_stamp",
                    models.CharField(blank=True, help_text="Its stamp then, which a rename keeps", max_length=50),
                ),
                ("turn", models.PositiveIntegerField(default=0, help_text="How often it has been dealt with")),
                (
                    "insisted",
                    models.BooleanField(default=False, help_text="A person asked for it, though it may be a repeat"),
                ),
                (
                    "trigger",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="watched",
                        to="runs.trigger",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="firing",
            name="watched",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="firings", to="runs.watchedfile"
            ),
        ),
        migrations.AddIndex(
            model_name="watchedfile",
            index=models.Index(fields=["trigger", "state"], name="runs_watche_trigger_4ebc18_idx"),
        ),
        migrations.AddIndex(
            model_name="watchedfile",
            index=models.Index(fields=["trigger", "settled_stamp"], name="runs_watche_trigger_c71434_idx"),
        ),
        migrations.AddConstraint(
            model_name="watchedfile",
            constraint=models.UniqueConstraint(fields=("trigger", "key"), name="one_watched_file_per_name"),
        ),
    ]
