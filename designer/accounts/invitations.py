"""The link with which a person chooses a password: an invitation and a reset are the same thing."""

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from designer.accounts.backends import BY_PASSWORD
from designer.accounts.forms import NewPasswordForm
from designer.accounts.sign_in import refuse_passwords
from designer.accounts.throttle import forgive


def shut_out(person: User) -> None:
    """Sessions and links are signed over the password's hash, so this ends all of them, with the password itself."""
    person.set_unusable_password()
    person.save()


def new_link(person: User) -> str:
    """Its path. It works once, and replaces the password and any earlier link."""
    shut_out(person)
    return reverse("join", args=[person.pk, default_token_generator.make_token(person)])


def link_days() -> int:
    return int(settings.PASSWORD_RESET_TIMEOUT // 86_400)


@login_not_required
@sensitive_post_parameters()
@never_cache
@require_http_methods(["GET", "POST"])
def join(request: HttpRequest, person_id: int, key: str) -> HttpResponse:
    """A GET uses nothing up, because chat programs and mail filters open links too."""
    if not settings.PASSWORDS:
        return refuse_passwords(request)
    person = User.objects.filter(pk=person_id, is_active=True).first()
    if not (person and default_token_generator.check_token(person, key)):
        return render(request, "designer/accounts/join.html", {"days": link_days()}, status=403)
    form = NewPasswordForm(person, request.POST or None)
    if not form.is_valid():
        context = {"person": person, "form": form}
        return render(request, "designer/accounts/join.html", context, status=422 if form.errors else 200)
    form.save()
    forgive(person.username)
    auth.login(request, person, BY_PASSWORD)
    messages.success(request, f"Your password is set. Next time, sign in as {person.username}.")
    return redirect("/")
