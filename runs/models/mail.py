from django.conf import settings
from django.db import models
from django.utils.timezone import now

from designer.fields import JSONText
from runs.models.run import Run
from runs.models.schedules import Schedule
from runs.models.triggers import Trigger


class Mail(models.Model):
    """An e-mail about a run, a schedule or a trigger. It waits here, so that nothing waits for a mail server."""

    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="mails", db_index=False)
    schedule = models.ForeignKey(Schedule, models.CASCADE, null=True, related_name="mails")
    trigger = models.ForeignKey(Trigger, models.CASCADE, null=True, related_name="mails")
    occasion = models.CharField(max_length=32, help_text="A question's key, or the attempt that ended")
    recipient = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    subject = models.CharField(max_length=300)
    body = JSONText()
    tries = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, default=now, db_index=True, help_text="Empty once sent or given up")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "occasion"], name="one_mail_per_occasion")]

    def __str__(self) -> str:
        return self.subject
