import uuid
from typing import Any, Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils.timezone import now

from designer.definition.values import FileRef, decode, encode, files_in
from designer.fields import JSONText
from designer.models import Agent, StoredFile
from designer.models.files import show_files_of


class EvaluationSetQuerySet(models.QuerySet["EvaluationSet"]):
    def visible_to(self, user: User) -> Self:
        """Whoever may edit an agent may see, change and run its sets."""
        return self.filter(models.Q(agent__in=Agent.objects.editable_by(user)) | models.Q(agent=None, owner=user))


class EvaluationSet(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    agent = models.ForeignKey(
        Agent, models.CASCADE, null=True, related_name="evaluation_sets", help_text="Empty if it only scores files"
    )
    name = models.CharField(max_length=200)
    origin = models.TextField(blank=True, help_text="`file:PATH`, if it was read from one")
    defaults = JSONText(default=dict, help_text="For its evaluators: line_by_line, output, file and file_type")
    evaluators = JSONText(default=list, help_text="The settings of each")
    created_at = models.DateTimeField(default=now)

    objects = EvaluationSetQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("evaluation-set", args=[self.pk])

    @property
    def schedule_subject(self) -> str:
        return f"evaluation-set:{self.pk}"


class ValuesField(JSONText):
    """Values by name, any of which may be a FileRef or a list of them."""

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return decode(super().from_db_value(value))

    def get_prep_value(self, value: Any) -> str | None:
        return super().get_prep_value(encode(value))


class CaseContent(models.Model):
    PARTS = ("inputs", "answers", "expected", "actual")

    name = models.CharField(max_length=200)
    identity = models.CharField(
        max_length=220, default="", help_text="Its first name, by which its rows pair across runs after a rename too"
    )
    inputs = ValuesField(default=dict)
    answers = ValuesField(default=dict, help_text="By Question step")
    expected = ValuesField(default=dict, help_text="By output name, or a path by branch step")
    actual = ValuesField(default=dict, help_text="Outputs that exist already, and are scored with no run")

    class Meta:
        abstract = True
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def content(self) -> dict[str, dict[str, Any]]:
        return {part: getattr(self, part) for part in self.PARTS}

    @property
    def named_files(self) -> list[FileRef]:
        return files_in(self.content)


def _unused(name: str, taken: set[str]) -> str:
    wanted, number = name[:190], 1
    while name in taken:
        number += 1
        name = f"{wanted} ({number})"
    return name


class Case(CaseContent):
    set = models.ForeignKey(EvaluationSet, models.CASCADE, related_name="cases")
    files = models.ManyToManyField(StoredFile, related_name="evaluation_cases")

    def save(self, *args: Any, **kwargs: Any) -> None:
        """No two cases of a set share a name, or an identity."""
        others = self.set.cases.exclude(pk=self.pk)
        self.name = _unused(self.name, set(others.values_list("name", flat=True)))
        self.identity = self.identity or _unused(self.name, set(others.values_list("identity", flat=True)))
        super().save(*args, **kwargs)
        self.files.set([uuid.UUID(file.id) for file in self.named_files])  # type: ignore[misc]


show_files_of(lambda user: Case.objects.filter(set__in=EvaluationSet.objects.visible_to(user)))
