"""Signing in, by password or by the link that `serve` prints, and what happens to a visitor who hasn't."""

import secrets
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth import middleware
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from designer.accounts.backends import BY_PASSWORD, PASSWORDS_ARE_OFF
from designer.accounts.forms import SignInForm
from designer.examples import FIRST_EXAMPLE, examples
from designer.models import Agent

# It lives only in this process, so a link works for as long as the server that printed it.
_LINK_KEY = secrets.token_urlsafe(24)


def link_path() -> str:
    return reverse("sign-in-link", args=[_LINK_KEY])


def refuse_passwords(request: HttpRequest) -> HttpResponse:
    context = {"provider": True, "refusal": PASSWORDS_ARE_OFF}
    return render(request, "designer/accounts/sign_in.html", context, status=403)


@login_not_required
@require_GET
@never_cache
def follow_link(request: HttpRequest, key: str) -> HttpResponse:
    if not settings.PASSWORDS:
        return refuse_passwords(request)
    user = User.objects.order_by("pk").first()
    if not (secrets.compare_digest(key.encode(), _LINK_KEY.encode()) and user and user.is_active):
        if request.user.is_authenticated:
            return redirect("/")
        return render(request, "designer/accounts/sign_in.html", {"stale": True}, status=403)
    first_use = user.last_login is None
    auth.login(request, user, BY_PASSWORD)
    example = Agent.objects.visible_to(user).filter(origin=examples()[FIRST_EXAMPLE].origin).first()
    return redirect(example if first_use and example else "/")


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "designer/accounts/sign_in.html"
    next_page = "/"
    redirect_authenticated_user = True

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        """Where the first user is alone and has no password, a form would only mislead."""
        people = User.objects.all()[:2]
        with_password = len(people) > 1 or any(person.has_usable_password() for person in people)
        context |= {"with_password": settings.PASSWORDS and with_password, "provider": bool(settings.OIDC)}
        return super().get_context_data(**context)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().post(request, *args, **kwargs) if settings.PASSWORDS else refuse_passwords(request)

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        status = 429 if form.has_error(NON_FIELD_ERRORS, "throttled") else 422
        return self.render_to_response(self.get_context_data(form=form), status=status)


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
