"""Tracing an output back: to the run that made it, and each of its rows to the request that answered it."""

from collections.abc import Callable, Sequence

from django.contrib.auth.models import User
from django.db.models import Sum

from designer.formats.tables import Table, column_labels
from designer.models import StoredFile
from evaluations.scoring.lines import UNKNOWN, Origin
from runs.journal.events import BatchStarted, Note
from runs.journal.trace import read_all
from runs.models import ModelRequest, Run

Tracer = Callable[[int, Sequence[str]], Origin]  # takes a row's number and its cells
_Record = tuple[int, str, str | None, tuple[str, ...]]  # a batch row's number, request, error and original cells

_MADE = (StoredFile.Kind.DELIVERED, StoredFile.Kind.WORKING)


def find_maker(file: StoredFile, user: User) -> tuple[Run, StoredFile] | None:
    """The run that gave a file with this content, and its own copy. One that paid for the answers comes first."""
    copies = {str(copy.pk): copy for copy in StoredFile.objects.filter(sha256=file.sha256, kind__in=_MADE)}
    runs = Run.objects.visible_to(user).filter(files__in=copies.values()).order_by("created_at")
    for run in runs.select_related("revision").iterator():
        for output in run.outputs:
            if copy := next((copies[each["id"]] for each in output["files"] if each["id"] in copies), None):
                return run, copy
    return None


def origin_of_run(run: Run | None) -> Origin:
    """For a text or a whole file: the run's time and tokens."""
    if run is None:
        return UNKNOWN
    if run.attempt == 1 and run.started_at and run.finished_at:
        seconds = (run.finished_at - run.started_at).total_seconds()
    else:  # its clock also ran while it stood still
        seconds = run.requests.aggregate(all=Sum("seconds"))["all"] or 0
    return Origin({"run": str(run.pk)}, round(seconds * 1000), None, run.tokens)


def renamed_columns(run: Run) -> dict[str, str]:
    """The new columns that a batch wrote as NAME_2, by their folded names."""
    notes = [event.data.details for event in read_all(run.events.all(), Note)]
    return {note["column"].strip().casefold(): note["written_as"] for note in notes if "written_as" in note}


def row_tracer(run: Run | None, table: Table, compared: Sequence[str]) -> Tracer:
    """A row is known by its original cells, so it is found after a sort, a filter or a split too."""
    elsewhere = Origin({"run": str(run.pk)}) if run else UNKNOWN
    if run is None or not (batch := _batch_behind(run, table, compared)):
        return lambda number, cells: elsewhere

    old = column_labels(batch.header)
    shared = [(at, table.labels.index(label)) for at, label in enumerate(old) if label in table.labels]
    records = run.rows.filter(batch=batch.parent).order_by("number")
    requests = ModelRequest.objects.filter(pk__in=records.values("request"))
    usage = {
        request: (round(seconds * 1000), rows, round((prompt + reply) / max(rows, 1)))
        for request, seconds, rows, prompt, reply in requests.values_list(
            "pk", "seconds", "rows", "prompt_tokens", "completion_tokens"
        )
    }
    in_order: list[_Record] = []  # one for each row that the batch wrote
    by_cells: dict[tuple[str, ...], _Record | None] = {}
    has_all_cells, many = len(shared) == len(old), batch.many
    fields = ["number", "cells", "request", "error", *["answer"] * many]
    for number, cells, request, error, *answer in records.values_list(*fields).iterator():
        known = tuple([cells[at] for at, _ in shared])
        record = number, request, error, known
        in_order += [record] * (len(answer[0]) or 1 if many else 1)
        # Equal rows share one answer. Rows that only look equal, since columns were dropped, can't be told apart.
        by_cells[known] = by_cells.get(known, record) if has_all_cells or known not in by_cells else None
    is_whole = has_all_cells and table.info.rows == len(in_order)
    run_id = str(run.pk)

    def trace_row(number: int, cells: Sequence[str]) -> Origin:
        found = by_cells.get(tuple([cells[at] for _, at in shared]))
        # Its place tells equal rows apart, and finds one that Excel shows otherwise than it was written.
        if is_whole and (in_order[number - 1][3] == found[3] if found else table.info.kind == "xlsx"):
            found = in_order[number - 1]
        if found is None:
            return elsewhere
        trace = {"run": run_id, "batch": batch.parent, "row": found[0]}
        latency_ms, pack, tokens = usage.get(found[1], (None, None, None))
        return Origin(trace, latency_ms, pack, tokens, found[2])

    return trace_row


def _batch_behind(run: Run, table: Table, compared: Sequence[str]) -> BatchStarted | None:
    """The last batch that wrote a compared column, or else any column of this table."""
    batches = [event.data for event in reversed(read_all(run.events.all(), BatchStarted))]
    for wanted in (compared, table.labels):
        for batch in batches:
            if any(column["name"] in wanted for column in batch.columns):
                return batch
    return None
