"""What schedules and triggers share as records: each is a standing order that one person gave an agent."""

from typing import Self, TypeVar

from django.contrib.auth.models import User
from django.db import models
from django.utils.timezone import now

from designer.models import Agent

M = TypeVar("M", bound=models.Model)


class StandingOrderQuerySet(models.QuerySet[M]):
    def visible_to(self, user: User) -> Self:
        return self.filter(models.Q(owner=user) | models.Q(agent__in=Agent.objects.editable_by(user)))

    def deletable_by(self, user: User) -> Self:
        """Other editors can only pause it, which can be undone."""
        return self.filter(models.Q(owner=user) | models.Q(agent__in=Agent.objects.shareable_by(user)))


class StandingOrder(models.Model):
    created_at = models.DateTimeField(default=now)
    edited_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True
        ordering = ["created_at"]

    @property
    def version(self) -> str:
        """A form sends it back, which shows whether another tab has saved meanwhile."""
        return self.edited_at.isoformat() if self.edited_at else ""
