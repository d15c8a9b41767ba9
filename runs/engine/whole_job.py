"""Starts the full job that a rehearsal estimated, reusing the rehearsal's results that are still valid."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from designer.errors import Conflict, UserError
from runs.engine.leases import has_lapsed
from runs.engine.permission import check_may_spend
from runs.engine.start import inputs_of, start_run
from runs.models import Run
from runs.models.run import RunQuerySet
from runs.rehearsal.taking_over import take_over_corrections, take_over_results
from runs.steps.contract.results import RunOptions


class AlreadyStarted(Conflict):
    def __init__(self, run: Run) -> None:
        super().__init__(f"This rehearsal's whole job has been started already, as the run {run.pk}.")
        self.run = run


def whole_jobs_of(rehearsal: Run) -> RunQuerySet:
    later = Run.objects.filter(agent=rehearsal.agent_id, created_at__gte=rehearsal.created_at)
    jobs = later.filter(options__contains=f'"rehearsal":"{rehearsal.pk}"')
    return jobs if rehearsal.options.get("rehearse") else jobs.none()


def whole_job_of(rehearsal: Run, user: User) -> Run | None:
    return whole_jobs_of(rehearsal).visible_to(user).order_by("created_at").last()


@transaction.atomic
def start_whole_job(
    rehearsal: Run,
    user: User,
    *,
    origin: Run.Origin,
    answers: Mapping[str, Any] | None = None,
    max_tokens: float | None = None,
    max_cost: float | None = None,
    on_worker: bool = True,
) -> Run:
    """The same revision, inputs and options. A budget that is not given stays as it was. Raises AlreadyStarted."""
    check_may_spend(rehearsal.revision, user)
    rehearsal.refresh_from_db(from_queryset=Run.objects.select_for_update())
    before = RunOptions(**rehearsal.options).with_budget(max_tokens, max_cost)
    if not before.rehearse:
        raise UserError("This run is no rehearsal, so it has no whole job. Resume it to go on.")
    if started := whole_job_of(rehearsal, user):
        raise AlreadyStarted(started)
    if rehearsal.is_active and not has_lapsed(rehearsal):
        raise Conflict("The rehearsal is still going. Wait for its estimate, or stop it first.")
    options = replace(before, rehearse=False, compare_packs=False, rehearsal=str(rehearsal.pk))
    inputs = inputs_of(rehearsal)
    run = start_run(
        rehearsal.revision, user, inputs, origin=origin, options=options, answers=answers, on_worker=on_worker
    )
    if user.pk == rehearsal.owner_id:  # results, like cached answers, are reused only by their owner
        take_over_results(run, rehearsal)
    take_over_corrections(run, rehearsal)
    return run
