"""An evaluation run's page: its progress, and then its summary, rows and confusion matrix."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from designer.formats.names import name_part
from designer.formats.tables import csv_chunks
from designer.web.http import Request, go_back, go_to, wants_fragment
from evaluations.matrix import Matrix
from evaluations.models import EvaluationRun, Result, ScoredRow
from evaluations.models.results import STATUSES
from evaluations.pages.access import chosen_result, visible_evaluation
from evaluations.pages.rows import RowFilter, column_names, export_table, input_words, pairs_of
from evaluations.running.control import delete_evaluation, resume_evaluation, stop_evaluation
from evaluations.running.rekeying import pair_by_key
from evaluations.wording import since_last_time
from runs.journal.events import ModelStatus, Progress
from runs.journal.trace import read_last
from runs.models import Run
from runs.pages.spreadsheets import streamed, xlsx_response

PAGE_SIZE = 25
_COLUMNS_IN_GRID = 6
_READABLE_LABELS = 12


@require_GET
def evaluation_page(request: Request, evaluation_id: UUID) -> HttpResponse:
    evaluation = visible_evaluation(request, evaluation_id)
    context: dict[str, Any] = {"evaluation": evaluation, "set": evaluation.set, "agent": evaluation.set.agent}
    if not evaluation.is_scored:
        return render(request, "evaluations/results/page.html", context | progress_of(evaluation))
    result = chosen_result(request, evaluation)
    context |= {"result": result} | _grid(request, result)
    if wants_fragment(request):
        return render(request, "evaluations/results/_rows.html", context)
    others = evaluation.set.runs.scored().exclude(pk=evaluation.pk).with_scores()
    context |= {
        "results": evaluation.results.all(),
        "change": since_last_time(result, result.counterpart(evaluation.previous)),
        "bar": _bar(result),
        "has_labels": any("labels" in column for column in result.columns),
        "others": [(other, result.counterpart(other)) for other in others[:10]],
    }
    return render(request, "evaluations/results/page.html", context)


def _grid(request: Request, result: Result) -> dict[str, Any]:
    shown = RowFilter(result, request.GET)
    ids = shown.rows.values_list("pk", flat=True)
    # These two filters read every row, so they are asked once and not again for the count.
    page = Paginator(list(ids) if shown.mark or shown.search else ids, PAGE_SIZE).get_page(request.GET.get("page"))
    found = list(ScoredRow.objects.filter(pk__in=list(page)).order_by("rank", "seq"))
    names, numbered = column_names(result, found)[:_COLUMNS_IN_GRID], enumerate(found, page.start_index())
    rows = [(at, row, input_words(row), pairs_of(row, result, names)) for at, row in numbered]
    return {"shown": shown, "page": page, "names": names, "rows": rows, "cases": result.evaluation.trials.count()}


def _bar(result: Result) -> list[dict[str, Any]]:
    parts, start = [], 0.0
    for status in (status for status in STATUSES if result.counts.get(status)):
        width = 100 * result.counts[status] / result.total
        parts.append({"status": status, "count": result.counts[status], "x": f"{start:.3f}", "width": f"{width:.3f}"})
        start += width
    return parts


def progress_of(evaluation: EvaluationRun) -> dict[str, Any]:
    trials = evaluation.trials.filter(runs_agent=True)
    going = []
    for run in evaluation.agent_runs().filter(status__in=Run.ACTIVE).order_by("created_at"):
        latest = read_last(run.events.all(), Progress, ModelStatus)
        name = run.trials.first() or "The judge"
        going.append({"run": run, "name": name, "progress": latest.to_data() if latest else {}})
    unfinished = [*Run.ACTIVE, Run.Status.STOPPED]
    done = trials.filter(retry=False).exclude(run=None).exclude(run__status__in=unfinished).count()
    return {"evaluation": evaluation, "going": going, "cases_done": done, "cases_to_run": trials.count()}


@require_GET
def progress(request: Request, evaluation_id: UUID) -> HttpResponse:
    evaluation = visible_evaluation(request, evaluation_id)
    if not evaluation.is_active:
        return HttpResponseClientRefresh()
    return render(request, "evaluations/results/_progress.html", progress_of(evaluation))


@require_GET
def row_drawer(request: Request, evaluation_id: UUID, at: int) -> HttpResponse:
    """`at` counts from 1 among the rows that the query's filters leave."""
    result = chosen_result(request, visible_evaluation(request, evaluation_id))
    if not 0 < at <= result.total or not (found := list(RowFilter(result, request.GET).rows[at - 1 : at + 1])):
        raise Http404
    row = found[0]
    pairs = pairs_of(row, result, column_names(result, [row]), None)
    context = {"result": result, "row": row, "inputs": list(row.data["input"].items()), "pairs": pairs}
    return render(request, "evaluations/results/_row.html", context | {"at": at, "has_next": len(found) > 1})


@require_GET
def matrix(request: Request, evaluation_id: UUID) -> HttpResponse:
    result = chosen_result(request, visible_evaluation(request, evaluation_id))
    matrices = {str(n): Matrix(n, column) for n, column in enumerate(result.columns) if "labels" in column}
    if not matrices:
        raise Http404
    chosen = matrices.get(request.GET.get("column", "")) or next(iter(matrices.values()))
    large = len(chosen.labels) > _READABLE_LABELS
    context = {"result": result, "matrices": matrices.values(), "matrix": chosen, "large": large}
    return render(request, "evaluations/results/_matrix.html", context)


@require_GET
def export(request: Request, evaluation_id: UUID, kind: str) -> HttpResponseBase:
    if kind not in ("csv", "xlsx"):
        raise Http404
    evaluation = visible_evaluation(request, evaluation_id)
    shown = RowFilter(chosen_result(request, evaluation), request.GET)
    header, rows = export_table(shown)
    name = f"{name_part(evaluation.set.name)}-{evaluation.created_at:%Y-%m-%d}-{shown.status}.{kind}"
    if kind == "csv":
        return streamed(name, csv_chunks(header, rows, new_from=0))
    counts = ("row", "latency_ms", "pack", "tokens")
    return xlsx_response(name, header, rows, {each: "integer" if each in counts else "text" for each in header}, False)


@require_POST
def pair_by_suggested_key(request: Request, evaluation_id: UUID) -> HttpResponse:
    result = chosen_result(request, visible_evaluation(request, evaluation_id))
    if pair_by_key(result):
        messages.success(request, "The set's evaluator now has this key too.")
    else:
        messages.warning(request, "The set's evaluator has changed since this run, so it was left as it is.")
    return go_to(request, result.get_absolute_url())


@require_POST
def stop(request: Request, evaluation_id: UUID) -> HttpResponse:
    stop_evaluation(evaluation := visible_evaluation(request, evaluation_id))
    return go_back(request, evaluation.get_absolute_url())


@require_POST
def resume(request: Request, evaluation_id: UUID) -> HttpResponse:
    resume_evaluation(evaluation := visible_evaluation(request, evaluation_id))
    return go_back(request, evaluation.get_absolute_url())


@require_http_methods(["GET", "POST"])
def delete(request: Request, evaluation_id: UUID) -> HttpResponse:
    """GET is the dialog that asks first."""
    evaluation = visible_evaluation(request, evaluation_id)
    if request.method == "GET":
        loses = "its results, and the traces of the runs that it started"
        return render(request, "evaluations/_delete.html", {"title": "Delete this evaluation run?", "loses": loses})
    delete_evaluation(evaluation)
    messages.success(request, "The evaluation run was deleted.")
    return go_to(request, evaluation.set.get_absolute_url())
