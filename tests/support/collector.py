"""An OpenTelemetry collector on loopback, which decodes the real protobuf."""

import gzip
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def plain(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statuses = []  # of the next answers; then 200
        self.content_type = "application/x-protobuf"
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.requests = []  # those that it took

    @property
    def spans(self):
        return [
            SimpleNamespace(
                name=span.name,
                trace=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent=span.parent_span_id.hex(),
                start=span.start_time_unix_nano / 1e9,
                end=span.end_time_unix_nano / 1e9,
                error=span.status.message,
                attributes=plain(span.attributes),
                events=[event.name for event in span.events],
                resource=plain(group.resource.attributes),
            )
            for request in self.requests
            for group in ExportTraceServiceRequest.FromString(request.body).resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]

    def outline(self):
        """Each span's name and status, indented under its parent. It checks that all make one tree."""
        spans = sorted(self.spans, key=lambda span: span.start)

        def lines(parent, depth):
            for span in spans:
                if span.parent == parent:
                    yield f"{'  ' * depth}{span.name}: {span.attributes['branchline.status']}"
                    yield from lines(span.id, depth + 1)

        assert len({span.id for span in spans}) == len(spans) and len({span.trace for span in spans}) == 1
        found = list(lines("", 0))
        assert len(found) == len(spans)
        return found


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        server.may_answer.wait()
        if (status := server.statuses.pop(0) if server.statuses else 200) == 200:
            body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
            server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        self.send_response(status)
        self.send_header("Content-Type", server.content_type)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def running_collector():
    with Collector() as collector:
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield collector
        finally:
            collector.may_answer.set()
            collector.shutdown()
