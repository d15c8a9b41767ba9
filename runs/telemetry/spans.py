"""Turns a run's events into spans, one event at a time. It holds only the spans that are still open.

A span can't be changed once sent, so each stretch of work, from a start or a resume to the next end or wait, is a span
of its own. The later ones lie under the first. Ids come from the run's id and an event's number, so every process makes
the same spans.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from designer.wording import clipped
from runs.journal.events import (
    Began,
    ChildrenAwaited,
    Ended,
    EventData,
    ModelRequested,
    Paused,
    RunResumed,
    RunSettled,
    RunStarted,
    StageFinished,
    StageStarted,
    StepEvent,
)
from runs.journal.trace import Stored
from runs.models import Run
from runs.shapes import Json
from runs.telemetry import attributes
from runs.telemetry.content import content_of, details_of

# The events that open and close spans.
OUTLINE = (RunStarted, RunResumed, RunSettled, ChildrenAwaited, StepEvent, StageStarted, StageFinished)

_MOST_MOMENTS = 100
_LONGEST_ERROR = 2_000
_INTERRUPTED = "interrupted"
_ERRORS = {
    "failed": "It failed. The run's page says why.",
    "cut_off": "It was cut off before its reply came.",
    _INTERRUPTED: "Its process ended before it did.",
}


class Moment(NamedTuple):
    name: str
    at: datetime
    attributes: Json


@dataclass(eq=False)
class Span:
    id: int
    parent: int  # 0 for the root of the trace
    name: str
    attributes: Json
    start: datetime
    end: datetime
    key: str = ""  # its `span` in the events
    step: str = ""
    error: str = ""
    is_request: bool = False
    awaits_children: bool = False
    events: list[Moment] = field(default_factory=list)


class Tree:
    def __init__(self, run: Run, caller_at: Callable[[datetime], int] | None = None, *, has_content: bool) -> None:
        """For a called run, `caller_at` gives the span that was calling it at a moment."""
        self._run, self._caller_at, self._has_content = run, caller_at, has_content
        self._first = 0
        self._stretch: Span | None = None
        self._open: list[Span] = []
        self._while_at_rest: list[Moment] = []  # an answer or a correction, which belongs to the next stretch
        self._last_at = run.created_at

    def take(self, stored: Stored[EventData]) -> list[Span]:
        """The spans that this event ends."""
        ended = list(self._ended_by(stored))
        self._last_at = stored.at
        return ended

    def id_of(self, key: str | None, step: str = "") -> int:
        """Of the open span with this key, else of what is open around it."""
        span = self._around(key, step)
        return span.id if span else self._first

    def _ended_by(self, stored: Stored[EventData]) -> Iterator[Span]:
        match event := stored.data:
            case RunStarted() | RunResumed():
                if self._stretch:
                    yield from self._end_what_is_open(stored.at, _INTERRUPTED)
                    yield self._closed(self._stretch, self._last_at, _INTERRUPTED)
                self._begin_stretch(stored)
            case RunSettled():
                yield from self._settle(stored, event)
            case ChildrenAwaited():
                for span in self._open:
                    span.awaits_children = True
            case Began() if waiting := [span for span in self._with_key(event.span) if span.awaits_children]:
                waiting[0].awaits_children = False
            case Began():
                self._open.append(self._span(stored, attributes.of_step(stored.step, event), event.parent, event.span))
            case StageStarted():
                named = attributes.of_stage(self._run, event, self._has_content)
                self._open.append(self._span(stored, named, event.parent, event.span))
            case Ended() | Paused() | StageFinished() if spans := self._with_key(event.span):
                self._open.remove(span := spans[0])
                span.attributes |= {"branchline.reused": getattr(event, "reused", None) or None} | self._content(event)
                yield self._closed(span, stored.at, event.status, getattr(event, "error", None))
            case ModelRequested():
                span = self._span(stored, attributes.of_request(event), event.parent)
                span.start, span.is_request = stored.at - timedelta(seconds=event.seconds), True
                status = "cut_off" if event.possibly_billed else "failed" if event.error else "completed"
                yield self._closed(span, stored.at, status, event.error)
            case _ if type(event) in attributes.MOMENTS:
                self._note(stored)

    def _begin_stretch(self, stored: Stored[EventData]) -> Span:
        self._stretch = span = self._span(stored, attributes.of_run(self._run), None)
        span.parent = self._caller_at(stored.at) if self._caller_at else self._first
        span.attributes["branchline.run.resumed"] = bool(self._first)
        if settings.PUBLIC_URL:
            span.attributes["branchline.run.url"] = f"{settings.PUBLIC_URL}/runs/{self._run.pk}"
        span.events, self._while_at_rest = self._while_at_rest, []
        self._first = self._first or span.id
        return span

    def _settle(self, stored: Stored[EventData], event: RunSettled) -> Iterator[Span]:
        span, report = self._stretch or self._begin_stretch(stored), event.report  # it may be stopped while at rest
        # A dead command's run is settled whenever it is next looked at, which may be days later.
        has_died = any(not each.awaits_children for each in self._open)
        yield from self._end_what_is_open(stored.at, report["status"])
        span.attributes |= attributes.of_report(report) | self._content(event)
        self._stretch = None
        yield self._closed(span, self._last_at if has_died else stored.at, report["status"], report["error"])

    def _end_what_is_open(self, at: datetime, status: str) -> Iterator[Span]:
        while self._open:
            span = self._open.pop()
            is_orderly = span.awaits_children and status != _INTERRUPTED
            yield self._closed(span, at, status) if is_orderly else self._closed(span, self._last_at, _INTERRUPTED)

    def _span(self, stored: Stored[EventData], named: attributes.Named, parent: str | None, key: str = "") -> Span:
        number = int.from_bytes(hashlib.sha256(f"{stored.run_id}:{stored.seq}".encode()).digest()[:8])
        name, known = named
        known |= self._content(stored.data)
        parent_id = self.id_of(parent, stored.step if parent else "")
        return Span(number, parent_id, name, known, stored.at, stored.at, key, stored.step)

    def _closed(self, span: Span, at: datetime, status: str, error: str | None = None) -> Span:
        """An error's own words can quote a cell, a file's name or a model."""
        span.end, span.attributes["branchline.status"] = at, status
        if status in _ERRORS:
            span.attributes["error.type"] = status
            span.error = clipped(error, _LONGEST_ERROR) if error and self._has_content else _ERRORS[status]
        return span

    def _note(self, stored: Stored[EventData]) -> None:
        event = stored.data
        span = self._around(getattr(event, "parent", None), stored.step)
        moments = span.events if span else self._while_at_rest
        if len(moments) < _MOST_MOMENTS:
            known = attributes.of_moment(event) | (details_of(event) if self._has_content else {})
            moments.append(Moment(event.type, stored.at, known))
        elif span:
            span.attributes["branchline.events_left_out"] = span.attributes.get("branchline.events_left_out", 0) + 1

    def _with_key(self, key: str | None) -> list[Span]:
        """Oldest first. The same tool call can be open twice."""
        return [span for span in self._open if span.key == key]

    def _around(self, key: str | None, step: str) -> Span | None:
        found = self._with_key(key) or [span for span in self._open if span.step == step]
        return found[0] if found else self._stretch

    def _content(self, event: EventData) -> Json:
        return content_of(event) if self._has_content else {}
