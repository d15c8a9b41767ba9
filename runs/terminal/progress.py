"""A run's progress on standard error: bars on a terminal, and an occasional line in a log."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runs.journal.events import Began, Ended, ModelStatus, ModelWait, NewEvent, Progress, StepWaiting, read_event
from runs.terminal.command import printable

Listener = Callable[[NewEvent], None]

_LOG_SECONDS = 10


@contextmanager
def showing_progress() -> Iterator[Listener]:
    # A dumb terminal, such as an editor's or a CI job's, can't redraw a line.
    if sys.stderr.isatty() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown"):
        with _bars() as listener:
            yield listener
    else:
        yield _lines()


def _describe(step: str, data: Progress | ModelStatus) -> tuple[str, str]:
    """What is going on, and how far it has come."""
    if isinstance(data, Progress):
        failed = f", {count:,} failed" if (count := data.details.get("failed")) else ""
        doing = f"{str(said).lower()}, " if (said := data.details.get("doing")) else ""
        return step, f"{doing}{data.done:,} of {data.total:,}{failed}"
    size = f"{(data.done or 0) / 1e6:,.0f} of {data.total / 1e6:,.0f} MB" if data.total else ""
    return printable(data.message), size


def _lines() -> Listener:
    last_shown: dict[str, float] = {}

    def listener(event: NewEvent) -> None:
        if isinstance(data := read_event(event.type, event.data), Progress | ModelStatus):
            what, how_far = _describe(event.step, data)
            finished = data.done == data.total
            if finished or what not in last_shown or time.monotonic() - last_shown[what] > _LOG_SECONDS:
                last_shown[what] = time.monotonic()
                print(f"{what}: {how_far}" if how_far else what, file=sys.stderr, flush=True)

    return listener


@contextmanager
def _bars() -> Iterator[Listener]:
    from rich.console import Console
    from rich.progress import BarColumn, SpinnerColumn, TaskID, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bars

    name, detail = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[detail]}", markup=False)
    columns = (SpinnerColumn(), name, BarColumn(), detail, TimeRemainingColumn(compact=True))
    bars = Bars(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}
    asides: dict[str, TaskID] = {}  # by step
    announced: set[str] = set()

    def end_aside(step: str) -> None:
        if step in asides:
            bars.remove_task(asides.pop(step))

    def show_aside(step: str, what: str, detail: str, done: int, total: int) -> None:
        """A download, or embedding. On the step's bar, it would pass for the step's work, and leave it full."""
        if done >= total:
            end_aside(step)
        elif step in asides:
            bars.update(asides[step], description=what, completed=done, total=total, detail=detail)
        else:
            asides[step] = bars.add_task(what, completed=done, total=total, detail=detail)

    def listener(event: NewEvent) -> None:
        match data := read_event(event.type, event.data):
            case ModelStatus():
                message, size = _describe(event.step, data)
                if message not in announced:
                    announced.add(message)
                    end_aside(event.step)
                    bars.console.print(message, markup=False, highlight=False)
                show_aside(event.step, "Download", size, data.done or 0, data.total or 0)
            case Began() if event.step not in tasks:
                tasks[event.step] = bars.add_task(printable(data.name), total=None, detail="")
            case _ if event.step not in tasks:
                pass
            case Ended() | StepWaiting():
                end_aside(event.step)
                bars.remove_task(tasks.pop(event.step))
            case ModelWait():
                bars.update(tasks[event.step], detail=printable(f"Waiting {data.seconds:.0f} s: {data.reason[:60]}"))
            case Progress() if doing := data.details.get("doing"):
                show_aside(event.step, str(doing), f"{data.done:,} of {data.total:,}", data.done, data.total)
            case Progress():
                detail = _describe(event.step, data)[1]
                bars.update(tasks[event.step], completed=data.done, total=data.total, detail=detail)

    with bars:
        yield listener
