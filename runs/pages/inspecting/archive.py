"""The whole run, or the files of one output, as a zip, streamed in bounded memory."""

import hashlib
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import Http404, StreamingHttpResponse
from django.utils.text import slugify
from django.views.decorators.http import require_GET

from designer.definition.values import public
from designer.fields import dump_json
from designer.files.store import blob_name
from designer.json_text import json_file
from designer.models import StoredFile
from designer.web.http import Request
from runs.access import visible_run
from runs.engine.outputs import with_drafts_marked
from runs.engine.start import inputs_of
from runs.models import Run
from runs.pages.exchanges import exchange_json
from runs.pages.spreadsheets import streamed
from runs.report import run_json

_RECORDS_A_QUERY = 500
_MOST_KNOWN_PARTS = 1_000

Entry = tuple[str, Iterable[bytes]]


@require_GET
def download(request: Request, run_id: UUID) -> StreamingHttpResponse:
    run = visible_run(request, run_id)
    if name := request.GET.get("output"):
        return streamed(_zip_name(name, run), _zipped(_output_files(run, name)))
    return streamed(_zip_name(run.agent.name, run), _zipped(_with_sums(_with_children(run, request.user))))


def _zip_name(subject: str, run: Run) -> str:
    return f"{slugify(subject, allow_unicode=True)[:60]}-run-{str(run.pk)[:8]}.zip"


def _output_files(run: Run, name: str) -> list[Entry]:
    output = next((each for each in with_drafts_marked(run) if each["name"] == name and each["delivered"]), None)
    if output is None:
        raise Http404
    wanted = {file["id"] for file in output["files"]}
    files = [file for file in run.files.order_by("created_at") if str(file.pk) in wanted]
    uses = Counter(file.name.casefold() for file in files)
    return [
        (file.name if uses[file.name.casefold()] == 1 else f"{file.pk}/{file.name}", _blocks(file)) for file in files
    ]


class _Outlet:
    """Takes what ZipFile writes, until it is collected. It can't seek, so sizes follow their entries."""

    def __init__(self) -> None:
        self._held = bytearray()

    def write(self, data: bytes) -> int:
        self._held += data
        return len(data)

    def flush(self) -> None:
        pass

    def collect(self) -> bytes:
        data, self._held = bytes(self._held), bytearray()
        return data


def _zipped(entries: Iterable[Entry]) -> Iterator[bytes]:
    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # type: ignore[call-overload]
        for name, blocks in entries:
            with archive.open(name, "w", force_zip64=True) as entry:
                for block in blocks:
                    entry.write(block)
                    yield outlet.collect()
    yield outlet.collect()


def _with_sums(entries: Iterable[Entry]) -> Iterator[Entry]:
    sums = []

    def hashed(name: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for block in blocks:
            digest.update(block)
            yield block
        sums.append(f"{digest.hexdigest()}  {name}\n")

    yield from ((name, hashed(name, blocks)) for name, blocks in entries)
    yield "SHA256SUMS", ["".join(sums).encode()]


def _with_children(run: Run, user: User) -> Iterator[Entry]:
    """Each called run that the user may see has a folder."""
    yield from _entries(run)
    for child in _in_order(Run.objects.visible_to(user).filter(parent=run).select_related("agent", "revision"), "pk"):
        yield from ((f"called/{child.pk}/{name}", blocks) for name, blocks in _with_children(child, user))


def _entries(run: Run) -> Iterator[Entry]:
    files = list(run.files.order_by("created_at"))
    paths = {file: f"files/{file.pk}/{file.name}" for file in files if default_storage.exists(blob_name(file.sha256))}
    report = run_json(run) | {
        "agent": run.agent.name,
        "revision": run.revision.number,
        "started_by": run.owner.get_username(),
        "created_at": run.created_at.isoformat(timespec="seconds"),
        "options": run.options,
        "inputs": public(inputs_of(run)),
        "files": [file.ref.public() | {"sha256": file.sha256, "path": paths.get(file)} for file in files],
    }
    yield "run.json", [json_file(report)]
    yield "agent.json", [json_file(run.revision.definition)]
    events = _in_order(run.events.filter(seq__lte=run.last_seq), "seq")
    yield "trace.jsonl", _lines(event.to_json() for event in events)
    yield "requests.jsonl", _lines(_exchanges(run))
    for file, path in paths.items():
        yield path, _blocks(file)


def _exchanges(run: Run) -> Iterator[dict[str, Any]]:
    known: dict[str, Any] = {}
    for exchange in _in_order(run.requests.all(), "pk"):
        if len(known) > _MOST_KNOWN_PARTS:
            known.clear()
        yield exchange_json(exchange, exchange.as_sent(known))


def _in_order(records: QuerySet[Any], key: str) -> Iterator[Any]:
    """A few at a time, so that no cursor stays open while a slow client reads."""
    later = records
    while some := list(later.order_by(key)[:_RECORDS_A_QUERY]):
        yield from some
        later = records.filter(**{f"{key}__gt": getattr(some[-1], key)})


def _lines(values: Iterable[Any]) -> Iterator[bytes]:
    return (f"{dump_json(value)}\n".encode() for value in values)


def _blocks(file: StoredFile) -> Iterator[bytes]:
    with default_storage.open(blob_name(file.sha256)) as stream:
        yield from stream.chunks(2**18)
