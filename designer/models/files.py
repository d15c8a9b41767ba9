import uuid
from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any, Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils.timezone import now

from designer.definition.values import FileRef
from designer.fields import JSONText

Holders = Callable[[User], "models.QuerySet[Any]"]
_holders: list[Holders] = []


def show_files_of(holders: Holders) -> None:
    """Let a user see the `files` of whatever `holders(user)` selects. Each app says so for its own models."""
    _holders.append(holders)


class StoredFileQuerySet(models.QuerySet["StoredFile"]):
    def visible_to(self, user: User) -> Self:
        """The user's own files, and those of what they may see. It is for look-ups by id: lists go by owner."""
        held = [models.Exists(holders(user).filter(files=models.OuterRef("pk"))) for holders in _holders]
        return self.filter(reduce(or_, map(models.Q, held), models.Q(owner=user)))


class StoredFile(models.Model):
    """A name and an owner over a blob, which is stored once by its hash."""

    class Kind(models.TextChoices):
        DOCUMENT = "document", "Uploaded"  # kept on the Documents page
        INPUT = "input", "Run input"
        WORKING = "working", "Working file"  # made by a step, and not delivered
        DELIVERED = "delivered", "Made by an agent"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="files")
    kind = models.CharField(max_length=12, choices=Kind)
    name = models.CharField(max_length=255)
    mime_type = models.CharField(max_length=100)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64, db_index=True)
    metadata = JSONText(default=dict, help_text="What readers found out: `table` holds a TableInfo")
    unguarded = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="The same table without the formula guard"
    )
    created_at = models.DateTimeField(default=now)

    objects = StoredFileQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def ref(self) -> FileRef:
        return FileRef(
            str(self.pk), self.name, self.mime_type, self.size, self.sha256, self.metadata.get("reading", {})
        )
