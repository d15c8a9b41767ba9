"""Who is asked a Question, and who may answer it."""

from django.contrib.auth.models import User

from designer.accounts.usernames import person_named
from designer.definition.document import AgentDefinition
from designer.errors import UserError
from runs.engine.permission import may_spend
from runs.models import Run
from runs.shapes import AskedQuestion


def _person(name: str) -> User | None:
    person = person_named(name)
    return person if person and person.is_active else None


def assignees_of(definition: AgentDefinition) -> list[User]:
    people = (_person(step.question.assignee) for step in definition.steps if step.question)
    return list(dict.fromkeys(filter(None, people)))


def check_assignee(name: str) -> None:
    if name.strip() and not _person(name):
        raise UserError(
            f"A Question is assigned to “{name}”, but nobody with that user name can sign in. "
            "Correct its assignee, leave it empty, or have an admin invite them."
        )


def _assignee(run: Run, question: AskedQuestion) -> User | None:
    """In a Debug run or an evaluation the starter answers every Question, so that no assignee sees a draft agent."""
    return None if run.origin in Run.TRIALS else _person(question.get("assignee", ""))


def own_questions(run: Run) -> list[AskedQuestion]:
    """Leaves out questions forwarded from a child run: the inbox and e-mails get those from the child itself."""
    return [question for question in run.questions if "asker" not in question]


def asked_person(run: Run, question: AskedQuestion) -> User:
    return _assignee(run, question) or run.owner


def assign(run: Run, question: AskedQuestion) -> None:
    """From now on the assignee sees the run."""
    if (person := asked_person(run, question)) != run.owner:
        run.assignees.add(person)


def answerable_by(run: Run, user: User) -> list[AskedQuestion]:
    """All open questions if the person may start or resume the run; otherwise only those assigned to them."""
    if not run.questions:
        return []
    controls = run.owner_id == user.pk or Run.objects.controllable_by(user).filter(pk=run.root.pk).exists()
    if controls and may_spend(run.revision, user):
        return list(run.questions)
    return [question for question in run.questions if _assignee(run, question) == user]
