"""What an earlier review of the same step decided about rows that have come up again unchanged."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef

from designer.definition.values import FileRef, decode, fingerprint
from designer.errors import UserError
from runs.engine.answers import table_to_review
from runs.engine.files import FileAccess
from runs.journal.events import QuestionAsked
from runs.journal.trace import read_all
from runs.models import Answer, RowMark, Run
from runs.pages.review.progress import Progress, RowUnderReview
from runs.shapes import AskedQuestion
from runs.steps.question.reviewed import all_alike, read_reviewed

_MOST_REVIEWS = 5  # each is read whole


@dataclass(frozen=True)
class EarlierReview:
    run: Run
    question: AskedQuestion
    answer: Answer | None  # None if it was not finished

    def rows(self) -> list[RowUnderReview]:
        if self.answer is None:
            return Progress(self.run, self.question).rows()
        table, given = table_to_review(self.question), decode(self.answer.value)
        if isinstance(given, FileRef):
            rows = read_reviewed(table, self.question["columns"], FileAccess(self.run.owner).open_table(given))
        else:
            rows = all_alike(table, str(given))
        return [RowUnderReview(row.number, row.before, row.cells, row.decision) for row in rows]


@dataclass(frozen=True)
class Offer:
    review: EarlierReview
    marks: list[RowMark]  # unsaved, for the rows that nobody has touched yet
    added: int  # rows that the earlier reviewer added, which no row here stands for

    @property
    def counts(self) -> dict[str, int]:
        decisions = [mark.decision for mark in self.marks]
        edited = sum(bool(mark.edits) for mark in self.marks)
        return {"approved": decisions.count("approve"), "rejected": decisions.count("reject"), "edited": edited}

    @property
    def source(self) -> str:
        """Tells whether this is still the review that a page offered."""
        return fingerprint(str(self.review.run.pk), self.review.question["key"])


def offer_for(progress: Progress, user: User) -> Offer | None:
    """From the latest review that had any of these rows. An older one may have been overruled, so it is not used."""
    rows = progress.rows()
    for review in islice(_earlier_reviews(progress, user), _MOST_REVIEWS):
        try:
            earlier = review.rows()
        except UserError:  # as when a limit has been lowered since
            continue
        if pairs := [(row, old) for row, old in _pairs(rows, earlier) if old.is_touched]:
            marks = [mark for row, old in pairs if not row.is_touched and (mark := progress.mark_like(row, old))]
            added = sum(row.before is None and any(row.cells) for row in earlier)
            return Offer(review, marks, added) if marks else None
    return None


def _earlier_reviews(progress: Progress, user: User) -> Iterator[EarlierReview]:
    """Those with the same columns in which any work was done: this run's, then other runs', latest first."""
    here, step = progress.run, progress.question["step"]
    is_answered = Exists(Answer.objects.filter(run=OuterRef("pk"), step=step))
    is_begun = Exists(RowMark.objects.filter(run=OuterRef("pk")))
    others = Run.objects.visible_to(user).filter(is_answered | is_begun, agent=here.agent_id).exclude(pk=here.pk)
    for run in [here, *others.exclude(origin=Run.Origin.EVALUATION).order_by("-created_at")[:_MOST_REVIEWS]]:
        asked = [event.data.question for event in reversed(read_all(run.events.filter(step=step), QuestionAsked))]
        for key, question in {question["key"]: question for question in asked}.items():
            if _names(question) != _names(progress.question) or (run, key) == (here, progress.question["key"]):
                continue
            answer = run.answers.filter(key=key).select_related("author").first()
            if answer or run.row_marks.filter(key=key).exists():
                yield EarlierReview(run, question, answer)


def _names(question: AskedQuestion) -> list[str]:
    return [column["name"] for column in question.get("columns", [])]


def _pairs(now: list[RowUnderReview], then: list[RowUnderReview]) -> Iterator[tuple[RowUnderReview, RowUnderReview]]:
    """Equal rows pair in order, unless their number has changed: a second copy may be just what is to be rejected."""
    earlier = _by_cells(then)
    for cells, rows in _by_cells(now).items():
        if len(earlier.get(cells, ())) == len(rows):
            yield from zip(rows, earlier[cells], strict=True)


def _by_cells(rows: list[RowUnderReview]) -> dict[tuple[str, ...], list[RowUnderReview]]:
    found = defaultdict(list)
    for row in rows:
        if row.before is not None:
            found[tuple(row.before)].append(row)
    return found
