import uuid
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils.timezone import now

from designer.definition.values import files_in
from designer.fields import JSONText
from designer.models import Agent, Revision, StoredFile
from designer.models.files import show_files_of
from runs.shapes import AskedQuestion, Estimate, RunOutput

if TYPE_CHECKING:
    from designer.definition.document import AgentDefinition


def _controlled_by(user: User) -> models.Q:
    return models.Q(owner=user) | models.Q(agent__in=Agent.objects.editable_by(user))


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, user: User) -> Self:
        """Those that the user controls, and those that have asked them a Question."""
        asked = Run.assignees.through.objects.filter(user=user).values("run")
        return self.filter(_controlled_by(user) | models.Q(pk__in=asked))

    def controllable_by(self, user: User) -> Self:
        """The runs that this user may stop, resume, correct and delete."""
        return self.filter(_controlled_by(user), parent=None)  # a child is steered through the run that called it

    def listed(self) -> Self:
        """Without an evaluation's runs, which its own pages show, and without those that another run called."""
        return self.exclude(origin=Run.Origin.EVALUATION).filter(parent=None)

    def held(self, run_id: uuid.UUID, attempt: int) -> Self:
        """Empty once the run has settled, or a later attempt has replaced this one."""
        return self.filter(pk=run_id, attempt=attempt, status=Run.Status.RUNNING)

    def select_for_update(self, *args: Any, **options: Any) -> Self:
        """A full lock deadlocks on PostgreSQL: a parent waits for its child, whose commit checks the parent's key."""
        options["no_key"] = True
        return super().select_for_update(*args, **options)


class _Undeleted(models.Manager["Run"]):
    def get_queryset(self) -> models.QuerySet["Run"]:
        return super().get_queryset().filter(deleted=False)


RunManager = _Undeleted.from_queryset(RunQuerySet)


class Run(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued", "Queued"
        RUNNING = "running", "Running"
        WAITING = "waiting", "Needs an answer"
        COMPLETED = "completed", "Completed"
        COMPLETED_WITH_WARNINGS = "completed_with_warnings", "Completed with warnings"
        FAILED = "failed", "Failed"
        STOPPED = "stopped", "Stopped"

    class Origin(models.TextChoices):
        WEB = "web", "Browser"
        DEBUG = "debug", "Debug"
        API = "api", "API"
        COMMAND = "command", "Command line"
        SCHEDULE = "schedule", "Schedule"
        WEBHOOK = "webhook", "Webhook"
        FOLDER = "folder", "Watched folder"
        EVALUATION = "evaluation", "Evaluation"

    class ErrorCode(models.TextChoices):
        """For the errors that code acts on, so that it never compares their wording."""

        STOPPED = "stopped", "Someone stopped it"
        MODEL = "model", "Its model can't be used"

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    COMPLETE = (Status.COMPLETED, Status.COMPLETED_WITH_WARNINGS)
    TRIALS = (Origin.DEBUG, Origin.EVALUATION)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="runs")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="runs")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="runs")
    origin = models.CharField(max_length=12, choices=Origin)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children", help_text="Its caller")
    idempotency_key = models.CharField(max_length=64, blank=True)
    inputs = JSONText(default=dict, help_text="Encoded values by input name")
    planned_answers = JSONText(default=dict, help_text="Encoded answers given in advance: a list for each Question")
    options = JSONText(default=dict, help_text="The fields of RunOptions")
    files = models.ManyToManyField(StoredFile, related_name="runs", help_text="All that it was given, read or made")
    assignees = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+", help_text="Whom it has asked")

    status = models.CharField(max_length=24, choices=Status, default=Status.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=1, help_text="Fences out the writes of a worker that was replaced")
    on_worker = models.BooleanField(default=True, help_text="False while a command runs it in its own process")
    holder = models.CharField(max_length=300, blank=True, help_text="HOST:PID of the process that claimed it")
    lease_until = models.DateTimeField(null=True)
    recoveries = models.PositiveIntegerField(default=0, help_text="Re-queuings since it last saved any work")
    calling = models.BooleanField(default=False, help_text="It is running, but only waits for its children")
    stop_requested = models.BooleanField(default=False)
    stop_at_once = models.BooleanField(default=False, help_text="Without waiting for the replies on their way")
    deleted = models.BooleanField(default=False, help_text="Gone for everyone, while its records are being removed")
    last_seq = models.PositiveBigIntegerField(default=0)

    steps = JSONText(default=dict, help_text="Status by step id")
    questions: list[AskedQuestion] = JSONText(default=list, help_text="Those that are open")  # type: ignore[assignment]
    outputs: list[RunOutput] = JSONText(default=list)  # type: ignore[assignment]
    warnings = JSONText(default=list)
    notices = JSONText(default=list)
    error = JSONText(null=True, default=None)
    error_code = models.CharField(max_length=24, choices=ErrorCode, blank=True)
    estimate: Estimate | None = JSONText(null=True, default=None)  # type: ignore[assignment]
    request_count = models.PositiveIntegerField(default=0)
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    completion_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(null=True, default=0, help_text="Empty once any request had no known price")
    in_flight = JSONText(null=True, default=None, help_text="The requests on their way, as the fields of Unanswered")
    possibly_billed = JSONText(null=True, default=None, help_text="Likewise, those that were cut off")

    created_at = models.DateTimeField(default=now, db_index=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = RunManager()

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(deleted=True), name="deleted_runs")]
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "agent", "idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_run_per_idempotency_key",
            )
        ]

    def __str__(self) -> str:
        return str(self.pk)

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @cached_property
    def definition(self) -> "AgentDefinition":
        from designer.definition.parsing import parse

        return parse(self.revision.definition)

    @property
    def root(self) -> "Run":
        """The run that a person or a trigger started."""
        return self.parent.root if self.parent else self

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def keep_files_in(self, value: object) -> None:
        """Adds every file that the value holds to the run's files, which anyone who sees the run can open."""
        self.files.add(*(file.id for file in files_in(value)))  # type: ignore[arg-type]


class Answer(models.Model):
    """A person's answer to one asking of a Question. The constraint lets the first one win."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="answers")
    step = models.CharField(max_length=100)
    key = models.CharField(max_length=32)
    value = JSONText()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_answer_per_question")]

    def __str__(self) -> str:
        return f"Answer to {self.step}"


show_files_of(lambda user: Run.objects.visible_to(user))
# A run goes on with its own revision's documents, also after the agent has dropped them.
show_files_of(lambda user: Revision.objects.filter(runs__owner=user))
