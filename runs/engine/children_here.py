"""Runs a run's children in the command's own process, since a command has no worker."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

from django.db import connections, transaction

from designer import limits
from runs.engine.children import advance, halt
from runs.engine.state import RunState
from runs.journal.database import query
from runs.journal.events import NewEvent, Progress
from runs.journal.trace import read_all
from runs.models import Call, Run

Listener = Callable[[NewEvent], None]
Execute = Callable[[UUID, int, Listener | None], None]

_POLL_SECONDS = 0.2


async def carry_out_children(state: RunState, execute: Execute, listener: Listener | None) -> None:
    """Returns once the parent no longer waits for its children."""
    started: dict[tuple[UUID, int], asyncio.Future[None]] = {}
    seen = await query(lambda: Run.objects.values_list("last_seq", flat=True).get(pk=state.run.pk))

    def carry_out(run_id: UUID, attempt: int, is_a_row: bool) -> None:
        try:
            execute(run_id, attempt, None if is_a_row else listener)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(max(1, limits.CALLS_AT_ONCE.value), "child") as threads:
        while (queued := await query(lambda: _move_on(state))) is not None:
            for run_id, attempt, label in queued:
                if not any(run_id == each for each, _ in started):
                    started[run_id, attempt] = asyncio.wrap_future(
                        threads.submit(carry_out, run_id, attempt, bool(label))
                    )
            if started:
                await asyncio.wait(started.values(), timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            else:
                await asyncio.sleep(_POLL_SECONDS)
            for key in [key for key, work in started.items() if work.done()]:
                started.pop(key).result()
            seen = await _show_progress(state, seen, listener)
        await _show_progress(state, seen, listener)


def _move_on(state: RunState) -> list[tuple[UUID, int, str]] | None:
    """The children to execute next, or None once the parent has continued or ended."""
    parked = Run.objects.held(state.run.pk, state.run.attempt).filter(calling=True)
    if state.gate.halt:  # by Ctrl-C
        with transaction.atomic():
            for run in parked.select_for_update().filter(stop_requested=False):
                halt(run)
    if parked.exists():
        advance(state.run.pk)
    if not parked.exists():
        return None
    queued = Call.objects.filter(parent=state.run, state=Call.State.GOING, child__status=Run.Status.QUEUED)
    return list(queued.filter(child__on_worker=False).values_list("child", "child__attempt", "label"))


async def _show_progress(state: RunState, after: int, listener: Listener | None) -> int:
    if not listener:
        return after
    events = await query(lambda: read_all(state.run.events.filter(seq__gt=after), Progress))
    for event in events:
        listener(event.data.for_step(event.step))
    return events[-1].seq if events else after
