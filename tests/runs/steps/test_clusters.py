"""Run with -rP to see the figures that the docs give."""

import random
from collections import Counter

from babel import Locale

from designer.formats.values.clustering import cluster_numbers


def test_near_duplicates_share_a_number_and_others_do_not(operate):
    names = [
        "Acme Trading Ltd.",
        "Store 12",
        "ACME trading",
        "",
        "Smith, John",
        "Acme Tradnig",
        "Store 13",
        "John Smith",
        "",
        "Plan A",
        "Plan B",
    ]
    lines = operate("name,x\n" + "".join(f'"{name}",x\n' for name in names), {"op": "cluster", "by": ["name"]})
    assert [line.split("|")[-1] for line in lines] == ["cluster", *"12134154678"]


def test_every_column_must_be_near(operate):
    lines = operate(
        "name,city\nAcme,Lyon\nACME,lyon\nAcme,Oslo\n", {"op": "cluster", "by": ["name", "city"], "name": "id"}
    )
    assert [line.split("|")[-1] for line in lines] == ["id", "1", "1", "2"]


def misspelt(name, dice):
    at, letter = dice.randrange(len(name) - 1), dice.choice("aeinrst")
    slips = [
        name[:at] + middle + name[at + 2 :] for middle in (name[at], name[at + 1] + name[at], letter + name[at + 1])
    ]
    return dice.choice([*slips, name.upper(), f"{name}.", " ".join(reversed(name.split()))])


def pairs(labels):
    return sum(size * (size - 1) // 2 for size in Counter(labels).values())


def test_precision_and_recall_on_names_from_elsewhere():
    """CLDR's countries, languages and currencies: many differ by only a word. The slips are made here."""
    english, dice = Locale("en"), random.Random(1)
    names = sorted({*english.territories.values(), *english.languages.values(), *english.currencies.values()})
    rows = [
        (name, each) for name in names if len(name) > 3 for each in (name, misspelt(name, dice), misspelt(name, dice))
    ]
    truth, found = [name for name, _ in rows], cluster_numbers([each for _, each in rows])
    right = pairs(zip(truth, found, strict=True))
    precision, recall = right / pairs(found), right / pairs(truth)
    print(f"{len(rows)} names: precision {precision:.3f}, recall {recall:.3f}")
    assert precision > 0.94
    assert recall > 0.75
