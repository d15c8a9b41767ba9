from datetime import timedelta

import pytest
from django.utils.html import strip_tags
from django.utils.timezone import now

from designer.templatetags.formats import ago, cost, duration, duration_ms, filesize, number


@pytest.mark.parametrize(
    ("show", "value", "shown"),
    [
        (duration, 0.34, "340 ms"),
        (duration, 0.9999, "1.0 s"),
        (duration, 9.97, "10 s"),
        (duration, 59.7, "1 min"),
        (duration, timedelta(seconds=185), "3 min 5 s"),
        (duration, 3599.9, "1 h"),
        (duration, 7800, "2 h 10 min"),
        (duration_ms, 1200, "1.2 s"),
        (filesize, 0, "0 bytes"),
        (filesize, 1536, "1.5 KB"),
        (filesize, 2**20 - 1, "1 MB"),
        (cost, 0, "$0.00"),
        (cost, 0.00001, "under $0.0001"),
        (cost, 0.0042, "$0.0042"),
        (cost, 1234.5, "$1,234.50"),
        (number, 3080, "3,080"),
    ],
)
def test_a_value_reads_naturally(show, value, shown):
    assert show(value) == shown


@pytest.mark.parametrize("show", [duration, duration_ms, filesize, cost, number])
@pytest.mark.parametrize("missing", [None, ""])
def test_an_unknown_value_is_never_zero(show, missing):
    assert show(missing) == "unknown"


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(5, "just now"), (300, "5 min ago"), (3590, "1 h ago"), (86_000, "1 day ago"), (-7200, "in 2 h")],
)
def test_a_time_is_relative_with_the_exact_one_behind_it(seconds, shown):
    moment = now() - timedelta(seconds=seconds)
    assert strip_tags(ago(moment)) == shown
    assert moment.isoformat(timespec="seconds") in ago(moment)
