"""Send a file as a download. A browser never shows one in place, so an uploaded page can't run as this site."""

import unicodedata
from urllib.parse import quote

from django.core.files.storage import default_storage
from django.http import FileResponse

from designer.errors import UserError
from designer.files.store import blob_name
from designer.formats.names import safe_name
from designer.models import StoredFile


def download_response(file: StoredFile) -> FileResponse:
    try:
        stream = default_storage.open(blob_name(file.sha256))
    except FileNotFoundError:
        raise UserError(f"The contents of {file.name} are missing from the file store. Upload it again.") from None
    # Served as a script or a style sheet, an upload would count as this site's own.
    runnable = file.mime_type.endswith(("javascript", "/css"))
    response = FileResponse(stream, content_type="text/plain" if runnable else file.mime_type)
    for header, value in attachment_headers(file.name).items():
        response[header] = value
    return response


def attachment_headers(name: str) -> dict[str, str]:
    return {
        "Content-Disposition": _disposition(safe_name(name)),
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cache-Control": "private",
    }


def _disposition(name: str) -> str:
    letters = (letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    plain = "".join(letter if letter.isascii() and letter not in '"\\/%' else "_" for letter in letters)
    exact = "" if plain == name else f"; filename*=utf-8''{quote(name, safe='')}"
    return f'attachment; filename="{plain}"{exact}'
