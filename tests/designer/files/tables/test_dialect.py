"""Why the separator isn't left to the standard library."""

import csv

import pytest

from tests.support.tables import cells_of


def sniffed(text):
    try:
        return list(csv.reader(text.splitlines(), csv.Sniffer().sniff(text, ",;\t|")))
    except csv.Error:
        return None


@pytest.mark.parametrize(
    ("text", "last_row"),
    [
        ("item;price, net\nBolts;1,5\nNuts;2,25\n", ["Nuts", "2,25"]),
        ("Tickets, March, 2024\nid;text\n1;Hello, you\n2;Bye\n", ["2", "Bye"]),
        ("text\n" + "Hello, you\n" * 30, ["Hello, you"]),
        ("id,text,tag\n1,Hi\n2,Bye,late\n", ["2", "Bye", "late"]),
        ("id,text\n1,'tis late\n2,'no' he said\n3,'ok'\n", ["3", "'ok'"]),
    ],
)
def test_ordinary_files_that_the_sniffer_misreads(read, text, last_row):
    assert cells_of(read(text))[-1] == last_row
    assert (sniffed(text) or [None])[-1] != last_row
