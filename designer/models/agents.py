import uuid
from typing import Any, Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models, transaction
from django.db.models import F, Max, Q
from django.urls import reverse
from django.utils.timezone import now

from designer.definition.values import FILE_ID
from designer.errors import Conflict
from designer.fields import JSONText, dump_json, storable
from designer.models.files import StoredFile, show_files_of

AgentJson = dict[str, Any]


class StaleVersion(Conflict):
    """Someone else changed the agent since the caller read it."""


def _name_of(document: AgentJson) -> str:
    name = document.get("name")
    return storable(name.strip())[:200] if isinstance(name, str) and name.strip() else "Untitled agent"


class AgentQuerySet(models.QuerySet["Agent"]):
    # Access rules use subqueries, because a join would double rows and lock or update the wrong table.
    def visible_to(self, user: User) -> Self:
        """The agents that this user may open and run."""
        return self.filter(Q(owner=user) | Q(pk__in=Share.objects.reaching(user).values("agent")))

    def listed(self) -> Self:
        """Without those that Branchline made for itself, such as an evaluation's judge."""
        return self.exclude(origin__startswith="internal:")

    def editable_by(self, user: User) -> Self:
        shares = Share.objects.reaching(user).filter(role=Share.Role.EDIT)
        return self.filter(Q(owner=user) | Q(pk__in=shares.values("agent")))

    def shareable_by(self, user: User) -> Self:
        """The owner decides who has access. Once the owner is deactivated, the editors do."""
        return self.editable_by(user).filter(Q(owner=user) | Q(owner__in=User.objects.filter(is_active=False)))

    @transaction.atomic
    def create_from(self, document: AgentJson, owner: User, origin: str = "") -> "Agent":
        agent = self.create(owner=owner, name=_name_of(document), draft=document, origin=origin)
        agent.publish(document, owner)
        return agent


class Agent(models.Model):
    """A draft that changes, and the immutable revisions saved from it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="agents")
    name = models.CharField(max_length=200)
    draft = JSONText()
    draft_version = models.PositiveIntegerField(default=1)
    revision = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+", help_text="What others run")
    origin = models.TextField(blank=True, help_text="`example:SLUG` or `file:PATH`, if it was made from one")
    files = models.ManyToManyField(StoredFile, related_name="agents", help_text="Those that it names, or once named")
    created_at = models.DateTimeField(default=now)
    updated_at = models.DateTimeField(default=now)
    archived_at = models.DateTimeField(null=True, blank=True)

    objects = AgentQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent", args=[self.pk])

    @property
    def is_only_a_draft(self) -> bool:
        """No step has been saved yet, so it is the draft that says what this agent is."""
        return not (self.revision and self.revision.definition.get("steps"))

    def save_draft(self, document: AgentJson, version: int, author: User) -> None:
        """Replace the draft, provided that it is still at `version`."""
        unchanged = Agent.objects.filter(pk=self.pk, draft_version=version)
        name = _name_of(document) if self.is_only_a_draft else self.name
        if not unchanged.update(name=name, draft=document, draft_version=version + 1, updated_at=now()):
            raise StaleVersion("This agent was changed in another tab or by someone else.")
        self._attach_files(document, author, self.draft)
        self.draft, self.draft_version, self.name = document, version + 1, name

    @transaction.atomic
    def publish(self, document: AgentJson, author: User, *, replacing: int | None = None) -> "Revision":
        """Make `document` the draft and the revision that others run. `replacing` guards against a stale caller."""
        stored = Agent.objects.select_for_update().get(pk=self.pk)
        current = stored.revision
        if replacing is not None and current and current.number != replacing:
            raise StaleVersion(f"The agent is at revision {current.number}, not {replacing}. Read it again first.")
        if stored.draft not in (document, current and current.definition):
            stored.set_aside(stored.draft, author, Revision.Reason.REPLACED)
        if current is None or current.definition != document:
            number = (self.revisions.aggregate(last=Max("number"))["last"] or 0) + 1
            current = self.revisions.create(number=number, definition=document, author=author)
        Agent.objects.filter(pk=self.pk).update(
            revision=current,
            name=_name_of(document),
            draft=document,
            draft_version=F("draft_version") + int(stored.draft != document),
            updated_at=now(),
        )
        current.files.add(*self._attach_files(document, author, stored.draft if stored.revision_id else {}))
        self.refresh_from_db()
        return current

    def snapshot(self, document: AgentJson, author: User, reason: str = "run") -> "Revision":
        """A revision to run `document` from without publishing it, as Debug does."""
        latest = self.revisions.order_by("-pk").first()
        if latest and latest.definition == document:
            return latest
        self._attach_files(document, author, self.draft)
        return self.revisions.create(number=None, definition=document, author=author, reason=reason)

    def set_aside(self, document: AgentJson, author: User, reason: str) -> None:
        """Keep a draft in History before something replaces it."""
        if not any(revision.definition == document for revision in self.revisions.order_by("-pk")[:5]):
            self.snapshot(document, author, reason)

    @transaction.atomic
    def restore(self, revision: "Revision", author: User) -> None:
        """Make an earlier version the draft."""
        self.set_aside(self.draft, author, Revision.Reason.RESTORE)
        self.draft = revision.definition  # so that no file in it counts as added by this author
        self.save_draft(revision.definition, self.draft_version, author)

    def _attach_files(self, document: AgentJson, author: User, before: AgentJson) -> list[StoredFile]:
        """Samples and fixed documents go by id. Only a file that the author may see, and has added, is attached.

        Otherwise one editor could write in the id of another's private file, and have it once that person saves.
        """
        named = set(FILE_ID.findall(dump_json(document)))
        if inherited := named & set(FILE_ID.findall(dump_json(before))):
            named -= inherited - {str(pk) for pk in self.files.values_list("pk", flat=True)}
        files = list(StoredFile.objects.visible_to(author).filter(pk__in=named)) if named else []
        self.files.add(*files)
        return files


class Revision(models.Model):
    class Reason(models.TextChoices):
        """Why a draft was kept."""

        RUN = "run", "Tried in a run"
        REPLACED = "replaced", "Replaced from outside the editor"
        RESTORE = "restore", "Replaced by a restore"
        AHEAD = "ahead", "The tab that saved first"
        BEHIND = "behind", "The tab that fell behind"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField(null=True, help_text="Empty for the unpublished copy that a Debug run uses")
    definition = JSONText()
    reason = models.CharField(max_length=8, choices=Reason, blank=True)
    files = models.ManyToManyField(StoredFile, related_name="revisions", help_text="Those that a published one names")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "number"], name="one_revision_per_number")]

    def __str__(self) -> str:
        return f"Revision {self.number}" if self.number else "Draft"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A revision never changes: runs point at it. Publish a new one.")
        super().save(*args, **kwargs)


class ShareQuerySet(models.QuerySet["Share"]):
    def reaching(self, user: User) -> Self:
        return self.filter(Q(user=user) | Q(user=None))


class Share(models.Model):
    """What one person, or everyone, may do with someone else's agent. The higher of the two applies."""

    class Role(models.TextChoices):
        RUN = "run", "Can run"
        EDIT = "edit", "Can edit"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="shares")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+", help_text="Empty for everyone"
    )
    role = models.CharField(max_length=4, choices=Role)

    objects = ShareQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "user"], name="one_share_per_person"),
            models.UniqueConstraint(fields=["agent"], condition=Q(user=None), name="one_share_with_everyone"),
        ]

    def __str__(self) -> str:
        return f"{self.user or 'Everyone'}: {self.get_role_display()}"


show_files_of(lambda user: Agent.objects.editable_by(user))
# Those who only run an agent see what its saved revision names, and nothing of its draft or its past.
show_files_of(lambda user: Revision.objects.filter(pk__in=Agent.objects.visible_to(user).values("revision")))
