"""Changing a batch's rows: corrections by hand, and asking the model again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Sum

from designer.definition.base import Step
from designer.definition.columns import Column
from designer.definition.values import fingerprint
from designer.errors import Conflict, UserError
from designer.fields import storable
from designer.files.stored_tables import open_table
from designer.formats.tables import find_column
from designer.wording import clipped
from runs.engine.control import redo_step
from runs.engine.row_book import asked_again_key
from runs.journal.events import RowsCorrected, RowsRetried
from runs.models import Correction, RowRecord
from runs.pages.grid.batches import Batch, batches_of
from runs.pages.grid.table import latest_corrections
from runs.steps.quotes import as_document, page_of
from runs.steps.typed_values import Rejected, cell_text, read_cell

if TYPE_CHECKING:
    from designer.formats.documents import Document


@dataclass
class Field:
    """One new cell in the row's form."""

    line: int
    index: int
    column: Column
    in_file: str
    correction: Correction | None
    text: str
    following: str  # the next cell: in a batch of documents, a quote's page
    error: str = ""

    def __post_init__(self) -> None:
        # The form sends this back, which tells an edit from a value that someone else has changed since.
        self.saved_mark = _mark(self.text)

    @property
    def name(self) -> str:
        return f"cell-{self.line}-{self.index}"

    @property
    def options(self) -> list[str]:
        return ["true", "false"] if self.column.type == "boolean" else self.column.choices

    @property
    def picked(self) -> list[str]:
        return self.text.split("; ")


def fields_of(batch: Batch, record: RowRecord) -> list[Field]:
    corrections = latest_corrections(batch, [record.number])
    fields = []
    for line, cells in enumerate(batch.lines_of(record)):
        for index, (column, cell) in enumerate(zip(batch.columns, cells, strict=True)):
            if index == batch.answered_by:  # a record of what happened, so not for correcting
                continue
            made = corrections.get((record.number, line, index))
            text = made.value if made and made.pending else cell
            fields.append(Field(line, index, column, cell, made, text, "".join(cells[index + 1 : index + 2])))
    return fields


def save_corrections(batch: Batch, record: RowRecord, fields: list[Field], typed: dict[str, str], user: User) -> bool:
    """Keep the changed cells as pending corrections. False means that none was kept, and the fields say why."""
    _check_current(batch)
    drawn = {field.name: typed.get(f"was-{field.name}", field.saved_mark) for field in fields}
    changed = [
        field
        for field in fields
        if _mark(typed.get(field.name, field.text)) not in (field.saved_mark, drawn[field.name])
    ]
    for field in changed:
        if drawn[field.name] != field.saved_mark:
            now = f"“{clipped(field.text, 200)}”" if field.text else "empty"
            field.error = f"This cell has become {now} since you opened the row. Save again to put yours in its place."
        field.text = _one_way(typed[field.name])
    _read_changed(batch, record, fields, changed)
    by_hand = not record.answer and any(field.text for field in fields)
    if by_hand:
        for field in fields:
            if not (field.text or field.column.may_be_empty):
                field.error = f"The model gave nothing for this row, so {field.column.name} needs a value too."
    if not changed or any(field.error for field in fields):
        return not changed
    with transaction.atomic():
        for field in changed if record.answer else fields:
            place = {"batch": batch.span, "number": record.number, "line": field.line, "column": field.index}
            batch.run.corrections.filter(**place, pending=True).delete()
            # The batch takes a failed row as answered once each required column has a correction, even an empty one.
            if field.text != field.in_file or (by_hand and not field.column.optional):
                batch.run.corrections.create(**place, value=field.text, before=field.in_file, author=user, pending=True)
    return True


def _read_changed(batch: Batch, record: RowRecord, fields: list[Field], changed: list[Field]) -> None:
    """Give each changed field its text as the batch would write it, or its error. A quote's page changes with it."""
    quotes = [field for field in changed if field.column.type == "quote"]
    source = _quoted_text(batch, record) if quotes else None
    # A person can quote a scanned page that the code could not read.
    checked = source if source and not any(page.unread for page in source.pages) else None
    for field in changed:
        column = _with_master_list(batch, field.column)
        try:
            field.text = read_cell(column, field.text, batch.decimal_comma, checked)
        except Rejected as reason:
            field.error = _not_listed(field.text, column.choices) if column.type == "lookup" else str(reason)
    for quote in quotes if batch.document_of(record) else []:
        if not quote.error and (page := fields[fields.index(quote) + 1]) not in changed:
            page.text = cell_text(page_of(source, quote.text) if source and quote.text else None)
            changed.append(page)


def _quoted_text(batch: Batch, record: RowRecord) -> "Document | None":
    if not (document := batch.document_of(record)):
        return as_document(record.cells)
    from designer.files.stored_documents import read_document

    try:
        return read_document(batch.run.files.get(pk=document["id"]))
    except UserError:  # that is why its row failed, and is filled in by hand
        return None


def _with_master_list(batch: Batch, column: Column) -> Column:
    if column.type != "lookup":
        return column
    table = open_table(batch.run.files.get(pk=column.table))
    index = find_column(table.info.header, column.column, table.name)
    return column.model_copy(update={"choices": list({row[index].strip() for row in table.rows()})})


def _not_listed(text: str, names: list[str]) -> str:
    from rapidfuzz import process, utils

    typed = clipped(text, 200)
    close = process.extract(typed, sorted(names), processor=utils.default_process, limit=3, score_cutoff=70)
    advice = f"Did you mean {' or '.join(f'“{name}”' for name, *_ in close)}?" if close else "Empty it for no match."
    return f"“{typed}” is not on the master list. {advice}"


def _one_way(text: str) -> str:
    """A browser sends every line break as CRLF, and a page can't hold NUL: neither is a change."""
    return storable(text).replace("\r\n", "\n").replace("\r", "\n")


def _mark(text: str) -> str:
    return fingerprint(_one_way(text))


def pending_changes(batch: Batch) -> list[dict[str, Any]]:
    pending = batch.corrections.filter(pending=True).select_related("author").order_by("number", "line", "column")
    return [
        {
            "id": each.pk,
            "row": each.number,
            "line": each.line + 1,
            "column": batch.columns[each.column].name,
            "before": each.before,
            "after": each.value,
            "by": each.author.get_username(),
        }
        for each in pending
    ]


@transaction.atomic
def rebuild(batch: Batch, user: User) -> None:
    _check_current(batch)
    if not (changes := pending_changes(batch)):
        raise Conflict("There are no corrections waiting. They may have been put into the file already.")
    batch.corrections.filter(pk__in=[change.pop("id") for change in changes]).update(pending=False)
    batch.run.results.filter(key=asked_again_key(batch.span)).delete()  # a rebuild asks for no finished row
    _redo(batch, user, RowsCorrected(parent=batch.span, by=user.get_username(), changes=changes))


@transaction.atomic
def ask_again(batch: Batch, user: User, numbers: list[int]) -> None:
    """With no numbers, it is the rows that failed. A row keeps its answer and corrections until it has a new answer."""
    _check_current(batch)
    chosen = batch.rows.filter(number__in=numbers) if numbers else batch.rows.filter(error__isnull=False)
    if not (count := chosen.count()):
        raise UserError("No row has failed, and none is chosen. Tick the rows to ask again.")
    batch.run.saved_answers.filter(key__in=chosen.filter(error__isnull=False).values("key")).delete()
    rows = list(chosen.values_list("number", "request")) if numbers else []
    fields = {"step": batch.step.id, "value": rows, "whole_step": False, "unfinished": False}
    batch.run.results.update_or_create(key=asked_again_key(batch.span), defaults=fields)
    why = RowsRetried(parent=batch.span, by=user.get_username(), count=count, rows=numbers or "those that failed")
    _redo(batch, user, why)


def _redo(batch: Batch, user: User, why: RowsCorrected | RowsRetried) -> None:
    redo_step(batch.run, user, batch.step.id, why.for_step(batch.step.id))


def _check_current(batch: Batch) -> None:
    if batch.replaced:
        raise Conflict("This step has since run on other inputs. Change the rows of its latest version.")


@dataclass(frozen=True)
class LaterStep:
    step: Step
    used: dict[str, Any]  # its `requests`, `tokens` and `cost` in this run so far
    corrections: int


def later_steps(batch: Batch) -> list[LaterStep]:
    """The steps that may run again when this batch's file changes."""
    run, agent = batch.run, batch.run.definition
    first = batch.step.tool_of or batch.step.id
    steps = [step for step in agent.steps if step.id == batch.step.tool_of or first in agent.upstream(step.id)]
    by_step = run.requests.filter(step__in=[step.id for step in steps]).values("step")
    totals = by_step.annotate(
        requests=Count("pk"), tokens=Sum("prompt_tokens") + Sum("completion_tokens"), spent=Sum("cost")
    )
    used = {each["step"]: dict(each) for each in totals}
    current = {other.step.id: other for other in batches_of(run)}
    return [
        LaterStep(step, used.get(step.id, {}), current[step.id].corrections.count() if step.id in current else 0)
        for step in steps
    ]
