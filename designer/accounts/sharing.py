"""The Share dialog of an agent."""

import logging
from uuid import UUID

from django import forms
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods

from designer.errors import UserError
from designer.models import Agent, Share
from designer.project.http import Request, public_url

logger = logging.getLogger(__name__)

_EVERYONE = "everyone"


class ShareForm(forms.Form):
    person = forms.ModelChoiceField(User.objects.all(), required=False)
    role = forms.ChoiceField(choices=Share.Role, required=False)

    def clean(self) -> None:
        if not self.cleaned_data.get("person") and _EVERYONE not in self.data:
            raise forms.ValidationError("Choose whom to share it with.")


@require_http_methods(["GET", "POST"])
def share(request: Request, agent_id: UUID) -> HttpResponse:
    """POST gives `person`, or `everyone`, a `role`. An empty role takes their access away."""
    agent = get_object_or_404(Agent.objects.shareable_by(request.user).listed(), pk=agent_id)
    if request.method == "POST":
        _change(request, agent)
    shares = list(agent.shares.exclude(user=None).select_related("user").order_by("user__username"))
    others = User.objects.filter(is_active=True).exclude(pk__in=[agent.owner_id, *(each.user_id for each in shares)])
    context = {
        "agent": agent,
        "shares": shares,
        "everyone": agent.shares.filter(user=None).first(),
        "others": others.order_by("username"),
        "roles": Share.Role.choices,
        "link": public_url(request, agent.get_absolute_url()),
    }
    return render(request, "designer/accounts/_share.html", context)


def _change(request: Request, agent: Agent) -> None:
    form = ShareForm(request.POST)
    if not form.is_valid():
        raise UserError("Choose a person, and whether they can run or edit.")
    person, role = form.cleaned_data["person"], form.cleaned_data["role"]
    if role:
        agent.shares.update_or_create(user=person, defaults={"role": role})
    else:
        agent.shares.filter(user=person).delete()
    facts = {"user": request.user, "agent": agent.pk, "person": person or _EVERYONE, "role": role or "none"}
    logger.info("%(user)s set the access of %(person)s to agent %(agent)s: %(role)s.", facts, extra=facts)
