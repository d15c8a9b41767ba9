from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status

from designer.api.common import REFUSALS, Paging
from designer.errors import UserError
from designer.files.downloads import download_response
from designer.files.library import discard, keep, kept_files, matching
from designer.models import StoredFile
from designer.web.http import Request

router = Router(tags=["Files"])

_BYTES = {"responses": {200: {"description": "The file", "content": {"*/*": {}}}}}
_FORM = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}, "required": ["file"]}
_UPLOAD: dict[str, Any] = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}


class DocumentOut(Schema):
    id: UUID
    name: str
    mime_type: str
    size: int
    kind: StoredFile.Kind
    created_at: datetime


@router.get("/files/{uuid:file_id}", response=REFUSALS, openapi_extra=_BYTES)
def download_file(request: Request, file_id: UUID) -> HttpResponseBase:
    """The bytes of a file that a run was given or made, or of a document."""
    return download_response(get_object_or_404(StoredFile.objects.visible_to(request.user), pk=file_id))


@router.get("/documents", response={200: list[DocumentOut], **REFUSALS})
def list_documents(
    request: Request, response: HttpResponse, paging: Query[Paging], q: str = ""
) -> QuerySet[StoredFile]:
    """What you uploaded and what your agents delivered, newest first. `q` searches the names."""
    return paging.of(matching(kept_files(request.user), q), request, response)


@router.post("/documents", response={201: DocumentOut, **REFUSALS}, openapi_extra=_UPLOAD)
def upload_document(request: Request) -> Status[StoredFile]:
    """Keep one file. The same name and content again gives the same id."""
    uploads = [upload for field in request.FILES for upload in request.FILES.getlist(field)]
    if len(uploads) != 1:
        raise UserError(f"Send one file as multipart/form-data, in the field “file”. This request has {len(uploads)}.")
    return Status(201, keep(uploads[0], uploads[0].name or "file", request.user))


@router.get("/documents/{uuid:file_id}", response={200: DocumentOut, **REFUSALS})
def get_document(request: Request, file_id: UUID) -> StoredFile:
    """A document's name, type and size. Its bytes are at /files/ID."""
    return get_object_or_404(kept_files(request.user), pk=file_id)


@router.delete("/documents/{uuid:file_id}", response={204: None, **REFUSALS})
def delete_document(request: Request, file_id: UUID) -> Status[None]:
    """Runs and agents that use the file keep it. Otherwise its contents go too."""
    discard(get_object_or_404(kept_files(request.user), pk=file_id))
    return Status(204, None)
