"""One attempt at a run, from claiming its lease until it settles. Used by both the worker and the command line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from uuid import UUID

from asgiref.sync import async_to_sync
from django.db import transaction

from designer import heavy
from designer.definition.values import public
from designer.models import StoredFile
from designer.operations.right_of_way import Turns, job_of, let_others_work
from runs.engine.children_here import carry_out_children
from runs.engine.leases import claim, claimable, holding, this_process
from runs.engine.perform import explain
from runs.engine.settle import close, settle
from runs.engine.state import RunState
from runs.engine.walk import Walk
from runs.journal.commits import Replaced
from runs.journal.database import is_outage, patiently, query
from runs.journal.events import ChildrenAwaited, ChildrenReturned, NewEvent, RunResumed, RunSettled, RunStarted
from runs.journal.trace import read_last
from runs.models import Run

_starting = Turns()
_under_way: dict[tuple[UUID, int], object] = {}


def execute_once(run_id: UUID, attempt: int) -> None:
    """The sweeper sends a message again if its run waits long to start. The copies must not use up the threads."""
    mine = object()
    if _under_way.setdefault((run_id, attempt), mine) is mine:
        try:
            execute(run_id, attempt)
        finally:
            del _under_way[run_id, attempt]


def execute(run_id: UUID, attempt: int, listener: Callable[[NewEvent], None] | None = None) -> None:
    """A run started from the command line continues as a new attempt once its children have settled."""
    woken = Run.objects.filter(pk=run_id, status=Run.Status.QUEUED, on_worker=False, holder=this_process())
    with job_of(patiently(partial(_input_bytes, run_id))):
        while _claim_and_execute(run_id, attempt, listener):
            attempt += 1
            run = patiently(woken.filter(attempt=attempt).first)
            if not (run and run.options.get("called")):
                break


def _input_bytes(run_id: UUID) -> int:
    return sum(StoredFile.objects.filter(runs=run_id).values_list("size", flat=True))


def _claim_and_execute(run_id: UUID, attempt: int, listener: Callable[[NewEvent], None] | None) -> bool:
    # A long queue leaves many stale messages behind it. Each would take a slow turn, ahead of the runs that follow.
    if not patiently(claimable(run_id, attempt).exists):
        return False
    state = None
    with _turn_to_start():
        if not patiently(partial(claim, run_id, attempt)):
            return False
        with _failing_the_run(run_id, attempt):
            runs = Run.objects.select_related("revision", "owner")
            state = patiently(lambda: RunState(runs.get(pk=run_id), listener))
    if state:
        state.run.attempt = attempt
        with _failing_the_run(run_id, attempt):
            async_to_sync(_attempt)(state, listener)
    return True


@contextmanager
def _turn_to_start() -> Iterator[None]:
    """Runs start one at a time, and slowly in a busy process, so that a crowd comes in no faster than it is served."""
    with _starting.take():
        let_others_work()
        with job_of(0):  # every other start waits for this one, so its claim gives way to no writer
            yield


@contextmanager
def _failing_the_run(run_id: UUID, attempt: int) -> Iterator[None]:
    try:
        yield
    except* Replaced:
        pass
    except* Exception as errors:
        if any(map(is_outage, errors.exceptions)):
            raise  # not the run's fault: its lease expires, and it resumes from its last save
        with transaction.atomic():
            if run := Run.objects.held(run_id, attempt).select_for_update().first():
                close(run, Run.Status.FAILED, explain(errors.exceptions[0]))


async def _attempt(state: RunState, listener: Callable[[NewEvent], None] | None) -> None:
    run, journal = state.run, state.journal
    if run.last_seq == 0:
        inputs = public(dict(state.scope.inputs))
        journal.emit(RunStarted(agent=state.agent.name, revision=run.revision.number, inputs=inputs).for_run())
    elif bool(state.options.called) and await query(lambda: _was_waiting_for_children(run)):
        journal.emit(ChildrenReturned().for_run())
    else:
        journal.emit(RunResumed(attempt=run.attempt).for_run())

    with holding(run.pk, run.attempt, state.gate), heavy.cancelled_when(state.gate.halted.is_set):
        async with state.resources, journal.writing():
            while not await _walk_and_settle(state):
                pass
        if state.options.called and not run.on_worker:
            await carry_out_children(state, execute, listener)


def _was_waiting_for_children(run: Run) -> bool:
    last = read_last(run.events.all(), ChildrenAwaited, ChildrenReturned, RunResumed, RunSettled)
    return isinstance(last, ChildrenAwaited)


async def _walk_and_settle(state: RunState) -> bool:
    walk = Walk(state)
    await walk.go()
    await state.journal.flush()
    if walk.sent_back and not state.gate.halt:
        return False
    return await query(lambda: settle(walk))
