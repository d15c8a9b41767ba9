from collections.abc import Iterator
from contextlib import closing
from itertools import compress
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import trigger_client_event

from designer.files.stored_tables import has_originals, open_table
from designer.formats.tables import TableInfo, csv_chunks, new_column_names
from designer.models import StoredFile
from designer.web.access import editable_agent
from designer.web.http import Request
from runs.access import controllable_run, may_control, run_changed, visible_run
from runs.engine.row_book import corrections_of
from runs.models import RowRecord
from runs.pages.exchanges import exchange_context
from runs.pages.grid import changes, ranking, teaching
from runs.pages.grid.batches import Batch, batch_or_404
from runs.pages.grid.charts import MOST_ROWS, charts_of
from runs.pages.grid.excerpts import excerpt_of
from runs.pages.grid.filters import RowFilter
from runs.pages.grid.table import row_number, visible_requests
from runs.pages.spreadsheets import streamed, xlsx_response
from runs.steps.contract.rows import with_corrections


@require_GET
def charts(request: Request, run_id: UUID, span: str) -> HttpResponse:
    batch = batch_or_404(visible_run(request, run_id), span)
    context = {"run": batch.run, "charts": charts_of(RowFilter.from_query(batch, request.GET))}
    return render(request, "runs/grid/_charts.html", context | {"only_first": batch.total > MOST_ROWS and MOST_ROWS})


@require_http_methods(["GET", "POST"])
def row(request: Request, run_id: UUID, span: str, number: int) -> HttpResponse:
    """The row's drawer. A POST saves its corrections, then shows the row named by `go`, or closes."""
    batch = batch_or_404((controllable_run if request.method == "POST" else visible_run)(request, run_id), span)
    record = get_object_or_404(batch.rows, number=number)
    fields = changes.fields_of(batch, record)
    if request.method == "GET":
        return _drawer(request, batch, record, fields)

    typed = {name: "; ".join(filter(None, values)) for name, values in request.POST.lists()}
    if not changes.save_corrections(batch, record, fields, typed, request.user):
        return _drawer(request, batch, record, fields, status=422)
    if following := batch.rows.filter(number=row_number(request.POST.get("go", "")) or 0).first():
        response = _drawer(request, batch, following, changes.fields_of(batch, following))
    else:
        response = trigger_client_event(HttpResponse(status=204), "close-dialog")
    return trigger_client_event(response, "rows-changed")


def _drawer(
    request: Request, batch: Batch, record: RowRecord, fields: list[changes.Field], status: int = 200
) -> HttpResponse:
    shown = RowFilter.from_query(batch, request.GET)
    context: dict[str, Any] = {
        "run": batch.run,
        "batch": batch,
        "shown": shown,
        "record": record,
        "originals": zip(batch.labels, record.cells, strict=False),
        "fields": fields,
        "document": batch.document_of(record),
        "learned": batch.is_learned(record),
        "many_lines": len(record.answer) > 1,
        "editable": not batch.replaced and may_control(request, batch.run),
        "previous": shown.numbers(before=record.number).last(),
        "next": shown.numbers(after=record.number).first(),
    }
    if shown.ranks is not None and (rank := shown.ranks.filter(number=record.number).first()):
        context |= {"rank": rank, "neighbours": ranking.neighbours_of(batch, rank)}
    if exchange := visible_requests(request.user).filter(pk=record.request).first():
        context |= exchange_context(exchange)
        context["excerpt"] = excerpt_of(batch, record, exchange, context["prompts"][-1].text)
    return render(request, "runs/grid/_row.html", context, status=status)


@require_http_methods(["GET", "POST"])
def rebuild(request: Request, run_id: UUID, span: str) -> HttpResponse:
    batch = batch_or_404(controllable_run(request, run_id), span)
    if request.method == "GET":
        context = {"changes": changes.pending_changes(batch)}
        return render(request, "runs/grid/_rebuild.html", _consequences(batch) | context)
    changes.rebuild(batch, request.user)
    return run_changed(request, batch.run)


@require_POST
def discard(request: Request, run_id: UUID, span: str) -> HttpResponse:
    batch = batch_or_404(controllable_run(request, run_id), span)
    waiting = batch.corrections.filter(pending=True)
    if (newest := row_number(request.GET.get("newest", ""))) and waiting.filter(pk__gt=newest).exists():
        messages.warning(request, "Nothing was discarded: more corrections have been made since. Look at them first.")
        return run_changed(request, batch.run)
    waiting.delete()
    messages.info(request, "The corrections were discarded. The file is as it was.")
    return run_changed(request, batch.run)


@require_http_methods(["GET", "POST"])
def ask_again(request: Request, run_id: UUID, span: str) -> HttpResponse:
    batch = batch_or_404(controllable_run(request, run_id), span)
    numbers = _chosen(request.GET if request.method == "GET" else request.POST)
    if request.method == "GET":
        context = {"numbers": numbers, "dropped": batch.corrections.filter(number__in=numbers).count()}
        return render(request, "runs/grid/_ask_again.html", _consequences(batch) | context)
    changes.ask_again(batch, request.user, numbers)
    return trigger_client_event(run_changed(request, batch.run), "rows-asked")


@require_POST
def rank(request: Request, run_id: UUID, span: str) -> HttpResponse:
    ranking.start_ranking(batch_or_404(visible_run(request, run_id), span))
    return trigger_client_event(HttpResponse(status=204), "rows-ranking")


@require_http_methods(["GET", "POST"])
def teach(request: Request, run_id: UUID, span: str) -> HttpResponse:
    batch = batch_or_404(visible_run(request, run_id), span)
    agent = editable_agent(request, batch.run.agent_id)
    context: dict[str, Any] = {"run": batch.run, "batch": batch, "agent": agent}
    if request.method == "GET":
        context |= {"lesson": teaching.lesson_of(batch, agent), "readers": teaching.readers_of(agent, request.user)}
        return render(request, "runs/grid/_teach.html", context)
    numbers = {row_number(text) for text in request.POST.getlist("row")}
    return render(request, "runs/grid/_taught.html", context | {"count": teaching.teach(batch, numbers, request.user)})


def _chosen(query: QueryDict) -> list[int]:
    return sorted({number for text in query.get("rows", "").split(",") if (number := row_number(text))})


def _consequences(batch: Batch) -> dict[str, Any]:
    later = changes.later_steps(batch)
    costs = any(each.step.uses_model for each in later)
    return {"run": batch.run, "batch": batch, "later_steps": later, "later_costs": costs}


@require_GET
def download(request: Request, run_id: UUID, span: str, kind: str) -> HttpResponseBase:
    """The rows that the filters leave, as the grid shows them. If any of them failed, a last column says why."""
    if kind not in ("csv", "xlsx"):
        raise Http404
    run = visible_run(request, run_id)
    shown = RowFilter.from_query(batch := batch_or_404(run, span), request.GET)
    header = [*batch.started.header, *(column.name for column in batch.columns)]
    pending = corrections_of(run, span, pending=True)
    by_hand = batch.corrections.filter(pending=True).values("number")
    failed = shown.rows.filter(error__isnull=False).exclude(number__in=by_hand)
    reason = new_column_names(header, ["reason"]) if failed.exists() else []

    source = run.files.filter(pk__in=[batch.started.source.get("id")]).first()

    def rows() -> Iterator[list[str]]:
        for record in _with_originals(shown.each_row(), source if kind == "xlsx" else None):
            saved = lines = batch.lines_of(record)
            if record.number in pending:
                lines, record.error = with_corrections(saved, pending[record.number], batch.columns), None
            for line in compress(lines, map(shown.keeps_line, saved)):
                yield [*record.cells, *line, *(record.error or "" for _ in reason)]

    stem = PurePosixPath(source.name).stem if source else "rows"
    words = [stem, batch.step.id, "partial" * bool(batch.counts["unasked"]), "filtered" * shown.narrows]
    name = f"{'-'.join(filter(None, words))}.{kind}"
    if kind == "xlsx":
        types = {column.name: column.type for column in batch.columns}
        return xlsx_response(name, header + reason, rows(), types, batch.decimal_comma)
    like = TableInfo.from_json(source.metadata["table"]) if source and "table" in source.metadata else None
    return streamed(name, csv_chunks(header + reason, rows(), like, len(batch.labels)))


def _with_originals(records: Iterator[RowRecord], source: StoredFile | None) -> Iterator[RowRecord]:
    """A record holds only text. The values, formats and links of a workbook's cells are read from it again."""
    if not (source and has_originals(source)):
        yield from records
        return
    with closing(open_table(source).rows()) as rows:
        numbered = enumerate(rows, 1)
        for record in records:
            cells = next((cells for number, cells in numbered if number == record.number), None)
            record.cells = cells if cells == record.cells else record.cells
            yield record
