"""Downloads that are made on request."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from uuid import UUID

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_GET

from designer.files.downloads import attachment_headers
from designer.files.stored_tables import open_table
from designer.formats.names import mime_type_of
from designer.formats.tables import write_xlsx
from designer.web.http import Request
from runs.access import visible_run
from runs.engine.state import scratch_folder
from runs.steps.contract.results import StepResult


def streamed(name: str, blocks: Iterator[bytes]) -> StreamingHttpResponse:
    return StreamingHttpResponse(blocks, content_type=mime_type_of(name), headers=attachment_headers(name))


def xlsx_response(
    name: str, header: Sequence[str], rows: Iterable[Sequence[str]], types: Mapping[str, str], decimal_comma: bool
) -> StreamingHttpResponse:
    """Written before anything is sent, so that a table too large for Excel gets an error and not half a file."""
    folder = tempfile.TemporaryDirectory(dir=scratch_folder())  # it also removes itself if it is dropped
    path = Path(folder.name, "table.xlsx")
    write_xlsx(path, header, rows, types=types, decimal_comma=decimal_comma)

    def blocks() -> Iterator[bytes]:
        with folder, path.open("rb") as workbook:
            yield from iter(lambda: workbook.read(2**18), b"")

    return streamed(name, blocks())


@require_GET
def table_as_excel(request: Request, run_id: UUID, file_id: UUID) -> StreamingHttpResponse:
    run = visible_run(request, run_id)
    table = open_table(get_object_or_404(run.files, pk=file_id))
    saved = run.results.filter(whole_step=True, value__contains=str(file_id)).values_list("value", flat=True)
    made = [StepResult.from_stored(value).table for value in saved]
    types = next((each.types for each in made if each and each.file.id == str(file_id)), {})
    name = f"{PurePosixPath(table.name).stem}.xlsx"
    return xlsx_response(name, table.info.header, table.rows(), types, table.info.decimal_comma)
