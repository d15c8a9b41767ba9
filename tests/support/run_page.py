"""Inputs and readers for the tests of the run page."""

import itertools

from lxml import html

_firsts = itertools.count(500_000, 10_000)


def tickets(count, poisoned=(), first=100_000):
    """Row N holds the marker first + N, and so gets the simulator's choice number N % 5."""
    rows = (f"T-{n},My order K{first + n} is late.{' POISON' * (n in poisoned)}\n" for n in range(1, count + 1))
    return ("id,message\n" + "".join(rows)).encode()


def new_tickets(count, poisoned=()):
    """An upload whose answers no other test on a shared server has paid for."""
    return "tickets.csv", tickets(count, poisoned, next(_firsts))


def parsed(response):
    assert response.status_code in (200, 422), response.content
    return html.fromstring(response.content.decode())


def words(element):
    return " ".join(element.text_content().split())
