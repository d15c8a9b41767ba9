"""What earlier reviews decided about rows that have come up again unchanged."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.contrib.auth.models import User

from designer.definition.values import fingerprint
from designer.errors import UserError
from runs.models import RowMark, Run
from runs.pages.review.earlier import EarlierReview, earlier_reviews, first_asked
from runs.pages.review.progress import Progress, RowUnderReview
from runs.shapes import ReviewColumn

_Content = tuple[str | frozenset[str], ...]


class _Latest(NamedTuple):
    at: datetime
    review: EarlierReview
    rows: list[RowUnderReview]  # all of its rows with that content


@dataclass(frozen=True)
class Offer:
    reviews: list[EarlierReview]
    marks: list[RowMark]  # unsaved, for the rows that nobody has touched yet
    version: str  # changes if the earlier reviews do

    @property
    def counts(self) -> dict[str, int]:
        decisions = [mark.decision for mark in self.marks]
        words = {"approve": "approved", "reject": "rejected", "": "undecided"}
        return {word: decisions.count(decision) for decision, word in words.items() if decision in decisions}

    @property
    def edited(self) -> int:
        return sum(bool(mark.edits) for mark in self.marks)

    @property
    def added(self) -> int:
        """The rows that the latest reviewer added, which no row here stands for."""
        return sum(row.before is None and any(row.cells) for row in self.reviews[0].rows)


def offer_for(progress: Progress, user: User) -> Offer | None:
    asked = first_asked(progress.run, progress.question)
    if not asked or not (reviews := earlier_reviews(*asked, user)):
        return None
    try:
        latest = _latest_by_content(reviews, progress.columns)
    except UserError:  # one can't be read, as when a limit was lowered since, and it may have overruled the others
        return None
    pairs = [
        (row, old, then.review)
        for content, rows in _by_content(progress.rows(), progress.columns, asked[0]).items()
        # Equal rows pair in order, unless their number has changed: a second copy may be just what is to be rejected.
        if (then := latest.get(content)) and len(then.rows) == len(rows)
        for row, old in zip(rows, then.rows, strict=True)
        if old.is_touched
    ]
    usable = [(mark, by) for row, old, by in pairs if not row.is_touched and (mark := progress.mark_like(row, old))]
    used = {review for _, review in usable}
    version = fingerprint([(row.number, old.decision, old.is_edited and old.cells) for row, old, _ in pairs])
    return Offer([each for each in reviews if each in used], [mark for mark, _ in usable], version) if usable else None


def _latest_by_content(reviews: list[EarlierReview], columns: list[ReviewColumn]) -> dict[_Content, _Latest]:
    latest: dict[_Content, _Latest] = {}
    for review in reviews:
        for content, rows in _by_content(review.rows, columns, review.run).items():
            at = max((review.times[row.number] for row in rows if row.number in review.times), default=None)
            if at and (content not in latest or at > latest[content].at):
                latest[content] = _Latest(at, review, rows)
    return latest


def _by_content(
    rows: list[RowUnderReview], columns: list[ReviewColumn], run: Run
) -> dict[_Content, list[RowUnderReview]]:
    """A row that came from a document is the same only if the document is, whatever its name."""
    documents = [at for at, column in enumerate(columns) if column["type"] == "document"]
    hashes = defaultdict(set)
    for name, sha256 in run.files.values_list("name", "sha256") if documents else ():
        hashes[name].add(sha256)
    found: dict[_Content, list[RowUnderReview]] = defaultdict(list)
    for row in rows:
        if row.before is not None:
            found[(*row.before, *(frozenset(hashes[row.before[at]]) for at in documents))].append(row)
    return found
