import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse

from designer.fields import JSONText
from designer.models import Agent, StoredFile
from designer.models.files import show_files_of
from runs.models.standing import StandingOrder, StandingOrderQuerySet


class ScheduleQuerySet(StandingOrderQuerySet["Schedule"]):
    pass


class Schedule(StandingOrder):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="schedules")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="schedules")
    subject = models.CharField(max_length=100, blank=True, help_text="What it runs, if not the agent: `KIND:ID`")
    task = models.CharField(max_length=200, help_text="The Celery task that is sent the schedule's id")
    arguments = JSONText(default=dict)
    summary = JSONText(default="", help_text="What it is run with, in words")
    files = models.ManyToManyField(StoredFile, related_name="schedules")

    cron = models.CharField(max_length=200, blank=True, help_text="Empty if it runs once")
    zone = models.CharField(max_length=64)
    paused = models.BooleanField(default=False)
    next_at = models.DateTimeField(null=True, db_index=True)
    sent_at = models.DateTimeField(null=True, help_text="Set from when it falls due until a worker has started it")

    last_at = models.DateTimeField(null=True)
    last_url = models.CharField(max_length=200, blank=True)
    last_error = JSONText(null=True, default=None, help_text="Why it could not start")

    objects = ScheduleQuerySet.as_manager()
    noun = "schedule"

    def __str__(self) -> str:
        from runs.timing import in_words

        return in_words(self.cron, self.zone, self.next_at or self.last_at)

    def get_absolute_url(self) -> str:
        """The page that lists it. The `KIND` of a subject is also the name of its page's route."""
        kind, _, subject_id = self.subject.partition(":")
        return reverse(kind, args=[subject_id]) if kind else reverse("agent-schedules", args=[self.agent_id])


show_files_of(lambda user: Schedule.objects.visible_to(user))
