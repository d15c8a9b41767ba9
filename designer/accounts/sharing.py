"""The Share dialog of an agent, and handing it to another owner."""

import logging
from dataclasses import dataclass
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from designer.accounts.forms import NewOwnerForm
from designer.errors import UserError
from designer.models import Agent, Share
from designer.web.http import Request, go_to, public_url

logger = logging.getLogger(__name__)

_EVERYONE = "everyone"


class ShareForm(forms.Form):
    """One change: `person`, or `everyone`, gets a `role`. An empty role takes their access away."""

    person = forms.ModelChoiceField(User.objects.all(), required=False)
    role = forms.ChoiceField(choices=Share.Role, required=False)

    def clean(self) -> None:
        if not self.cleaned_data.get("person") and _EVERYONE not in self.data:
            raise forms.ValidationError("Choose whom to share it with.")


@dataclass(frozen=True)
class Access:
    """A line of the dialog."""

    person: User | None  # None for everyone
    saved: str
    chosen: str

    @property
    def key(self) -> str:
        return str(self.person.pk) if self.person else _EVERYONE


@require_http_methods(["GET", "POST"])
def share(request: Request, agent_id: UUID) -> HttpResponse:
    """Add and Remove take effect at once. A role in the list waits for Done, since an arrow key can change it."""
    agent, chosen = _shareable(request, agent_id), _chosen_roles(request.POST)
    if "done" in request.POST:
        return trigger_client_event(_finish(request, agent, chosen), "sharing-changed")
    if "picked" in request.POST:
        if not (removed := [key for key, role in chosen.items() if not role and key != _EVERYONE]):
            return HttpResponse(status=204)
        for key in removed:
            _change(request, agent, {"person": key})
    elif request.method == "POST":
        _change(request, agent, request.POST.dict())
    response = _dialog(request, agent, chosen)
    return trigger_client_event(response, "sharing-changed") if request.method == "POST" else response


def _shareable(request: Request, agent_id: UUID) -> Agent:
    return get_object_or_404(Agent.objects.shareable_by(request.user).listed(), pk=agent_id)


def _chosen_roles(data: QueryDict) -> dict[str, str]:
    """Only the lines changed in this dialog, so that a stale one undoes nothing that was done elsewhere."""
    roles = {name.removeprefix("role-"): data.get(name, "") for name in data if name.startswith("role-")}
    return {key: role for key, role in roles.items() if role != data.get(f"saved-{key}")}


@transaction.atomic
def _finish(request: Request, agent: Agent, chosen: dict[str, str]) -> HttpResponse:
    changes = [{"role": role, _EVERYONE if key == _EVERYONE else "person": key} for key, role in chosen.items()]
    if request.POST.get("person"):
        changes.append(request.POST.dict())
    if changes:
        messages.success(request, " ".join([_change(request, agent, change) for change in changes]))
    return trigger_client_event(HttpResponse(status=204), "close-dialog")


def _change(request: Request, agent: Agent, change: dict[str, str]) -> str:
    form = ShareForm(change)
    if not form.is_valid():
        raise UserError("Choose a person, and whether they can run or edit.")
    person, role = form.cleaned_data["person"], form.cleaned_data["role"]
    if role:
        agent.shares.update_or_create(user=person, defaults={"role": role})
    else:
        agent.shares.filter(user=person).delete()
    facts = {"user": request.user, "agent": agent.pk, "person": person or _EVERYONE, "role": role or "none"}
    logger.info("%(user)s set the access of %(person)s to agent %(agent)s: %(role)s.", facts, extra=facts)
    return f"{person or 'Everyone'} can {role} it." if role else f"It is no longer shared with {person or _EVERYONE}."


def _dialog(request: Request, agent: Agent, chosen: dict[str, str]) -> HttpResponse:
    shares = agent.shares.exclude(user=agent.owner).select_related("user").order_by("user__username")
    roles = {share.user: share.role for share in shares}
    everyone = roles.pop(None, "")
    lines = [Access(person, role, chosen.get(str(person and person.pk)) or role) for person, role in roles.items()]
    listed = [agent.owner_id, *(person.pk for person in roles if person)]
    others = User.objects.filter(is_active=True).exclude(pk__in=listed)
    context = {
        "agent": agent,
        "lines": [*lines, Access(None, everyone, chosen.get(_EVERYONE, everyone))],
        "others": others.order_by("username"),
        "roles": Share.Role.choices,
        "link": public_url(request, agent.get_absolute_url()),
    }
    response = render(request, "designer/accounts/_share.html", context)
    response["HX-Reswap"] = "innerHTML settle:0ms"  # a line changed before htmx has settled would not be sent
    return response


@require_http_methods(["GET", "POST"])
def change_owner(request: Request, agent_id: UUID) -> HttpResponse:
    agent = _shareable(request, agent_id)
    form = NewOwnerForm(request.POST or None, agent.owner)
    if not form.is_valid():
        context = {"agent": agent, "form": form}
        return render(request, "designer/accounts/_owner.html", context, status=422 if form.errors else 200)
    hand_over(agent, form.cleaned_data["owner"], by=request.user)
    messages.success(request, f"“{agent.name}” now belongs to {agent.owner}.")
    return go_to(request, agent.get_absolute_url())


@transaction.atomic
def hand_over(agent: Agent, owner: User, *, by: User) -> None:
    """The former owner stays on as an editor. Runs and schedules stay with the people who made them."""
    agent.shares.update_or_create(user=agent.owner, defaults={"role": Share.Role.EDIT})
    agent.shares.filter(user=owner).delete()
    agent.owner = owner
    agent.origin = ""  # or a command or the gallery would take it for the new owner's copy of a file or an example
    agent.save(update_fields=["owner", "origin"])
    facts = {"user": by, "agent": agent.pk, "person": owner}
    logger.info("%(user)s made %(person)s the owner of agent %(agent)s.", facts, extra=facts)
