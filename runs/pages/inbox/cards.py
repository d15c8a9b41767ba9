"""What an inbox lists, and what has changed since it was drawn."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Max, Q, QuerySet

from designer.definition.values import fingerprint
from runs.engine.assignees import answerable_by, asked_person, own_questions
from runs.journal.events import QuestionAsked
from runs.models import Run
from runs.pages.lists.rows import ListedRun
from runs.shapes import AskedQuestion

_ENOUGH_TO_ASK = ("owner", "origin", "parent", "questions", "revision")


@dataclass(frozen=True)
class Card:
    run: Run
    questions: list[AskedQuestion]

    @property
    def subject(self) -> str:
        return ListedRun(self.run).subject

    @property
    def state(self) -> str:
        """Differs whenever the card must be drawn again."""
        return fingerprint([question["key"] for question in self.questions] or self.run.status)[:8]


def open_questions(user: User) -> dict[UUID, int]:
    """How many each run has, of the user's own runs and those that ask them. A run may ask while it is at work."""
    asking = Run.objects.filter(status__in=[Run.Status.WAITING, *Run.ACTIVE]).exclude(questions=[])
    theirs = asking.filter(Q(owner=user) | Q(pk__in=Run.objects.filter(assignees=user))).only(*_ENOUGH_TO_ASK)
    answerable = ((run, [each for each in answerable_by(run, user) if each in own_questions(run)]) for run in theirs)
    return {
        run.pk: len(questions)
        for run, questions in answerable
        if any(run.owner_id == user.pk or asked_person(run, question) == user for question in questions)
    }


def longest_waiting_first(runs: QuerySet[Run]) -> QuerySet[Run]:
    asked_at = Max("events__at", filter=Q(events__type=QuestionAsked.type))
    return runs.select_related("agent", "owner").annotate(asked_at=asked_at).order_by("asked_at", "pk")


def shown_states(written: list[str]) -> dict[UUID, str]:
    """From the `RUN:STATE` that each card on the page reports."""
    states = {}
    for run_id, _, state in (each.partition(":") for each in written):
        with suppress(ValueError):
            states[UUID(run_id)] = state
    return states
