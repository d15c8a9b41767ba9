import io
import struct
import tracemalloc
import zipfile
from datetime import date, datetime, time, timedelta

import pytest

from designer.formats.documents.readers import extract
from tests.support.libreoffice import saved_as
from tests.support.tables import CASES, cells_of, merging, open_path, workbook


@pytest.mark.parametrize(
    ("name", "column", "cells"),
    [
        ("rounded-by-format.xlsx", "Hours", "0.4|0.4|1.4|2.4"),
        ("rounded-by-format.xlsx", "Rate", "4.49%|4.51%|12.5%|0.49%"),
        ("thousands-format.xlsx", "Sales", "1499|2400"),
        ("month-format.xlsx", "Paid", "2023-03-05|2024-03-05|2024-01-09"),
        ("dates-d-mmm-yy.xlsx", "Due", "2024-03-05|2023-12-20|2024-01-15|2024-11-02"),
        ("dates-dd-mm-yyyy.xlsx", "Due", "2024-03-05|2023-12-02|2024-01-11|2024-11-02"),
        ("join-left.xlsx", "Account", "4100|920"),
        ("merged-region.xlsx", "Region", "North|North|North|South|South"),
        ("two-header-rows.xlsx", "2023 Revenue", "100|210|55"),
        ("two-header-rows-b.xlsx", "Budget Q2", "100|210|55"),
        ("notes-above-header.xlsx", "Count", "40|15|8"),
    ],
)
def test_cells_are_what_the_workbook_stores(name, column, cells):
    table = open_path(CASES / name)
    assert [row[table.labels.index(column)] for row in table.rows()] == cells.split("|")


@pytest.mark.parametrize(
    ("rows", "merged", "header"),
    [
        ("Shop,2023,,2024,|,Units,Sum,Units,Sum|A,1,2,3,4", "", "Shop,2023 Units,2023 Sum,2024 Units,2024 Sum"),
        ("Shop,Plan,Plan,Real,Real|,Q1,Q2,Q1,Q2|A,1,2,3,4", "", "Shop,Plan Q1,Plan Q2,Real Q1,Real Q2"),
        (",Plan,,Real,|Shop,2023,2024,2023,2024|A,1,2,3,4", "", "Shop,Plan 2023,Plan 2024,Real 2023,Real 2024"),
        ("Sales||Shop,Plan,|,Q1,Q2|A,1,2", "A1:C1 B3:C3", "Shop,Plan Q1,Plan Q2"),
        ("Id,Owner,|,First,Last|A,Ann,Lee", "A1:A2 B1:C1", "Id,Owner First,Owner Last"),
        (
            "Id,2024,,,|,H1,,H2,|,a,b,a,b|A,1,2,3,4",
            "A1:A3 B1:E1 B2:C2 D2:E2",
            "Id,2024 H1 a,2024 H1 b,2024 H2 a,2024 H2 b",
        ),
        ("Sales in March,,|Shop,Units,Sum|A,1,2", "A1:C1", "Shop,Units,Sum"),
        ("Id,Name,|A,Ann,Lee", "B1:C1", "Id,Name,"),
    ],
)
def test_header_rows_are_joined(read, rows, merged, header):
    cells = [[cell or None for cell in row.split(",")] for row in rows.split("|")]
    expected = [header.split(","), cells[-1]]
    assert cells_of(read(workbook(merging(*merged.split()), A=cells))) == expected
    if not merged:
        assert cells_of(read(rows.replace("|", "\n"))) == expected


def test_the_lower_header_row_can_be_chosen():
    assert open_path(CASES / "two-header-rows-b.xlsx", header_row=2).info.header == ["Shop", "Q1", "Q2", "Q1", "Q2"]


def test_a_record_two_rows_tall_is_one_row(read):
    content = workbook(merging("A2:A3", "B2:B3"), A=[["shop", "sales"], ["Quay", 5], [], ["Hill", 7]])
    assert cells_of(read(content))[1:] == [["Quay", "5"], ["Hill", "7"]]


def test_formatted_blanks_in_the_last_column_cost_nothing(read):
    def format_far_cells(sheet):
        for row in range(1, 21):
            sheet.cell(row, 16_384).number_format = "0.00"

    rows = [["id", "text"], *([number, "a"] for number in range(19))]
    peaks = []
    for prepare in (None, None, format_far_cells):
        table = read(workbook(prepare, A=rows))
        tracemalloc.start()
        assert len(cells_of(table)) == 20
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 16_384 * 8  # less than one padded row


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_each_format_as_libreoffice_saves_it(read, tmp_path, kind):
    def prepare(sheet):
        sheet.merge_cells("A2:A3")
        sheet.row_dimensions[4].hidden = sheet.column_dimensions["H"].hidden = True
        sheet["G2"].hyperlink = "https://example.com/a"
        sheet.parent["Old"].sheet_state = "hidden"

    rows = [
        ["area", "code", "share", "day", "at", "twice", "note", "cost"],
        ["North", (123, "00000"), (0.256, "0%"), (date(2024, 3, 5), "dd/mm/yy"), time(9, 30), "=B2*2", "a  b\nc", 1],
        [None, (3.1, "0.00"), (1.4, "#,##0"), datetime(2023, 1, 2, 3, 4, 5), timedelta(hours=26), "=1/0", True, 2],
        ["South", 7, 7, None, None, None, "gone", 3],
    ]
    files = {"a.xlsx": workbook(prepare, Sales=rows, Old=[["a", "b"], [1, 2]])}
    content = saved_as(kind, files, tmp_path)["a"].read_bytes()
    (tmp_path / "blob").write_bytes(content)
    text = extract(tmp_path / "blob", f"a.{kind}").text
    assert "North | 00123 | 25.6% | 2024-03-05" in text and "gone" not in text
    assert [doubt.code for doubt in read(content).info.doubts] == ["hidden"]
    header, first, second = cells_of(read(content, hidden="skip"))
    assert header == rows[0][:-1]
    assert first[:6] == ["North", "00123", "25.6%", "2024-03-05", "09:30:00", first[5]]
    assert (int(first[5]), first[6].split(), first[6].link) == (246, ["a", "b", "c"], "https://example.com/a")
    assert second[:6] == ["North", "3.10", "1.4", "2023-01-02 03:04:05", "26:00:00", "#DIV/0!"]


def record(kind, data=b""):
    return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def binary_workbook(rows, hidden_row, merged):
    """LibreOffice reads .xlsb, and doesn't write it."""
    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 1)) + record(145)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<IIHBBBI", number, 0, 300, 0, 0x10 * (number + 1 == hidden_row), 0, 0))
        for column, value in enumerate(row):
            place = struct.pack("<II", column, 0)
            if isinstance(value, bytes):
                sheet += record(3, place + value)
            elif value is not None:
                sheet += (
                    record(6, place + wide(value))
                    if isinstance(value, str)
                    else record(5, place + struct.pack("<d", value))
                )
    sheet += record(146) + record(177, struct.pack("<I", 1)) + record(176, struct.pack("<4I", *merged))
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{office}/{{}}" Target="{{}}"/></Relationships>'
    )
    sheets = record(143) + record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("Sales")) + record(144)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("_rels/.rels", links.format("officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/_rels/workbook.bin.rels", links.format("worksheet", "worksheets/sheet1.bin"))
        archive.writestr("xl/workbook.bin", record(131) + sheets + record(132))
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(178) + record(130))
    return stream.getvalue()


def test_a_binary_workbook(read):
    rows = [["area", "sales"], ["North", 1.4], [None, b"\x07"], ["South", 3]]
    content = binary_workbook(rows, hidden_row=4, merged=(1, 2, 0, 0))
    assert cells_of(read(content, hidden="skip")) == [["area", "sales"], ["North", "1.4"], ["North", "#DIV/0!"]]
