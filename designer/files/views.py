"""The Documents page, and the previews and downloads that every other page links to."""

import uuid
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django.views.decorators.vary import vary_on_headers
from django_htmx.http import HttpResponseClientRefresh

from designer.errors import UserError
from designer.files.describe import describe
from designer.files.downloads import download_response
from designer.files.library import discard, keep_unzipped, kept_files, matching
from designer.files.previews import preview
from designer.files.store import local_path, visible_files
from designer.files.stored_documents import kept_document, read_page_picture
from designer.formats.documents import Document
from designer.models import StoredFile
from designer.web.http import Request, go_to, wants_fragment
from designer.wording import counted

_FILES_A_PAGE, _FILES_TO_PICK_FROM = 25, 50
_PROBLEMS_SHOWN = 5


def _file(request: Request, file_id: uuid.UUID) -> StoredFile:
    return get_object_or_404(StoredFile.objects.visible_to(request.user), pk=file_id)


@require_GET
def documents(request: Request) -> HttpResponse:
    search, kind = request.GET.get("q", ""), request.GET.get("kind", "")
    files = matching(kept_files(request.user), search)
    if kind in StoredFile.Kind.values:
        files = files.filter(kind=kind)
    page = Paginator(files, _FILES_A_PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "files": [(file, describe(file)) for file in page], "search": search, "kind": kind}
    return render(request, f"designer/files/{'_list' if wants_fragment(request) else 'documents'}.html", context)


@require_POST
def upload(request: Request) -> HttpResponse:
    kept, problems = [], []
    for content in request.FILES.getlist("files"):
        try:
            files, left_out = keep_unzipped(content, content.name or "file", request.user)
        except UserError as error:  # one bad file doesn't cost the others
            files, left_out = [], [str(error)]
        kept += files
        problems += left_out
    for problem in problems[:_PROBLEMS_SHOWN]:
        messages.error(request, problem)
    if more := len(problems[_PROBLEMS_SHOWN:]):
        messages.error(request, f"{counted(more, 'more file')} could not be kept.")
    if kept:
        messages.success(request, f"Uploaded {kept[0].name if len(kept) == 1 else f'{len(kept)} files'}.")
    elif not request.FILES:
        messages.error(request, "Choose at least one file to upload.")
    return _list_changed(request)


@require_http_methods(["GET", "POST"])
def delete(request: Request, file_id: uuid.UUID) -> HttpResponse:
    file = get_object_or_404(kept_files(request.user), pk=file_id)
    if request.method == "GET":
        return render(request, "designer/files/_delete.html", {"file": file})
    gone = discard(file)
    messages.success(request, f"Deleted {file.name}." if gone else f"Removed {file.name}. What used it still has it.")
    return _list_changed(request)


def _list_changed(request: Request) -> HttpResponse:
    if request.htmx:
        return HttpResponse(status=204, headers={"HX-Trigger": '{"documents-changed": true, "close-dialog": true}'})
    return go_to(request, reverse("documents"))


@require_GET
def picker(request: Request) -> HttpResponse:
    """Checkboxes called `name`, or radio buttons without `multiple`. `chosen` ids come first, whatever is searched."""
    chosen = list(visible_files(request.GET.get("chosen", "").split(","), request.user).values())
    others = matching(kept_files(request.user), request.GET.get("q", "")).exclude(pk__in=[file.pk for file in chosen])
    context = {
        "name": request.GET.get("name", "documents"),
        "multiple": bool(request.GET.get("multiple")),
        "chosen": chosen,
        "files": [*chosen, *others[:_FILES_TO_PICK_FROM]],
        "more": max(0, others.count() - _FILES_TO_PICK_FROM),
        "search": request.GET.get("q", ""),
    }
    return render(request, "designer/files/_picker_options.html", context)


@require_GET
def download(request: Request, file_id: uuid.UUID) -> FileResponse:
    return download_response(_file(request, file_id))


@require_GET
@vary_on_headers("HX-Target")
def file_preview(request: Request, file_id: uuid.UUID) -> HttpResponse:
    context = _contents(request, _file(request, file_id), rows=20)
    framed = request.htmx.target in ("drawer", "dialog")
    return render(request, f"designer/files/{'_preview' if framed else '_contents'}.html", context)


@require_GET
@vary_on_headers("HX-Request")
def document(request: Request, file_id: uuid.UUID) -> HttpResponse:
    file = _file(request, file_id)
    context = _contents(request, file, rows=100) | {"whole_page": True, "facts": describe(file)}
    if not wants_fragment(request):
        return render(request, "designer/files/document.html", context)
    # The page is waiting for the file to be read, and its header changes too once that is done.
    return (
        render(request, "designer/files/_contents.html", context)
        if "reading" in context
        else HttpResponseClientRefresh()
    )


def _contents(request: Request, file: StoredFile, rows: int) -> dict[str, Any]:
    place = {name: request.GET.get(name, "") for name in ("page", "quote", "match", "settings")}
    return preview(file, rows_page=request.GET.get("rows", ""), rows=rows, **place)


@require_GET
@cache_control(private=True, max_age=86_400)
def page_image(request: Request, file_id: uuid.UUID, number: int) -> HttpResponse:
    from designer.formats.documents import pdf

    file = _file(request, file_id)
    pictured = (kept_document(file) or Document("", [])).picture_pages
    try:
        if page := next((page for page in pictured if page.number == number), None):
            return HttpResponse(read_page_picture(file, page), content_type="image/png")
        return HttpResponse(pdf.page_image(local_path(file.sha256), file.name, number), content_type="image/png")
    except UserError as error:
        raise Http404(str(error)) from None
