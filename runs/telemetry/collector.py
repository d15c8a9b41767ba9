"""Hands spans to the OpenTelemetry SDK, which reads the `OTEL_` variables, and says why a request failed."""

import logging
import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from typing import Any, cast

import requests
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import NonRecordingSpan, SpanContext, SpanKind, StatusCode, set_span_in_context

from designer.fields import storable
from runs.telemetry.spans import Span

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MOST_SECONDS = 50  # to connect, and again to be answered, within the sender's lease
_ADDRESS = "Check OTEL_EXPORTER_OTLP_ENDPOINT: it must take OTLP over HTTP, which is usually on port 4318."

# Their lines quote the collector's whole address or a mistyped header, and either can hold a key.
for _name in (OTLPSpanExporter.__module__, "opentelemetry.util.re"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Undelivered(Exception):
    """The collector does not have the spans."""


class Refused(Undelivered):
    """It refused these spans, but may take others."""


class _Session(requests.Session):
    """The exporter keeps the cause of a failure to itself, retries in memory, and takes a redirect for success."""

    failure: Undelivered | None = None

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        options["verify"] = self.verify  # else REQUESTS_CA_BUNDLE would win over the collector's own certificate
        options["timeout"] = min(options["timeout"], _MOST_SECONDS)  # other languages' SDKs read it as milliseconds
        try:
            reply = super().request(*arguments, **options)
        except OSError as error:
            self.failure = Undelivered(_why_unanswered(error))
        else:
            self.failure = _failure_in(reply)
        if self.failure:
            raise self.failure
        return reply


def _why_unanswered(error: OSError) -> str:
    if isinstance(error, requests.Timeout):
        return "The collector did not answer in time."
    if isinstance(error, requests.exceptions.SSLError) or not isinstance(error, requests.RequestException):
        return "No secure connection could be made. Check the address, and OTEL_EXPORTER_OTLP_CERTIFICATE."
    return f"The collector can't be reached. Is it running? {_ADDRESS}"


def _failure_in(reply: requests.Response) -> Undelivered | None:
    status = reply.status_code
    if status < 300:
        is_page = "html" in reply.headers.get("Content-Type", "")
        return Undelivered(f"A web page answered, not a collector. {_ADDRESS}") if is_page else None
    if status in (400, 413):
        return Refused(f"The collector refused a run's spans (HTTP {status}). Its own log may say why.")
    if status in (401, 403):
        return Undelivered(f"The collector refused the sign-in (HTTP {status}). Check OTEL_EXPORTER_OTLP_HEADERS.")
    if status == 429 or status >= 500:
        return Undelivered(f"The collector is unavailable (HTTP {status}).")
    return Undelivered(f"The collector answered with HTTP {status}. {_ADDRESS}")


class _GivenIds(IdGenerator):
    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class Collector:
    def __init__(self) -> None:
        self._session, self._ids = _Session(), _GivenIds()
        self._exporter = OTLPSpanExporter(session=self._session)
        ours = {"service.name": "branchline", "service.version": version("branchline")}
        resource = Resource.create(ours).merge(OTELResourceDetector().detect())
        provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=self._ids)
        self._tracer = provider.get_tracer("branchline", ours["service.version"])

    def send(self, trace_id: int, spans: Sequence[Span]) -> None:
        """Raises Undelivered."""
        protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
        if protocol == "grpc":
            raise Undelivered(f"Branchline can't send by gRPC. Set the protocol to http/protobuf. {_ADDRESS}")
        self._session.failure = Refused("A run's spans could not be encoded.")  # stands if no request is made
        self._exporter.export([self._recorded(trace_id, span) for span in spans])
        if self._session.failure:
            raise self._session.failure

    def close(self) -> None:
        self._exporter.shutdown()

    def _recorded(self, trace_id: int, span: Span) -> ReadableSpan:
        self._ids.trace_id, self._ids.span_id = trace_id, span.id
        made = self._tracer.start_span(
            storable(span.name),
            set_span_in_context(NonRecordingSpan(SpanContext(trace_id, span.parent, is_remote=False))),
            SpanKind.CLIENT if span.is_request else SpanKind.INTERNAL,
            _encodable(span.attributes),
            start_time=_nanoseconds(span.start),
        )
        for event in span.events:
            made.add_event(event.name, _encodable(event.attributes), _nanoseconds(event.at))
        if span.error:
            made.set_status(StatusCode.ERROR, storable(span.error))
        made.end(_nanoseconds(max(span.start, span.end)))
        return cast(ReadableSpan, made)


def _encodable(attributes: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in attributes.items() if value is not None}
    return {name: storable(value) if isinstance(value, str) else value for name, value in given.items()}


def _nanoseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1) * 1_000
