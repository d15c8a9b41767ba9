import csv
import json

import pytest

from designer.formats.tables import Table, TableWriter
from tests.support.tables import cells_of, open_path


def test_csv_spectrum(public_data):
    paths = sorted((public_data / "csv/spectrum/csvs").iterdir())
    assert len(paths) == 11
    for path in paths:
        header, *rows = cells_of(open_path(path))
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
        assert [dict(zip(header, row, strict=True)) for row in rows] == expected, path.name


@pytest.mark.parametrize(
    ("name", "encoding", "delimiter", "above", "count", "width"),
    [
        ("labelled/banking77-test.csv", "utf-8", ",", 1, 3080, 2),
        ("csv/real/nrw-investment.csv", "utf-8", ";", 6, 549, 6),
        ("csv/real/va-education-2009.csv", "ascii", ",", 1, 52, 9),
        ("csv/real/nhs-mental-health-act-utf16.csv", "utf-16", ",", 1, 327, 19),
        ("csv/real/campaign-events-cp1252.csv", "cp1252", ",", 1, 74, 8),
        ("csv/real/riddler-low-numbers.csv", "utf-8", ",", 1, 3660, 2),
    ],
)
def test_real_files_come_through_unchanged(public_data, tmp_path, name, encoding, delimiter, above, count, width):
    with (public_data / name).open(encoding=encoding, newline="") as stream:
        expected = [row[:width] for row in csv.reader(stream, delimiter=delimiter)][above : above + count]
    table = open_path(public_data / name)
    with TableWriter(tmp_path / "out", table.info.header, like=table.info) as writer:
        for row in table.rows():
            writer.write(row)
        written = writer.finish()
    assert (table.info.rows, written.info.delimiter) == (count, delimiter)
    assert list(Table(written.plain_path or written.path, name, written.info).rows()) == expected
