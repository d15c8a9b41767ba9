"""What large tables leave to DuckDB must come out as it does from the one reading of values."""

import random

import pytest

from designer.errors import UserError
from runs.steps.table import loading, plain

MAKERS = {
    "integers": lambda dice: str(dice.randint(-9, 30)),
    "amounts": lambda dice: dice.choice(["{:.2f}", "{:.1f}", "{:.0f}"]).format(dice.uniform(-2, 12)),
    "dates": lambda dice: f"2024-0{dice.randint(1, 3)}-{dice.randint(10, 15)}",
    "moments": lambda dice: f"2024-02-1{dice.randint(1, 3)}{dice.choice(' T')}0{dice.randint(0, 2)}:00",
    "codes": lambda dice: f"{dice.choice(['T-', 't-', 'AB'])}0000{dice.randint(1, 9)}",
    "money": lambda dice: f"USD{dice.choice([10000, 99999, 100000])}",
    "words": lambda dice: dice.choice(["Bug", "bug", "bug ", "Ask me", "zoo", "n/a", "B_c"]),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_plain_columns_give_the_same_results_both_ways(operate, remarks, monkeypatch, kind):
    dice = random.Random(kind)
    cells = [MAKERS[kind](dice) for _ in range(40)]
    text = "v;n\n" + "".join(f"{cell};{number}\n" for number, cell in enumerate([*cells, "", ""]))
    value = cells[0][:10]
    operations = [
        {"op": "sort", "by": ["v"], "descending": True},
        *({"op": "filter", "column": "v", "test": test, "value": value} for test in ("<=", "!=", "contains")),
        {"op": "group", "values": [{"name": fn, "fn": fn, "column": "v"} for fn in ("sum", "mean")]},
        {"op": "group", "values": [{"name": fn, "fn": fn, "column": "v"} for fn in ("min", "max")]},
        {"op": "join", "table": "{{b}}", "on": "v", "how": "outer"},
        {"op": "compute", "name": "place", "formula": "rank() over (order by v)"},
    ]

    def outcome(operation, many):
        monkeypatch.setattr(plain, "MANY_CELLS", many)
        remarks.notes, remarks.warnings = [], []
        try:
            return operate(text, operation, other="v;m\n" + "".join(f"{cell};x\n" for cell in cells[:5])), vars(
                remarks
            ).copy()
        except UserError as error:
            return str(error)

    for operation in operations:
        assert outcome(operation, 0) == outcome(operation, 10**9), operation


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffa,b\r\n"x,""y""\r\nz", padded \r\n,NULL\r\n"",\\N\r\n#1,é\r\n',
        'a,b\n1, "spaced"\n2,x\n3,y\n',
        'a,b\n5" nail,it"s"\n2,x\n',
        "a,b\n1,2\r\n3,4\n",
        'a\n""\nx\n',
    ],
)
def test_both_readers_of_csv_give_the_same_cells(operate, monkeypatch, text):
    expected = operate(text)
    monkeypatch.setattr(loading, "DIRECT_FROM_ROWS", 0)
    assert operate(text) == expected


def test_a_table_of_the_greatest_width(operate):
    header = ",".join(f"c{number}" for number in range(2000))
    text = f"{header}\n{','.join('1' * 2000)}\n"
    assert len(operate(text, {"op": "append", "table": "{{b}}"}, other=text)) == 3
