"""The link that `serve` prints, and what happens to a visitor who hasn't used it."""

import secrets
from collections.abc import Callable
from typing import Any

from django.contrib import auth
from django.contrib.auth import middleware
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from designer.examples import FIRST_EXAMPLE, examples
from designer.models import Agent

# It lives only in this process, so a link works for as long as the server that printed it.
_LINK_KEY = secrets.token_urlsafe(24)


def link_path() -> str:
    return reverse("sign-in-link", args=[_LINK_KEY])


@login_not_required
@require_GET
@never_cache
def follow_link(request: HttpRequest, key: str) -> HttpResponse:
    user = User.objects.order_by("pk").first()
    if not (secrets.compare_digest(key.encode(), _LINK_KEY.encode()) and user and user.is_active):
        if request.user.is_authenticated:
            return redirect("/")
        return render(request, "designer/accounts/sign_in.html", {"stale": True}, status=403)
    first_use = user.last_login is None
    auth.login(request, user)
    example = Agent.objects.visible_to(user).filter(origin=examples()[FIRST_EXAMPLE].origin).first()
    return redirect(example if first_use and example else "/")


@login_not_required
@require_GET
def sign_in(request: HttpRequest) -> HttpResponse:
    return redirect("/") if request.user.is_authenticated else render(request, "designer/accounts/sign_in.html")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


class LoginRequiredMiddleware(middleware.LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> HttpResponseBase:  # type: ignore[override]
        """A script would follow a redirect unseen, and take the sign-in page for its answer."""
        if request.headers.get("Sec-Fetch-Dest") == "empty" or "HX-Request" in request.headers:
            message = "You are signed out. Sign in again in another tab, then reload this page."
            return HttpResponse(message, status=401, content_type="text/plain; charset=utf-8")
        return super().handle_no_permission(request, view_func)
