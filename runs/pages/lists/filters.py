from datetime import date, datetime, time
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.utils import timezone

from designer.models import Agent
from runs.models import Run
from runs.models.run import RunQuerySet

_CALLED = "agent"


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"})

    def validate(self, value: date | None) -> None:
        # A browser reports years 0002, 0020 and 0202 while 2026 is being typed.
        if value and not 1970 <= value.year < 9999:
            raise forms.ValidationError("Enter a valid date.")


class RunFilter(forms.Form):
    """The query of the runs list. A value that makes no sense is pointed out, and the others still apply."""

    agent = forms.ChoiceField(label="Agent", required=False)
    by = forms.ChoiceField(label="Started by", required=False)
    origin = forms.ChoiceField(
        label="Started from",
        required=False,
        choices=[("", "Anywhere"), *Run.Origin.choices, (_CALLED, "Another agent")],
    )
    parent = forms.UUIDField(required=False, widget=forms.HiddenInput)
    since = DayField(label="Since", required=False)
    until = DayField(label="Until", required=False)
    status = forms.ChoiceField(label="Status", required=False, choices=Run.Status.choices)

    def __init__(self, query: Any, visible: RunQuerySet) -> None:
        super().__init__(query, auto_id="filter-%s")
        self.visible = visible
        agents = visible.filter(agent__in=Agent.objects.listed()).order_by("agent__name")
        people = User.objects.filter(pk__in=visible.values("owner")).order_by("username")
        self._offer("agent", [("", "All agents"), *agents.values_list("agent", "agent__name").distinct()])
        self._offer("by", [("", "Anyone"), *people.values_list("username", "username")])
        self.full_clean()

    def _offer(self, name: str, choices: list[Any]) -> None:
        self.fields[name].choices = choices  # type: ignore[attr-defined]

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}

    def of_any_status(self) -> RunQuerySet:
        """Days are the reader's own, from midnight to midnight."""
        chosen, zone = self.chosen, timezone.get_current_timezone()
        lookups = {
            "agent": chosen.get("agent"),
            "owner__username": chosen.get("by"),
            "origin": chosen.get("origin") != _CALLED and chosen.get("origin"),
            "parent": chosen.get("parent"),
            "created_at__gte": "since" in chosen and datetime.combine(chosen["since"], time.min, zone),
            "created_at__lte": "until" in chosen and datetime.combine(chosen["until"], time.max, zone),
        }
        # An evaluation makes a run for each case, and a step one for each row. They would bury the rest.
        runs = self.visible.listed()
        if called := "parent" in chosen or chosen.get("origin") == _CALLED:
            runs = self.visible.filter(parent__isnull=False)
        if "origin" in chosen and not called:
            runs = self.visible.filter(parent=None)
        return runs.filter(**{lookup: value for lookup, value in lookups.items() if value})
