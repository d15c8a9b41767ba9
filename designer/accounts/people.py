"""The People page, on which admins invite, reset, connect, promote and deactivate."""

import logging
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import trigger_client_event

from designer.accounts.backends import PASSWORDS_ARE_OFF
from designer.accounts.forms import DeactivationForm, IdentityForm, InvitationForm
from designer.accounts.identities import identities, identity_of, reserve
from designer.accounts.invitations import link_days, new_link, shut_out
from designer.accounts.sharing import hand_over
from designer.errors import UserError
from designer.models import Share
from designer.web.http import Request, admins_only, go_back, public_url, wants_fragment

logger = logging.getLogger(__name__)

_PEOPLE_A_PAGE = 100


@require_GET
@admins_only
def people(request: Request) -> HttpResponse:
    everyone = User.objects.prefetch_related(Prefetch("identity", identities())).order_by("-is_active", "username")
    page = Paginator(everyone, _PEOPLE_A_PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "first": User.objects.earliest("pk"), "passwords": settings.PASSWORDS}
    if settings.OIDC:
        context |= {"provider": True, "domains": sorted(settings.OIDC.domains)}
    template = "_people" if wants_fragment(request) else "people"
    return render(request, f"designer/accounts/{template}.html", context)


@require_http_methods(["GET", "POST"])
@never_cache
@admins_only
def invite(request: Request) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    if not form.is_valid():
        return render(request, "designer/accounts/_invite.html", {"form": form}, status=422 if form.errors else 200)
    person = form.save(commit=False)
    if not form.by_provider:
        return _link(request, person, "invited")
    with transaction.atomic():
        shut_out(person)
        reserve(person, person.email)
    return _changed(request, person, f"added, and can sign in as {person.email}")


@require_http_methods(["GET", "POST"])
@never_cache
@admins_only
def reset(request: Request, person_id: int) -> HttpResponse:
    """It also lets a deactivated person back in."""
    person = _someone_else(request, person_id)
    if person.is_active and not settings.PASSWORDS:
        raise UserError(PASSWORDS_ARE_OFF)
    identity = identity_of(person)
    with_link = settings.PASSWORDS and (person.is_active or not identity)
    if request.method == "GET":
        context = {"person": person, "identity": identity, "with_link": with_link}
        return render(request, "designer/accounts/_reset.html", context)
    person.is_active = True
    if with_link:
        return _link(request, person, "made a new link for")
    person.save(update_fields=["is_active"])
    return _changed(request, person, "let back in")


@require_http_methods(["GET", "POST"])
@admins_only
def set_identity(request: Request, person_id: int) -> HttpResponse:
    person = _someone_else(request, person_id)
    if not (settings.OIDC and person.is_active):
        raise UserError("Only an active account can be connected, once single sign-on is set up.")
    identity = identity_of(person)
    reserved_for = identity.address if identity and not identity.subject else ""
    form = IdentityForm(request.POST if request.method == "POST" else None, person, reserved_for)
    if not form.is_valid():
        context = {"person": person, "identity": identity, "form": form}
        return render(request, "designer/accounts/_identity.html", context, status=422 if form.errors else 200)
    with transaction.atomic():
        if identity and identity.subject:
            shut_out(person)
        identities().filter(user=person).delete()
        if address := form.cleaned_data["address"]:
            reserve(person, address)
    return _changed(request, person, f"reserved for {address}" if address else "disconnected from single sign-on")


@require_http_methods(["GET", "POST"])
@admins_only
def deactivate(request: Request, person_id: int) -> HttpResponse:
    person = _someone_else(request, person_id)
    shared = person.agents.filter(pk__in=Share.objects.values("agent"))
    form = DeactivationForm(request.POST if request.method == "POST" else None, person, has_shared=shared.exists())
    if not form.is_valid():
        context = {"person": person, "form": form}
        return render(request, "designer/accounts/_deactivate.html", context, status=422 if form.errors else 200)
    with transaction.atomic():
        if successor := form.cleaned_data.get("owner"):
            for agent in shared:
                hand_over(agent, successor, by=request.user)
        person.is_active, person.email = False, form.cleaned_data.get("address") or person.email
        shut_out(person)
        person.api_tokens.all().delete()
    return _changed(request, person, "deactivated")


@require_POST
@admins_only
def set_role(request: Request, person_id: int) -> HttpResponse:
    person = _someone_else(request, person_id)
    person.is_staff = request.POST.get("role") == "admin"
    person.save(update_fields=["is_staff"])
    return _changed(request, person, "made an admin" if person.is_staff else "made a member")


def _someone_else(request: Request, person_id: int) -> User:
    """With these two left alone, there is always an admin who can get in."""
    person = get_object_or_404(User, pk=person_id)
    if person == request.user:
        raise UserError("This is your own account. Another admin can change it; your password is under Account.")
    if person == User.objects.earliest("pk"):
        raise UserError("The first account can't be changed here: the command line and the printed link act as it.")
    return person


def _link(request: Request, person: User, what: str) -> HttpResponse:
    link = public_url(request, new_link(person))
    only_here = urlsplit(link).hostname in ("localhost", "127.0.0.1", "::1")
    context = {"person": person, "link": link, "days": link_days(), "only_here": only_here}
    logger.info("%s %s %s.", request.user, what, person, extra={"user": request.user, "person": person})
    return trigger_client_event(render(request, "designer/accounts/_link.html", context), "people-changed")


def _changed(request: Request, person: User, what: str) -> HttpResponse:
    logger.info("%s was %s by %s.", person, what, request.user, extra={"user": request.user, "person": person})
    messages.success(request, f"{person} was {what}.")
    return go_back(request, reverse("people"))
