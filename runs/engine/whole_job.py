"""Starting the job that a rehearsal estimated, with all of the rehearsal's work that still holds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from designer.definition.values import decode, files_in
from designer.errors import Conflict, UserError
from designer.wording import counted
from runs.engine.leases import has_lapsed
from runs.engine.permission import check_may_spend
from runs.engine.start import inputs_of, start_run
from runs.models import Correction, Run, SavedResult
from runs.models.run import RunQuerySet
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
    if user.pk == rehearsal.owner_id:  # like saved answers, results are their owner's
        _take_over_results(run, rehearsal)
    _take_over_corrections(run, rehearsal)
    return run


def _take_over_results(run: Run, rehearsal: Run) -> None:
    """A step that ran again would be paid for twice, and might give a batch other words, for which no answer is saved.

    A result is found by its inputs, so one that came of a sample is not. People are asked again.
    """
    steps = rehearsal.definition.steps
    sampling = {step.tool_of or step.id for step in steps if step.type == "batch_transform"}
    kept = [step.id for step in steps if step.uses_model and not {step.id, step.tool_of} & sampling]
    results = list(
        rehearsal.results.filter(step__in=kept, whole_step=True, unfinished=False).values("key", "step", "value")
    )
    SavedResult.objects.bulk_create(SavedResult(run=run, whole_step=True, unfinished=False, **each) for each in results)
    run.files.add(
        *rehearsal.files.filter(pk__in=[file.id for each in results for file in files_in(decode(each["value"]))])
    )


def _take_over_corrections(run: Run, rehearsal: Run) -> None:
    """All that the sample's grid showed goes into the files, also what was still waiting for a rebuild."""
    made = rehearsal.corrections.order_by("pk").values(
        "batch", "number", "line", "column", "value", "before", "author_id", "created_at"
    )
    Correction.objects.bulk_create(Correction(run=run, **each) for each in made)
    if cells := made.order_by().values("batch", "number", "line", "column").distinct().count():
        run.notices = [f"This run took over {counted(cells, 'correction')} from its rehearsal."]
        run.save(update_fields=["notices"])
