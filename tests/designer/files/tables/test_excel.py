import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from designer.errors import UserError
from designer.formats.tables import Sheet, write_workbook, write_xlsx
from tests.support.tables import cells_of, open_path, workbook


def test_the_table_is_found_in_a_workbook(read):
    rows = [[None, "March sales"], [], [None, "id", "day"], [None, 1, date(2024, 3, 1)], [None, "002", None, "note"]]
    table = read(workbook(Cover=[["Read me"]], Sales=rows))
    assert cells_of(table) == [["id", "day", ""], ["1", "2024-03-01", ""], ["002", "", "note"]]
    assert "Read the sheet “Sales”, and not “Cover”" in table.info.notes[0]


def test_an_empty_workbook_is_refused(read):
    with pytest.raises(UserError, match="is empty"):
        read(workbook(A=[]))


@pytest.mark.parametrize(
    ("part", "size", "message"),
    [("xl/workbook.xml", 10**6, "when unpacked"), ("word/document.xml", 1, "Word"), ("a.csv", 1, "zip archive")],
)
def test_other_archives_and_bombs_are_refused(read, monkeypatch, part, size, message):
    monkeypatch.setenv("BRANCHLINE_MAX_UNPACKED_BYTES", "100000")
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(part, b" " * size)
    with pytest.raises(UserError, match=message):
        read(stream.getvalue())


def test_cells_are_typed_only_where_nothing_is_lost(tmp_path):
    header = ["code", "id", "version", "amount", "day", "done", "=text", "label"]
    rows = [
        ["00123", "1234567890123456789", "3.10", "1,234.50", "2024-03-01", "true", "=1+1", "7"],
        ["12", "5", "3.9", "-3.10", "2024-02-30", "false", "https://example.com", "8"],
        ["", "", "", "", "", "", "<r><t>raw & odd</t></r>", ""],
    ]
    write_xlsx(tmp_path / "a.xlsx", header, rows, types={"label": "choice"})
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    values = [[cell.value for cell in row] for row in sheet.iter_rows(min_row=2)]
    assert values[0] == ["00123", "1234567890123456789", "3.10", 1234.5, datetime(2024, 3, 1), True, "=1+1", "7"]
    assert values[1][:6] == ["12", "5", "3.9", -3.1, "2024-02-30", False]
    assert values[2][6] == rows[2][6]
    assert not any(cell.data_type == "f" or cell.hyperlink for row in sheet for cell in row)
    assert (sheet.freeze_panes, sheet["A1"].font.b) == ("A2", True)
    assert sheet.column_dimensions["B"].width > 19
    assert [row[3] for row in open_path(tmp_path / "a.xlsx").rows()] == ["1234.50", "-3.10", ""]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1,200.50"], 1200.5),
        (["1200.50", "3.5"], 1200.5),
        (["7.00"], 7),
        (["-3.10"], -3.1),
        (["10.50", "7", "12"], 10.5),
        (["10.50"], 10.5),
        (["3.10", "7"], 3.1),
        (["10.50", "3.5"], 10.5),
        (["4.0", "3.5", "4.25"], 4),
        (["3.10"], "3.10"),
        (["3.10", "3.9", "4.0"], "3.10"),
    ],
)
def test_amounts_are_told_from_versions(tmp_path, cells, first):
    write_xlsx(tmp_path / "a.xlsx", ["n"], [[cell] for cell in cells])
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"].value == first


def test_a_header_settles_whether_numbers_are_versions(tmp_path):
    write_xlsx(tmp_path / "a.xlsx", ["App version", "Total"], [["2.20", "3.10"], ["3", "3.9"]])
    assert list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)[1] == ("2.20", 3.1)


@pytest.mark.parametrize(("columns", "landscape", "shrunk"), [(1, False, True), (4, True, True), (9, True, False)])
def test_a_printed_row_stays_on_one_sheet_while_it_can_be_read(tmp_path, columns, landscape, shrunk):
    write_xlsx(tmp_path / "a.xlsx", ["words"] * columns, [["word " * 20] * columns])
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert (sheet.page_setup.orientation == "landscape") == landscape
    assert bool(sheet.sheet_properties.pageSetUpPr.fitToPage) == shrunk
    assert sheet.print_title_rows == "$1:$1"


def test_several_sheets_get_valid_names(tmp_path):
    sheets = [Sheet(name, ["n"], [["1.234,5"]], decimal_comma=True) for name in ("a/b", "A:B", "", "x" * 40)]
    write_workbook(tmp_path / "a.xlsx", sheets)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["a b", "A B (2)", "Table", "x" * 31]
    assert book["Table"]["A2"].value == 1234.5


@pytest.mark.parametrize(
    ("header", "rows"), [(["a"], [["x" * 32_768]]), (["a"] * 16_385, []), (["a"], ([] for _ in range(2**20)))]
)
def test_what_excel_cannot_hold_is_an_error(tmp_path, header, rows):
    with pytest.raises(UserError, match="more than Excel can hold"):
        write_xlsx(tmp_path / "a.xlsx", header, rows)
    assert not (tmp_path / "a.xlsx").exists()
