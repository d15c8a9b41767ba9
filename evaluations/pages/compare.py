from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from designer.errors import UserError
from designer.web.http import Request
from evaluations.comparing import Comparison
from evaluations.pages.access import chosen_result, visible_evaluation
from evaluations.pages.results import PAGE_SIZE, progress_of
from evaluations.pages.rows import column_names, input_words, pairs_of
from evaluations.pages.trend import changes_between, changes_to_set


@require_GET
def compare(request: Request) -> HttpResponse:
    """`?run=ID&run=ID`. The earlier one is the baseline."""
    try:
        first, second = {UUID(text) for text in request.GET.getlist("run")}
    except ValueError:
        raise UserError("A comparison needs exactly two evaluation runs. Go back and tick two.") from None
    runs = sorted((visible_evaluation(request, each) for each in (first, second)), key=lambda run: run.created_at)
    before, after = runs
    context: dict[str, Any] = {"set": after.set, "agent": after.set.agent, "changes": changes_between(before, after)}
    if not (before.is_scored and after.is_scored):
        return render(request, "evaluations/results/compare.html", context | {"waiting": list(map(progress_of, runs))})
    result = chosen_result(request, after)
    context |= {"result": result, "results": after.results.all()}
    if earlier := result.counterpart(before):
        if not (earlier.ran_agent or result.ran_agent):
            context["changes"] = changes_to_set(before, after)
        context |= _changed_rows(request, Comparison(earlier, result))
    return render(request, "evaluations/results/compare.html", context)


def _changed_rows(request: Request, comparison: Comparison) -> dict[str, Any]:
    change = request.GET.get("change", "")
    if change not in ("fixed", "broken"):
        change = "broken" if comparison.broken else "fixed"
    page = Paginator(comparison.changed(change), PAGE_SIZE).get_page(request.GET.get("page"))
    paired = comparison.paired(change, list(page))
    names = column_names(comparison.after, [now for _, now in paired])
    rows = []
    for was, now in paired:
        cells = list(zip(pairs_of(was, comparison.before, names), pairs_of(now, comparison.after, names), strict=True))
        rows.append({"before": was, "after": now, "input": input_words(now) or input_words(was), "cells": cells})
    sides = [("Before", comparison.before), ("After", comparison.after)]
    return {"comparison": comparison, "sides": sides, "change": change, "page": page, "names": names, "rows": rows}
