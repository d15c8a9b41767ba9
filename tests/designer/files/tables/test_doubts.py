import io
import json

import pytest
import xlsxwriter

from designer.errors import UserError
from designer.formats.tables import TableInfo
from tests.support.tables import CASES, cells_of, merging, open_path, workbook


def case(name, **reading):
    return open_path(CASES / name, name, **reading)


def codes(table):
    return [doubt.code for doubt in table.info.doubts]


@pytest.mark.parametrize(
    ("name", "code", "seen", "setting", "rows"),
    [
        ("month-sheets.xlsx", "other_sheets", "“February”, “March”", {"sheet": "*"}, 6),
        ("two-sheets.xlsx", "other_sheets", "“Tickets”", {"sheet": "Tickets"}, 3),
        ("no-header.csv", "no_header", "Row 1 looks like data", {"header_row": 0}, 3),
        ("notes-above-header.xlsx", "header_candidates", "Item, Bay", {"header_row": 4}, 3),
        ("code-fence.csv", "code_fence", "code fence", {"header_row": 2}, 2),
        ("total-row.csv", "total_row", "Line 4", {"total_row": "skip"}, 2),
        ("hidden.xlsx", "hidden", "“Cost”", {"hidden": "skip"}, 2),
    ],
)
def test_each_option_settles_its_doubt(name, code, seen, setting, rows):
    table = case(name)
    [doubt] = table.info.doubts
    assert (doubt.code, seen in doubt.saw) == (code, True)
    assert str(setting[doubt.setting]) in [option.value for option in doubt.options]
    typed = int if doubt.setting == "header_row" else str
    settled = [case(name, **{doubt.setting: typed(option.value)}) for option in doubt.options]
    assert not any(each.info.doubts for each in settled)
    assert cells_of(settled[0]) == cells_of(table)
    assert len(cells_of(case(name, **setting))) == rows + 1
    for each in (table, *settled):
        assert TableInfo.from_json(json.loads(json.dumps(each.info.to_json()))) == each.info


def test_public_files_raise_no_doubt(public_data):
    paths = list(public_data.rglob("*.csv"))
    assert len(paths) > 15
    assert {path.name: codes(table) for path in paths if codes(table := open_path(path))} == {}


@pytest.mark.parametrize(
    "text",
    [
        "shop,2023,2024\nQuay,5,6\nHill,7,8\n",
        "size,1,2,3\nS,5,6,1\nM,7,8,2\n",
        "shop,2024-01,2024-02\nQuay,5,6\nHill,7,8\n",
        "name,amount\nAnn,n/a\nBob,5\nEve,6\n",
        ",text\n0,Hi\n1,Bye\n",
        "a,b,c\nx,1,1\ny,1,2\n,2,9\n",
        "name,city\nAnn,Leeds\nBob,York\n",
        "What did you like about it?\nThe staff were very kind\nIt came on the day\n",
        "id,text\n1,Fine\n2,Good\n3,A total mess\n",
        "film,gross\nAlien,104\nHeat,187\nTotal Recall,261\n",
        'id,text\n1,"Run this:\n```\nls\n```\n"\n',
        "Sales in March\n\nshop,sales\nQuay,5\nHill,7\n",
    ],
)
def test_clean_files_raise_no_doubt(read, text):
    assert codes(read(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "1,Hello\n2,Bye\n",
        "T-1,Hello\nT-2,Bye\n",
        "Ann,ann@example.com\nBob,bob@example.com\n",
        "Where is it,late\nRefund please,billing\nStill waiting,late\n",
        "My parcel has not come\nI was charged twice today\n",
    ],
)
def test_a_first_line_like_the_rest_is_doubted(read, text):
    assert codes(read(text)) == ["no_header"]
    table = read(text, header_row=0)
    assert cells_of(table)[1:] == [line.split(",") for line in text.splitlines()]
    assert table.info.header[0] == "column_1"


def test_the_chosen_header_row_decides_the_separator_too(read):
    table = read("a,b,c\n" * 2000 + "id;text\n1;Hello\n", header_row=2001)
    assert cells_of(table) == [["id", "text"], ["1", "Hello"]]
    with pytest.raises(UserError, match="has nothing in row 9"):
        read("a,b\n1,2\n", header_row=9)


@pytest.mark.parametrize("above", ["metric,value\nshops,2\nsales,12", "Made by,Stores"])
def test_a_table_set_apart_below_is_a_candidate(read, above):
    [doubt] = read(f"{above}\n\nshop,sales\nQuay,5\nHill,7\n").info.doubts
    assert doubt.code == "header_candidates"
    assert any(option.label.endswith("shop, sales") for option in doubt.options)


def test_a_header_with_a_name_missing_is_not_taken_for_a_heading(read):
    table = read("name,age,\nAnn,young,x\nBob,5,7\nEve,6,8\n")
    assert (table.info.header, table.info.rows, codes(table)) == (["name", "age", ""], 3, ["header_candidates"])


def test_a_chat_answer_gives_its_table(read):
    table = read('Here is the table:\n\n```csv\nid;text\n1;Hi\n2;Bye\n```\n\nAsk for "more", if you like; or; not.\n')
    assert (cells_of(table), codes(table)) == ([["id", "text"], ["1", "Hi"], ["2", "Bye"]], ["code_fence"])


@pytest.mark.parametrize(
    ("text", "code", "kept"),
    [
        ("shop,sales\nTotal,30\nQuay,10\nHill,20\n", "total_row", 2),
        ("shop,sales\nA,1\nB,2\nNorth total,3\nC,4\nD,5\nSouth total,9\nGrand Total,12\n", "total_row", 4),
        ("shop;sales\nA;1,50 €\nB;2,25 €\nSumme netto;3,75 €\n", "total_row", 2),
        ("shop,sales\nQuay,10\nHill,20\n\n,30\n", "unlabelled_total", 2),
    ],
)
def test_totals_are_found_and_can_be_left_out(read, text, code, kept):
    assert codes(read(text)) == [code]
    assert len(cells_of(read(text, total_row="skip"))) == kept + 1


def test_formulas_without_results_are_doubted(read):
    [doubt] = case("formulas-uncached.xlsx").info.doubts
    assert (doubt.saw, doubt.setting) == ("There is no saved result for 2 formulas, starting at D2.", "")
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:  # it saves 0 for every result
        book.add_worksheet().write_column(0, 0, ["n", 4, "=A2*2"])
    assert codes(read(stream.getvalue())) == ["uncalculated"]


def test_hidden_parts_are_left_out_on_request():
    table = case("hidden.xlsx", hidden="skip", sheet="*")
    assert cells_of(table) == [["sheet", "Item", "Price"], ["Quote", "Desk", "300"], ["Quote", "Lamp", "45"]]
    assert "“Old prices” (hidden)" in table.info.notes[0]


def test_a_merged_amount_is_doubted(read):
    content = workbook(merging("C2:C3"), A=[["order", "item", "freight"], ["A", "x", 9], ["A", "y"], ["B", "z", 4]])
    assert codes(read(content)) == ["merged_numbers"]
    for setting, freight in {"keep": ["9", "9", "4"], "skip": ["9", "", "4"]}.items():
        table = read(content, merged_numbers=setting)
        assert ([row[2] for row in table.rows()], codes(table)) == (freight, [])


def test_all_sheets_are_matched_by_column_name(read):
    content = workbook(
        Summary=[["metric", "value"], ["rows", 3]],
        May=[["id", "text"], [1, "a"]],
        June=[["Tickets in June"], [], [None, "Text", "ID"], [None, "b", 2]],
        July=[["id", "text", "extra"], [3, "c", "x"]],
    )
    table = read(content, sheet="*")
    assert cells_of(table) == [["sheet", "id", "text"], ["May", "1", "a"], ["June", "2", "b"]]
    assert [doubt.saw for doubt in table.info.doubts] == ["The columns of “July” differ a little from those of “May”."]
    assert cells_of(read(content, sheet=" july"))[1] == ["3", "c", "x"]
    with pytest.raises(UserError, match=r"no sheet “April”\. Its sheets are “Summary”, “May”"):
        read(content, sheet="April")


def test_columns_are_mapped_to_the_names_needed(read):
    text = "Body,message,n\nHi,x,1\n"
    assert read(text, columns={"message": "body"}).info.header == ["message", "message_2", "n"]
    assert read(text, columns={"message": "Body", "Body": "message"}).info.header == ["message", "Body", "n"]
    with pytest.raises(UserError, match="has no column “text”"):
        read(text, columns={"message": "text"})
    with pytest.raises(UserError, match="mapped to two names"):
        read(text, columns={"a": "n", "b": "n"})
