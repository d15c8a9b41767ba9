"""Recording people's answers, whether they come now or were given in advance."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from designer.definition.values import Value, decode, encode, files_in, public
from designer.errors import UserError
from runs.journal.events import Note, QuestionAnswered
from runs.journal.trace import append_events
from runs.models import Answer, Run
from runs.shapes import AskedQuestion
from runs.steps.contract.questions import read_answer


def record_answer(run: Run, question: AskedQuestion, given: Any, author: User) -> Value:
    """The caller holds the run's row."""
    value = read_answer(question["answer"], question["choices"], given)
    run.answers.create(step=question["step"], key=question["key"], value=encode(value), author=author)
    run.files.add(*(file.id for file in files_in(value)))  # type: ignore[arg-type]
    answered = QuestionAnswered(parent=question["key"][:16], value=public(value), by=author.get_username())
    append_events(run.pk, answered.for_step(question["step"]))
    return value


@transaction.atomic
def answer_to(run: Run, question: AskedQuestion) -> Value:
    """The recorded answer, else the next one given in advance, else None."""
    current = Run.objects.held(run.pk, run.attempt).select_for_update().first()
    if answer := Answer.objects.filter(run=run, key=question["key"]).first():
        return decode(answer.value)  # type: ignore[no-any-return]
    if current is None or not (planned := current.planned_answers.get(question["step"])):
        return None
    given = decode(planned.pop(0))
    current.save(update_fields=["planned_answers"])
    try:
        return record_answer(run, question, given, run.owner)
    except UserError as error:
        message = f"The answer given in advance was not used. {error}"
        append_events(run.pk, Note(parent=question["key"][:16], message=message).for_step(question["step"]))
        return None
