"""What every page gets: readable errors, messages that reach htmx requests, and the reader's time zone."""

from zoneinfo import ZoneInfo

from django.contrib.messages import get_messages
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import patch_vary_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import trigger_client_event

from designer.errors import UserError
from designer.web.http import Request


class PageMiddleware(MiddlewareMixin):
    def process_request(self, request: Request) -> None:
        try:
            timezone.activate(ZoneInfo(request.COOKIES["branchline_zone"]))
        except (KeyError, ValueError, OSError):
            timezone.deactivate()

    def process_exception(self, request: Request, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, UserError):
            return None
        if request.htmx:
            return HttpResponse(str(exception), status=400, content_type="text/plain; charset=utf-8")
        return render(request, "error.html", {"message": str(exception)}, status=400)

    def process_response(self, request: Request, response: HttpResponseBase) -> HttpResponseBase:
        # One address serves a page or its fragment, and the Back button must not be given the fragment.
        if response.get("Content-Type", "").startswith("text/html"):
            patch_vary_headers(response, ["HX-Request"])
        leaving = any(header in response for header in ("Location", "HX-Redirect", "HX-Refresh"))
        # A poll must not take the messages that are waiting for the next page.
        if request.htmx and request.method != "GET" and not leaving:
            notes = [{"text": str(note), "level": note.level_tag} for note in get_messages(request)]
            if notes:
                trigger_client_event(response, "messages", {"value": notes})
        return response
