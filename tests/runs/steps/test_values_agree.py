"""A branch's rule and a table's filter read values the same way, and that way is right."""

import operator
import random
from datetime import date, timedelta

import pytest

from designer.definition.steps.table_operations import Filter
from designer.errors import UserError
from runs.steps.branch.rules import compare
from runs.steps.table.database import open_database
from runs.steps.table.filtering import filter_rows
from runs.steps.table.frame import Column, Remarks, frame_of
from runs.steps.terms import terms

TESTS = {"==": operator.eq, "!=": operator.ne, ">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
MONTHS = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre".split()  # noqa: SIM905


def european(cents):
    return f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))


def day(number):
    return date(2023, 11, 1) + timedelta(days=number % 200)


# Each family turns a whole number into its value, and has several ways to write that.
FAMILIES = [
    (
        lambda n: n,
        [
            lambda n: f"{n / 100:.2f}",
            lambda n: f"€{n / 100:,.2f}",
            lambda n: f"{european(n)} €",
            lambda n: f"EUR {european(n)}",
            lambda n: f"{n / 100:,.2f} EUR".replace(",", "\N{NARROW NO-BREAK SPACE}"),
        ],
    ),
    (
        day,
        [
            lambda n: day(n).isoformat(),
            lambda n: f"{day(n):%d.%m.%Y}",
            lambda n: f"{day(n):%d-%b-%y}",
            lambda n: f"{day(n):%A, %B %d, %Y}",
            lambda n: f"{day(n).day} {MONTHS[day(n).month - 1]} {day(n).year}",
        ],
    ),
    (
        lambda n: n % 1440,
        [
            lambda n: f"{n % 1440 // 60}:{n % 60:02}",
            lambda n: f"{n % 1440 // 60:02}:{n % 60:02}:00",
            lambda n: f"{n % 720 // 60 or 12}:{n % 60:02} {'pm' if n % 1440 >= 720 else 'am'}",
        ],
    ),
]
ODDITIES = (
    "|n/a|007|7|7.0|1,200|1.200|€1.200|$900|$1,000|5%|0.05|01/02/24|02/01/2024|13/01/2024|31/02/2024|Jan 2024|Jan 24|"
    "May|Feb|9:30|10-20|5-10|1.9.2|12A|5 kg|5 g|Orléans|Orle\u0301ans|apple| Apple |true|1e5|100000"
)


@pytest.fixture
def kept():
    def filtered(cells, test, value):
        frame = frame_of("a.csv", [Column("v")], db, [[cell] for cell in cells])
        operation = Filter(op="filter", column="v", test=test, value=value)
        return [cell for (cell,) in filter_rows(operation, frame, Remarks()).rows()]

    with open_database() as db:
        yield filtered


def or_refusal(work, *arguments):
    try:
        return bool(work(*arguments))
    except UserError:
        return "refused"


def test_on_any_pair_they_give_the_same_verdict_or_both_refuse(kept):
    chance, cells = random.Random(15), ODDITIES.split("|")
    for _ in range(300):
        cell, test = chance.choice(cells), chance.choice([*TESTS, "contains", "empty", "not_empty"])
        value = chance.choice([*cells[1:], 7, 1200, 0.05, 5])
        assert or_refusal(compare, cell, test, value) == or_refusal(kept, [cell], test, value), (cell, test, value)


@pytest.mark.parametrize(("value_of", "writers"), FAMILIES)
def test_however_the_two_sides_are_written_both_give_the_true_verdict(kept, value_of, writers):
    chance = random.Random(15)
    for _ in range(25):
        numbers = [chance.randrange(10 ** chance.randint(2, 8)) for _ in range(6)]
        write, test, bound = chance.choice(writers), chance.choice(list(TESTS)), chance.choice(numbers)
        value = chance.choice(writers)(bound)
        right = [write(n) for n in numbers if TESTS[test](value_of(n), value_of(bound))]
        cells = [write(n) for n in numbers]
        assert kept(cells, test, value) == right == [cell for cell in cells if compare(cell, test, value)]


@pytest.mark.parametrize(
    ("left", "test", "right", "verdict"),
    [
        ("$900", ">", "$1,000", False),
        ("9%", "<", "10%", True),
        ("25%", ">", 20, True),
        ("25%", ">", 0.3, "refused"),
        ("$900", ">", "€800", "refused"),
        ("€900", ">", "€1.000", "refused"),
        ("$1.2M", ">", "$900K", True),
        ("9:30", "<", "10:15", True),
        ("Feb 2024", "<", "Apr 2024", True),
        ("Feb", "<", "Apr", True),
        ("2024-03-15", "==", "March 2024", True),
        ("05/03/24", ">", "20/12/23", True),
        ("05/03/24", ">", "04/04/24", "refused"),
        ("05/03/24", "==", "05/03/24", True),
        ("31/02/2024", ">", "30/02/2024", "refused"),
        ("5-10", "<", "10-20", "refused"),
        ("Orléans", "==", "Orle\u0301ans", True),
        (7, "==", "007", True),
        (1.234, "<", "1,5", True),
    ],
)
def test_rules_that_text_order_would_get_wrong(left, test, right, verdict):
    assert or_refusal(compare, left, test, right) == verdict


def test_search_reads_numbers_the_same_way():
    assert terms("1,5 15 1,500.5 1.500,5") == ["1.5", "15", "1500.5", "1500.5"]
