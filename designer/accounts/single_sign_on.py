"""The pages of single sign-on: to the provider, back from it, and into an account."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from time import time

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.db import IntegrityError
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from designer.accounts import identities
from designer.accounts.backends import BY_PROVIDER
from designer.accounts.identities import Refused, Visitor
from designer.web.http import Request, go_to

logger = logging.getLogger(__name__)

_UNDECIDED = "undecided_visitor"
_SECONDS_TO_DECIDE = 15 * 60
_LAPSED = "That sign-in took too long, was already used, or began in another browser."

View = Callable[[Request], HttpResponse]


def _when_set_up(view: View) -> View:
    """The views import `provider` late, so that an installation without one never loads Authlib."""

    @wraps(view)
    def checked(request: Request) -> HttpResponse:
        return view(request) if settings.OIDC else redirect("sign-in")

    return never_cache(checked)


@login_not_required
@require_GET
@_when_set_up
def start(request: Request) -> HttpResponse:
    """Reached by a link, since the policy's form-action would stop a form's redirect to the provider."""
    from designer.accounts.provider import Errand, sign_in_url

    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and len(wanted) < 2_000 and url_has_allowed_host_and_scheme(wanted, None)
    errand = Errand(wanted if is_ours else "/")
    try:
        return HttpResponseRedirect(sign_in_url(request, errand, afresh="afresh" in request.GET))
    except Refused as refusal:
        return _refusal(request, refusal, errand.next)


@require_POST
@_when_set_up
def connect(request: Request) -> HttpResponse:
    """Sent by htmx, for the same reason. The provider asks afresh, as somebody else may be signed in there."""
    from designer.accounts.provider import Errand, sign_in_url

    return go_to(request, sign_in_url(request, Errand(reverse("account"), request.user.pk), afresh=True))


@login_not_required
@require_GET
@_when_set_up
def callback(request: Request) -> HttpResponse:
    from designer.accounts.provider import errand_of, visitor_of

    errand = errand_of(request)
    if not errand or errand.connect_to not in (None, request.user.pk):
        return _lapsed(request)
    try:
        visitor = visitor_of(request)
        identities.check_domain(visitor)
        if errand.connect_to:
            identities.connect(request.user, visitor)
            messages.success(request, "Your account is connected. From now on you can use single sign-on.")
            return _let_in(request, request.user, errand.next)
        if person := identities.account_of(visitor):
            return _let_in(request, person, errand.next)
        identities.check_newcomer(visitor)
        if not identities.may_have_an_account(visitor):
            return _let_in(request, _new_account(visitor), errand.next)
    except Refused as refusal:
        return _refusal(request, refusal, errand.next, connecting=bool(errand.connect_to))
    request.session[_UNDECIDED] = [visitor, errand.next, time() + _SECONDS_TO_DECIDE]
    return redirect("sso-first-visit")


@login_not_required
@require_http_methods(["GET", "POST"])
@_when_set_up
def first_visit(request: Request) -> HttpResponse:
    """A similar account proves nothing, so it neither opens nor stands in the way. The visitor chooses."""
    fields, next_path, until = request.session.get(_UNDECIDED, [None, "/", 0])
    if time() > until:
        return _lapsed(request)
    visitor = Visitor(*fields)
    if request.method == "GET":
        context = {"visitor": visitor, "passwords": settings.PASSWORDS}
        return render(request, "designer/accounts/first_visit.html", context)
    try:
        identities.check_domain(visitor)
        return _let_in(request, identities.account_of(visitor) or _new_account(visitor), next_path)
    except Refused as refusal:
        return _refusal(request, refusal, next_path)


def _new_account(visitor: Visitor) -> User:
    try:
        return identities.new_account(visitor)
    except IntegrityError:
        raise Refused("Another sign-in was making the same account at that moment. Try again.", 409) from None


def _let_in(request: Request, person: User, next_path: str) -> HttpResponse:
    assert settings.OIDC
    auth.login(request, person, BY_PROVIDER)
    request.session.pop(_UNDECIDED, None)
    # The provider doesn't tell us when someone leaves, so it has to be asked again.
    request.session.set_expiry(timedelta(hours=settings.OIDC.session_hours))
    return HttpResponseRedirect(next_path)


def _lapsed(request: Request) -> HttpResponse:
    """Back and Reload lead here too, after a sign-in that worked."""
    return redirect("/") if request.user.is_authenticated else _refusal(request, Refused(_LAPSED, 400), "/")


def _refusal(request: Request, refusal: Refused, next_path: str, *, connecting: bool = False) -> HttpResponse:
    logger.info("Single sign-on let nobody in: %s", refusal)
    context = {"refusal": refusal, "next": next_path, "connecting": connecting, "passwords": settings.PASSWORDS}
    return render(request, "designer/accounts/refused.html", context, status=refusal.status)
