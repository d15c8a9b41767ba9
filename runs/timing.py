"""When a schedule is due. Its times are those on the clock in its own zone."""

import calendar
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from designer.errors import UserError

WEEKDAYS = [calendar.day_name[(number - 1) % 7] for number in range(7)]  # cron counts from Sunday
HOURLY = re.compile(r"(\d+) \* \* \* \*")
AT_A_TIME = re.compile(r"(\d+) (\d+) (?:\* \* (\*|1-5|[0-6])|(\d+|L) \* \*)")  # minute, hour, weekday or day


def next_time(cron: str, zone: str, after: datetime) -> datetime:
    """A time that the clocks skip falls an hour later, and one that they repeat counts only the first time."""
    from croniter import CroniterError, croniter

    local = ZoneInfo(zone)
    try:
        if len(cron.split()) != 5:
            raise CroniterError
        # croniter is kept to clock times, because in a zone it gives a repeated hour twice.
        times = croniter(cron, after.astimezone(local).replace(tzinfo=None))
        while (moment := times.get_next(datetime).replace(tzinfo=local, fold=0).astimezone(UTC)) <= after:
            pass
    except (CroniterError, ValueError):
        raise UserError(
            f"“{cron}” names no time. Write five fields: minute, hour, day, month and weekday, as in 30 6 * * 1-5."
        ) from None
    return moment


def in_words(cron: str, zone: str, once_at: datetime | None) -> str:
    if not cron:
        moment = f", on {once_at.astimezone(ZoneInfo(zone)):%d %b %Y at %H:%M}" if once_at else ""
        return f"Once{moment}".replace(" on 0", " on ")
    if hourly := HOURLY.fullmatch(cron):
        return f"Every hour at :{int(hourly[1]):02}"
    if not (simple := AT_A_TIME.fullmatch(cron)):
        return f"Cron {cron}"
    minute, hour, weekday, day = simple.groups()
    if day:
        days = f"Every month on {'the last day' if day == 'L' else f'day {day}'}"
    else:
        days = {"*": "Every day", "1-5": "Every weekday"}.get(weekday) or f"Every {WEEKDAYS[int(weekday)]}"
    return f"{days} at {int(hour):02}:{int(minute):02}"
