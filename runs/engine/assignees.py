"""Who is asked a Question, and who may answer it."""

from typing import Any

from django.contrib.auth.models import User

from designer.errors import UserError
from designer.fields import storable
from runs.models import Run

# The person who tries a draft or scores it answers its Questions, so that nobody else is shown the draft.
_TRIALS = (Run.Origin.DEBUG, Run.Origin.EVALUATION)


def _person(name: str) -> User | None:
    return User.objects.filter(username__iexact=storable(name.strip()), is_active=True).first() if name else None


def check_assignee(name: str) -> None:
    if name.strip() and not _person(name):
        raise UserError(
            f"A Question is assigned to “{name}”, but nobody with that user name can sign in. "
            "Correct its assignee, leave it empty, or have an admin invite them."
        )


def asked_person(run: Run, question: dict[str, Any]) -> User:
    return (run.origin not in _TRIALS and _person(question.get("assignee", ""))) or run.owner


def assign(run: Run, question: dict[str, Any]) -> None:
    """From now on the assignee sees the run."""
    if (person := asked_person(run, question)) != run.owner:
        run.assignees.add(person)


def answerable_by(run: Run, user: User) -> list[dict[str, Any]]:
    """All of the open questions for someone who controls the run; for anyone else, those put to them."""
    if run.owner_id == user.pk or Run.objects.controllable_by(user).filter(pk=run.pk).exists():
        return list(run.questions)
    return [question for question in run.questions if asked_person(run, question) == user]
