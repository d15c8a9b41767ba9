import random

from designer.errors import UserError
from designer.formats.tables import scan, skimming

ODD_ROWS = [
    "",
    " , ,",
    "a,1",
    "a,1,2,3",
    "a,1,2,",
    "name,qty,note",
    "Total,99,",
    ",99,",
    "Smallwood,1,x",
    'a,1,"two\r\nlines"',
    'all,1,"three\nshort\rlines"',
    '"Urgent" she said,1,x',
    'a,1,5" nail',
    'a,1,"open',
    "é,1,ü",
]


def test_a_skimmed_file_is_read_as_if_each_row_were_checked(tmp_path, monkeypatch):
    dice, path, counts = random.Random(1), tmp_path / "a.csv", []

    def counting(*arguments):
        found = skimming.skim(*arguments)
        counts.append(found.rows)
        return found

    def scanned(skim):
        monkeypatch.setattr(scan, "skim", skim)
        try:
            return scan.scan_table(path, "a.csv")
        except UserError as error:
            return str(error)

    monkeypatch.setattr(skimming, "BLOCK_CHARACTERS", 30)
    for _ in range(120):
        rows = [f"row {number},{number},x" for number in range(30)]
        for odd in dice.choices(ODD_ROWS, k=3):
            rows.insert(dice.choice([dice.randrange(len(rows)), len(rows)]), odd)
        ending, encoding = dice.choice(["\n", "\r\n", "\r"]), dice.choice(["utf-8", "utf-8-sig", "utf-16"])
        title = dice.choice([[], ["Report", ""]])
        path.write_bytes(ending.join([*title, "name,qty,note", *rows, *dice.choice([[], [""]])]).encode(encoding))
        assert scanned(counting) == scanned(lambda *_: None), path.read_bytes()
    assert sum(counts) > 1000
