"""A run's batches, as its `batch.started` events describe them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Count, Max, Q, QuerySet
from django.http import Http404
from django.utils.text import capfirst

from designer.definition.base import Step
from designer.definition.columns import LEARNED, Column
from designer.formats.tables import column_labels, find_column
from runs.journal.events import BatchStarted
from runs.journal.trace import read_all
from runs.models import Correction, RowRecord, Run


@dataclass
class Batch:
    run: Run
    step: Step
    span: str
    started: BatchStarted
    label: str
    replaced: bool  # its step has since run on other inputs

    @cached_property
    def columns(self) -> list[Column]:
        return [Column(**column) for column in self.started.columns]

    @cached_property
    def labels(self) -> list[str]:
        return column_labels(self.started.header)

    @cached_property
    def sent(self) -> list[int]:
        """The places of the columns that the model saw."""
        fills, header = self.step.fills, self.started.header
        named = fills.seen if fills else []
        return list(dict.fromkeys(find_column(header, name, "") for name in named)) or list(range(len(header)))

    @cached_property
    def label_columns(self) -> list[int]:
        """The new columns in which a row can be compared with similar rows."""
        if self.started.many or self.started.documents:
            return []
        # A lookup's NAME_match is a choice too, but code makes it.
        matches = {at + 1 for at, column in enumerate(self.columns) if column.type == "lookup"}
        kinds = ("choice", "multi_choice", "boolean")
        by_code = {*matches, self.answered_by}
        return [at for at, column in enumerate(self.columns) if column.type in kinds and at not in by_code]

    @property
    def answered_by(self) -> int | None:
        """The place of that column, in a batch that learns."""
        return len(self.columns) - 1 if self.started.learns else None

    def is_learned(self, record: RowRecord) -> bool:
        return self.started.learns and self.lines_of(record)[0][-1] == LEARNED

    @property
    def can_teach(self) -> bool:
        fills = self.step.fills
        return bool(fills and fills.examples and fills.columns) and not (self.started.documents or self.replaced)

    @property
    def total(self) -> int:
        return self.started.total

    @property
    def decimal_comma(self) -> bool:
        return self.started.decimal_comma

    @property
    def rows(self) -> QuerySet[RowRecord]:
        return self.run.rows.filter(batch=self.span)

    @property
    def corrections(self) -> QuerySet[Correction]:
        return self.run.corrections.filter(batch=self.span)

    @cached_property
    def counts(self) -> dict[str, int]:
        rows = self.rows.aggregate(all=Count("pk"), failed=Count("error"), reused=Count("pk", filter=Q(reused=True)))
        changed = self.corrections.aggregate(
            corrected=Count("number", distinct=True), newest=Max("pk"), pending=Count("pk", filter=Q(pending=True))
        )
        return rows | changed | {"done": rows["all"] - rows["failed"], "unasked": max(self.total - rows["all"], 0)}

    def document_of(self, record: RowRecord) -> dict[str, Any] | None:
        """The file that a row stands for, in a batch of documents."""
        documents = self.started.documents
        return documents[record.number - 1] if documents else None

    def lines_of(self, record: RowRecord) -> list[list[str]]:
        """A row that failed, or gave no output row, still has one line of empty new cells."""
        return record.answer or [[""] * len(self.columns)]


def batches_of(run: Run) -> list[Batch]:
    """In the order in which they last started."""
    latest: dict[str, tuple[Step, BatchStarted]] = {}
    for event in read_all(run.events.all(), BatchStarted):
        latest.pop(event.data.parent, None)
        latest[event.data.parent] = run.definition.steps_by_id[event.step], event.data
    batches = []
    for span, (step, data) in latest.items():
        spans = [other for other, (its_step, _) in latest.items() if its_step is step]
        replaced = not step.tool_of and span != spans[-1]
        kind = "call" if step.tool_of else "version"
        label = f"{step.label}, {kind} {spans.index(span) + 1}" if len(spans) > 1 else step.label
        batches.append(Batch(run, step, span, data, capfirst(label), replaced))
    return batches


def choose_batch(batches: list[Batch], wanted: str) -> Batch | None:
    """`wanted` is a batch's span or a step's id. Without it, or if there is none such, the first that still counts."""
    named = [batch for batch in batches if wanted in (batch.span, batch.step.id)]
    return named[-1] if named else next((batch for batch in batches if not batch.replaced), None)


def batch_or_404(run: Run, span: str) -> Batch:
    for batch in batches_of(run):
        if batch.span == span:
            return batch
    raise Http404
