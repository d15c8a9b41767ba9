from datetime import UTC, datetime, time, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.http import QueryDict
from django.utils import timezone

from designer.errors import UserError
from runs.models import Schedule
from runs.timing import AT_A_TIME, HOURLY, WEEKDAYS, next_time

REPEATS = {
    "once": "Once",
    "hourly": "Every hour",
    "daily": "Every day",
    "weekdays": "Every weekday",
    "weekly": "Every week",
    "monthly": "Every month",
    "cron": "Cron expression",
}
_NEEDS = {"once": ["date", "time"], "hourly": ["minute"], "weekly": ["weekday", "time"], "monthly": ["day", "time"]}
_NEEDS |= {"daily": ["time"], "weekdays": ["time"], "cron": ["cron"]}
_DAYS = {str(day): str(day) for day in range(1, 29)} | {"L": "Last"}


@cache
def _zones() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in sorted(available_timezones() - {"localtime", "Factory"})]


def _chosen_for(schedule: Schedule) -> dict[str, Any]:
    """The form's values that give this schedule's times."""
    chosen: dict[str, Any] = {"zone": schedule.zone}
    if not schedule.cron:
        moment = (schedule.next_at or schedule.last_at or timezone.now()).astimezone(ZoneInfo(schedule.zone))
        return chosen | {"repeat": "once", "date": moment.date(), "time": moment.time()}
    if hourly := HOURLY.fullmatch(schedule.cron):
        return chosen | {"repeat": "hourly", "minute": hourly[1]}
    simple = AT_A_TIME.fullmatch(schedule.cron)
    if not simple or (simple[4] and simple[4] not in _DAYS):
        return chosen | {"repeat": "cron", "cron": schedule.cron}
    minute, hour, weekday, day = simple.groups()
    repeat = "monthly" if day else {"*": "daily", "1-5": "weekdays"}.get(weekday, "weekly")
    return chosen | {"repeat": repeat, "time": time(int(hour), int(minute)), "weekday": weekday, "day": day}


class TimingForm(forms.Form):
    """When a schedule runs. A valid one gives the Schedule's fields as `timing`."""

    prefix = "when"
    timing: dict[str, Any]

    repeat = forms.ChoiceField(label="How often", choices=REPEATS, initial="weekly")
    date = forms.DateField(label="On", required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    weekday = forms.ChoiceField(label="On", required=False, choices=[(n % 7, WEEKDAYS[n % 7]) for n in range(1, 8)])
    day = forms.ChoiceField(label="On day", required=False, choices=_DAYS)
    minute = forms.IntegerField(label="At minute", required=False, min_value=0, max_value=59, initial=0)
    time = forms.TimeField(
        label="At", required=False, initial=time(6), widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )
    cron = forms.CharField(
        required=False, max_length=200, help_text="Minute, hour, day, month and weekday, as in 30 6 * * 1-5."
    )
    zone = forms.ChoiceField(label="Time zone", choices=_zones)

    def __init__(self, data: QueryDict | None = None, schedule: Schedule | None = None) -> None:
        initial = {"zone": timezone.get_current_timezone_name(), "date": timezone.localdate() + timedelta(days=1)}
        chosen = _chosen_for(schedule) if schedule else {}
        super().__init__(data, initial=initial | chosen, use_required_attribute=False)

    def fields_with_uses(self) -> list[tuple[forms.BoundField, str]]:
        """Each field, and the choices of `repeat` under which it shows."""
        return [(field, " ".join(name for name, needs in _NEEDS.items() if field.name in needs)) for field in self]

    def clean(self) -> None:
        given = self.cleaned_data
        needed = _NEEDS.get(given.get("repeat", ""), [])
        for name in {name for needs in _NEEDS.values() for name in needs}:
            if name not in needed:
                self.errors.pop(name, None)  # it isn't on show
            elif name not in self.errors and given.get(name) in (None, ""):
                self.add_error(name, "Fill this in.")
        if self.errors:
            return
        try:
            cron, zone = self._as_cron(), given["zone"]
            next_at = next_time(cron, zone, timezone.now()) if cron else self._single_time()
            self.timing = {"cron": cron, "zone": zone, "next_at": next_at}
        except UserError as error:
            self.add_error(needed[0], str(error))

    def _single_time(self) -> datetime:
        given = self.cleaned_data
        moment = datetime.combine(given["date"], given["time"], ZoneInfo(given["zone"]))
        if not 2000 < moment.year < 3000 or moment <= timezone.now():
            raise UserError("Choose a time that is still to come.")
        return moment.astimezone(UTC)

    def _as_cron(self) -> str:
        given = self.cleaned_data
        match given["repeat"]:
            case "once":
                return ""
            case "cron":
                return " ".join(given["cron"].split())
            case "hourly":
                return f"{given['minute']} * * * *"
        days = {"weekdays": "* * 1-5", "weekly": f"* * {given.get('weekday')}", "monthly": f"{given.get('day')} * *"}
        return f"{given['time'].minute} {given['time'].hour} {days.get(given['repeat'], '* * *')}"
