"""Finding the earlier reviews of a step, and reading what was done to each of their rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import islice

from django.contrib.auth.models import User
from django.db.models import Max

from designer.definition.values import FileRef, decode
from designer.files.stored_tables import open_table
from designer.models import StoredFile
from runs.engine.answers import table_to_review
from runs.journal.events import QuestionAsked
from runs.journal.trace import read_all
from runs.models import Answer, RowMark, Run
from runs.pages.review.progress import Progress, RowUnderReview
from runs.shapes import AskedQuestion
from runs.steps.question.reviewed import all_alike, read_reviewed

_MOST_READ, _MOST_LOOKED_AT = 5, 50


@dataclass(frozen=True, eq=False)
class EarlierReview:
    run: Run
    question: AskedQuestion
    answer: Answer | None  # None if it was not finished
    at: datetime

    @cached_property
    def rows(self) -> list[RowUnderReview]:
        if self.answer is None:
            return Progress(self.run, self.question).rows()
        table, given = table_to_review(self.question), decode(self.answer.value)
        file = StoredFile.objects.get(pk=given.id) if isinstance(given, FileRef) else None
        read = read_reviewed(table, self.question["columns"], open_table(file)) if file else all_alike(table, given)
        rows = [RowUnderReview(row.number, row.before, row.cells, row.decision) for row in read]
        if file and file.kind != StoredFile.Kind.WORKING:
            # An uploaded table may have been sorted, so what looks like an edit may be another row.
            return [
                replace(row, cells=row.before, decision="") if row.before and row.is_edited else row for row in rows
            ]
        return rows

    @cached_property
    def times(self) -> dict[int, datetime]:
        """When each row was dealt with, by its number."""
        if self.answer:
            return {row.number: self.at for row in self.rows}
        return dict(self.run.row_marks.filter(key=self.question["key"]).made().values_list("number", "changed_at"))


def first_asked(run: Run, question: AskedQuestion) -> tuple[Run, AskedQuestion] | None:
    """A called agent's question also stands on its caller's run, under the caller's step."""
    if "asker" not in question:
        return run, question
    child = Run.objects.filter(pk=question["asker"]["run"]).first()
    own = [each for each in child.questions if each["files"] == question["files"]] if child else []
    return (child, own[0]) if child and own else None


def earlier_reviews(run: Run, question: AskedQuestion, user: User) -> list[EarlierReview]:
    """The latest few of the same step and columns that this person may see."""
    runs = Run.objects.visible_to(user).filter(agent=run.agent_id)
    runs = runs.exclude(origin__in=[origin for origin in Run.TRIALS if origin != run.origin])
    finished = Answer.objects.filter(run__in=runs, step=question["step"]).values_list("created_at", "run", "key")
    begun = RowMark.objects.filter(run__in=runs, step=question["step"]).made()
    unfinished = begun.values("run", "key").annotate(at=Max("changed_at")).values_list("at", "run", "key")
    latest = [*finished.order_by("-created_at")[:_MOST_LOOKED_AT], *unfinished.order_by("-at")[:_MOST_LOOKED_AT]]

    def found() -> Iterator[EarlierReview]:
        for at, run_id, key in sorted(latest, reverse=True)[:_MOST_LOOKED_AT]:
            other = runs.filter(pk=run_id).first() if (run_id, key) != (run.pk, question["key"]) else None
            if other and (asked := _as_shown(other, question["step"], key)) and _names(asked) == _names(question):
                yield EarlierReview(other, asked, other.answers.filter(key=key).select_related("author").first(), at)

    return list(islice(found(), _MOST_READ))


def _as_shown(run: Run, step: str, key: str) -> AskedQuestion | None:
    """None if it was answered in advance, so that nobody saw its rows."""
    asked = (event.data.question for event in read_all(run.events.filter(step=step), QuestionAsked))
    return next((question for question in asked if question["key"] == key), None)


def _names(question: AskedQuestion) -> list[str]:
    return [column["name"] for column in question.get("columns", [])]
