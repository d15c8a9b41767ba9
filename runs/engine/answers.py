"""Recording people's answers, whether they come now or were given in advance."""

from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User
from django.db import transaction

from designer.definition.values import FileRef, Value, decode, encode, fingerprint, public
from designer.errors import UserError
from designer.models import StoredFile
from runs.engine.files import FileAccess
from runs.engine.inputs import file_if_an_id
from runs.journal.events import Note, QuestionAnswered
from runs.journal.trace import append_events
from runs.models import Answer, Run
from runs.shapes import AskedQuestion
from runs.steps.contract.questions import read_answer

if TYPE_CHECKING:
    from designer.formats.tables import Table


def table_to_review(question: AskedQuestion) -> "Table":
    from designer.files.stored_tables import open_table

    return open_table(StoredFile.objects.get(pk=question["files"][0]["id"]))


def checked_answer(question: AskedQuestion, given: Any, author: User) -> Value:
    """An edited table is checked whole, because an answer that has been recorded can't be given again."""
    if question["answer"] != "rows":
        return read_answer(question["answer"], question["choices"], given)
    from runs.steps.question.reviewed import read_reviewed

    files = FileAccess(author)
    value = read_answer("rows", [], file_if_an_id(given, files))
    if isinstance(value, FileRef):
        read_reviewed(table_to_review(question), question["columns"], files.open_table(value))
    return value


def record_answer(run: Run, question: AskedQuestion, given: Any, author: User) -> Value:
    """The caller must have locked the run's row."""
    value = checked_answer(question, given, author)
    run.row_marks.filter(key=question["key"]).delete()
    run.answers.create(step=question["step"], key=question["key"], value=encode(value), author=author)
    run.keep_files_in(value)
    answered = QuestionAnswered(parent=question["key"][:16], value=public(value), by=author.get_username())
    append_events(run.pk, answered.for_step(question["step"]))
    return value


@transaction.atomic
def key_of_review(run: Run, step: str, key: str) -> str:
    """The key under which to have a table reviewed: a new one if its earlier review may have been overruled since.

    That happens when a correction is taken back, and the table is again as it once was.
    """
    if Run.objects.held(run.pk, run.attempt).select_for_update().first():
        run.results.filter(step=step).delete()  # so that the step runs, and comes here, when such a table returns
    answers, marks = run.answers.filter(step=step), run.row_marks.filter(step=step).made()
    while (answer := answers.filter(key=key).first()) and (
        answers.filter(pk__gt=answer.pk).exists() or marks.filter(changed_at__gt=answer.created_at).exists()
    ):
        key = key[:16] + fingerprint(key)[:16]  # it still starts with the step's span
    return key


@transaction.atomic
def answer_to(run: Run, question: AskedQuestion) -> Value:
    """The recorded answer, else the next one given in advance, else None.

    If an answer given in advance is not used, the reason is stored with the question.
    """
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
        question["unused_answer"] = message = f"The answer given in advance was not used. {error}"
        append_events(run.pk, Note(parent=question["key"][:16], message=message).for_step(question["step"]))
        return None
