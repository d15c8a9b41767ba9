"""A person's own pages: their e-mail address and password, and their API tokens."""

from copy import copy

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from designer.accounts.forms import ChangePasswordForm, EmailForm
from designer.accounts.identities import identity_of
from designer.accounts.tokens import create_token
from designer.models import Identity
from designer.web.http import Request, go_back, wants_fragment


@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
def account(request: Request) -> HttpResponse:
    email = EmailForm(request.POST if "email" in request.POST else None, instance=copy(request.user))
    identity = identity_of(request.user)
    with_password = _may_set_password(request.user, identity)
    password = ChangePasswordForm(request, request.POST if with_password and "new_password1" in request.POST else None)
    if email.is_valid():
        email.save()
        messages.success(request, "Your address is saved." if email.instance.email else "You will get no e-mail.")
    elif password.is_valid():
        update_session_auth_hash(request, password.save())
        messages.success(request, "Your password is set. Any other browser of yours is signed out.")
    else:
        context = {"email_form": email, "password_form": password, "sends_mail": bool(settings.EMAIL_HOST)}
        context |= {"with_password": with_password, "provider": bool(settings.OIDC), "identity": identity}
        status = 422 if email.errors or password.errors else 200
        return render(request, "designer/accounts/account.html", context, status=status)
    return redirect("account")


def _may_set_password(person: User, identity: Identity | None) -> bool:
    """Someone who came by single sign-on could otherwise still get in after the provider has dropped them."""
    return settings.PASSWORDS and (
        not identity or person.has_usable_password() or person == User.objects.earliest("pk")
    )


@require_http_methods(["GET", "POST"])
@never_cache
def tokens(request: Request) -> HttpResponse:
    made = create_token(request.user, request.POST.get("name", "")) if request.method == "POST" else None
    context = {"made": made, "tokens": request.user.api_tokens.order_by("-created_at")}
    return render(request, f"designer/accounts/{'_tokens' if wants_fragment(request) else 'tokens'}.html", context)


@require_http_methods(["GET", "POST"])
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    token = get_object_or_404(request.user.api_tokens, pk=token_id)
    if request.method == "GET":
        return render(request, "designer/accounts/_revoke.html", {"token": token})
    token.delete()
    messages.success(request, f"“{token}” no longer works.")
    return go_back(request, reverse("tokens"))
