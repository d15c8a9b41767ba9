from uuid import UUID

from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Router

from designer.api.common import REFUSALS
from designer.files.downloads import download_response
from designer.models import StoredFile
from designer.project.http import Request

router = Router(tags=["Files"])

_BYTES = {"responses": {200: {"description": "The file", "content": {"*/*": {}}}}}


@router.get("/files/{uuid:file_id}", response=REFUSALS, openapi_extra=_BYTES)
def download_file(request: Request, file_id: UUID) -> HttpResponseBase:
    """The bytes of a file that a run was given or made, or of a document."""
    return download_response(get_object_or_404(StoredFile.objects.visible_to(request.user), pk=file_id))
