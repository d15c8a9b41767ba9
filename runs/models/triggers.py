import uuid
from typing import Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils.timezone import now

from designer.fields import JSONText
from designer.models import Agent, StoredFile
from designer.models.files import show_files_of
from runs.models.run import Run
from runs.models.schedules import Schedule
from runs.models.standing import StandingOrder, StandingOrderQuerySet


class TriggerQuerySet(StandingOrderQuerySet["Trigger"]):
    def changeable_by(self, user: User) -> Self:
        """Only its owner, since it acts as them, and only while they may run the agent."""
        return self.filter(owner=user, agent__in=Agent.objects.visible_to(user))


class Trigger(StandingOrder):
    """A webhook or a watched folder that starts an agent, or a callback that tells another system about its runs."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook", "Webhook"
        FOLDER = "folder", "Watched folder"
        CALLBACK = "callback", "Callback"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="triggers")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="triggers")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=100, blank=True)
    paused = models.BooleanField(default=False)

    input = models.CharField(max_length=200, blank=True, help_text="What takes the file, or a request's whole body")
    arguments = JSONText(default=dict, help_text="Encoded `inputs`, and the fields of RunOptions as `options`")
    summary = JSONText(default="", help_text="What it is run with, in words")
    files = models.ManyToManyField(StoredFile, related_name="triggers")
    zone = models.CharField(max_length=64, default="UTC")

    sha256 = models.CharField(max_length=64, blank=True, db_index=True, help_text="Of a webhook's secret")
    hint = models.CharField(max_length=300, blank=True, help_text="The start of that secret, or a callback's host")
    minute = models.DateTimeField(null=True, help_text="The minute that `calls` counts")
    calls = models.PositiveIntegerField(default=0)

    path = models.CharField(max_length=500, blank=True, help_text="Relative to BRANCHLINE_WATCH_ROOT")
    pattern = models.CharField(max_length=200, blank=True)

    events = JSONText(default=list)
    encrypted_url = models.TextField(blank=True)
    encrypted_secret = models.TextField(blank=True, help_text="Signing needs the secret itself, so it can't be hashed")
    encrypted_old_secret = models.TextField(blank=True)
    rotated_at = models.DateTimeField(null=True)

    last_at = models.DateTimeField(null=True)
    last_error = JSONText(null=True, default=None)
    blocked = models.BooleanField(default=False, help_text="The last error holds for every file, not just for one")
    mailed_at = models.DateTimeField(null=True, help_text="When the last e-mail about an error fell due")

    objects = TriggerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name or self.get_kind_display()

    def get_absolute_url(self) -> str:
        """The page that lists it."""
        return reverse("agent-schedules", args=[self.agent_id])

    @property
    def noun(self) -> str:
        return self.get_kind_display().lower()


class WatchedFile(models.Model):
    """What a watched folder knows of one name. It outlives the file, so that a share that comes back starts nothing."""

    class State(models.TextChoices):
        WAITING = "waiting"
        TAKEN = "taken"
        PASSED = "passed"
        REFUSED = "refused"

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="watched", db_index=False)
    key = models.CharField(max_length=64, help_text="A hash of its path, which may hold any bytes")
    stamp = models.CharField(max_length=50, help_text="Its size and modification time when last seen")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    due_at = models.DateTimeField(default=now, help_text="When it is taken, if its stamp is still the same")
    sha256 = models.CharField(max_length=64, blank=True, help_text="Of the content that was last taken")
    settled_stamp = models.CharField(max_length=50, blank=True, help_text="Its stamp then, which a rename keeps")
    turn = models.PositiveIntegerField(default=0, help_text="How often it has been dealt with")
    insisted = models.BooleanField(default=False, help_text="A person asked for it, though it may be a repeat")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "key"], name="one_watched_file_per_name")]
        indexes = [models.Index(fields=["trigger", "state"]), models.Index(fields=["trigger", "settled_stamp"])]

    def __str__(self) -> str:
        return self.key


class Firing(models.Model):
    """A line in the history of a schedule or a trigger."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, null=True, related_name="firings")
    trigger = models.ForeignKey(Trigger, models.CASCADE, null=True, related_name="firings")
    at = models.DateTimeField(default=now)
    what = JSONText(default="", help_text="A file's name, or what was asked or sent")
    note = JSONText(default="")
    error = JSONText(null=True, default=None)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="firings")
    url = models.CharField(max_length=200, blank=True, help_text="Of the run or evaluation")
    watched = models.ForeignKey(WatchedFile, models.SET_NULL, null=True, related_name="firings")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return str(self.what)


class Delivery(models.Model):
    """A callback's message, until the other side has accepted it. Its id is the `webhook-id` of every try."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    firing = models.OneToOneField(Firing, models.CASCADE, related_name="delivery")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="deliveries")
    body = JSONText()
    tries = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, default=now, db_index=True, help_text="Empty once given up")

    def __str__(self) -> str:
        return f"msg_{self.pk.hex}"


show_files_of(lambda user: Trigger.objects.visible_to(user))
