import codecs
import json
import tracemalloc

import pytest

from designer.errors import UserError
from designer.formats.tables import TableInfo, column_labels, find_column, new_column_names
from tests.support.tables import cells_of

CLEAN = [["id", "text"], ["1", "Hello, you"], ["2", "Bye"]]


def test_cells_keep_their_characters(read):
    cells = ["00123", "NA", "null", "1e5", "3.10", "1234567890123456789", " padded ", "a\0b", '5" disk']
    table = read("a,b,c,d,e,f,g,h,i\n" + ",".join(cells))
    assert list(table.rows()) == [cells]
    assert TableInfo.from_json(json.loads(json.dumps(table.info.to_json()))) == table.info


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ('id,text\r1,"Hello, you"\r2,Bye\r', None),
        ("id;text\r\n1;Hello, you\n2;Bye", None),
        ("id\ttext\n1\tHello, you\n2\tBye\n", None),
        ("id|text\n1|Hello, you\n2|Bye\n", None),
        ('"id";"text"\n"1";"Hello, you"\n"2";"Bye"\n', None),
        ("sep=;\nid;text\n1;Hello, you\n2;Bye\n", "names the separator"),
        ('id, text\n1, "Hello, you"\n2, Bye\n', "A space follows"),
        ('id,text,\n1,"Hello, you",\n2,Bye,\n', "at the end of lines"),
        ('id,text\n1,"Hello, you",\n2,Bye,,\n', "at the end of lines"),
        ('id,text\n\n1,"Hello, you"\n,\n  \n2,Bye\n', "3 empty rows (lines 2, 4, 5)"),
        ('\n\nid,text\n1,"Hello, you"\n2,Bye\n', "2 rows above the header"),
        ('Tickets\nid,text\n1,"Hello, you"\n2,Bye\n', "“Tickets”"),
        ('Tickets,\nid,text\n1,"Hello, you"\n2,Bye\n', "“Tickets”"),
        ('March tickets,\n,\nid,text\n1,"Hello, you"\n2,Bye\n', "“March tickets”"),
        ('Open tickets, March\n\nid,text\n1,"Hello, you"\n2,Bye\n', "“Open tickets March”"),
        ("Tickets, March, 2024\nid;text\n1;Hello, you\n2;Bye\n", "“Tickets, March, 2024”"),
        ('Exported:,2024-03-01\nBy:,Desk\n\nid,text\n1,"Hello, you"\n2,Bye\n', "3 rows above"),
        ('# Source: desk\nid,text\n1,"Hello, you"\n2,Bye\n', "“# Source: desk”"),
    ],
)
def test_a_file_saved_another_way_gives_the_same_table(read, text, note):
    table = read(text)
    assert cells_of(table) == CLEAN
    assert note in " ".join(table.info.notes) if note else table.info.notes == []


@pytest.mark.parametrize(
    "lines",
    [
        ["text", "Hello, you", "Thanks, bye"],
        ["Customer comment", "Fine", "Well, yes, but no", "a; b"],
        ["amount", "1,5", "2,25"],
        ["Amount", "1,234,567", "2,345,678", "3,456,789"],
        ["tags", "red|green", "blue|black", "pink|grey"],
        ["内容", "你好,世界", "谢谢,再见"],
        ["text", '"Urgent" she said, twice', "ok"],
        ["text"],
        ["id", "a\ta", "0\t"],
        ["id", "0\t", "\t0"],
        ["id", ";\t;", "0"],
    ],
)
def test_one_column_keeps_its_punctuation(read, lines):
    assert cells_of(read("\n".join(lines))) == [[line] for line in lines]


@pytest.mark.parametrize("title", ["March report\n\n", "# Exported: today\n# Source: desk\n", ""])
def test_one_column_below_a_title(read, title):
    assert cells_of(read(f'{title}text\n"Hello, you"\nBye\n')) == [["text"], ["Hello, you"], ["Bye"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",text\n0,Hi\n1,Bye\n", [["", "text"], ["0", "Hi"], ["1", "Bye"]]),
        ("name,\nAnn,tall\nBob,short\n", [["name", ""], ["Ann", "tall"], ["Bob", "short"]]),
        ("a,a,\n1,2,3\n", [["a", "a", ""], ["1", "2", "3"]]),
        ("a,b,c\n1\n2,3\n", [["a", "b", "c"], ["1", "", ""], ["2", "3", ""]]),
        ("Customer name\n\nAnn\nBob\nEve\n", [["Customer name"], ["Ann"], ["Bob"], ["Eve"]]),
        ("a,b\n", [["a", "b"]]),
        ('a,b\n"x\r\ny\rz\n",""""\n', [["a", "b"], ["x\r\ny\rz\n", '"']]),
        ('a,b\n"Urgent" she said,"x, y"\n', [["a", "b"], ['"Urgent" she said', "x, y"]]),
        ("Who,,Sale,\nid,name,sum,day\n1,A,2,Mon\n2,B,3,Tue", ["id name sum day", "1 A 2 Mon", "2 B 3 Tue"]),
        ("id,sum\n,EUR\n1,20\n2,30\n", ["id sum", "1 20", "2 30"]),
        ("id,text\n,Hi\n1,Yes\n2,No\n", [["id", "text"], ["", "Hi"], ["1", "Yes"], ["2", "No"]]),
        ("Sales by size\nshop,1,2\nA,5,6\nB,7,8\n", ["shop 1 2", "A 5 6", "B 7 8"]),
    ],
)
def test_odd_shapes_lose_no_cell(read, text, expected):
    assert cells_of(read(text)) == [row.split() if isinstance(row, str) else row for row in expected]


def test_decimal_commas_are_noticed(read):
    assert read("a;b\nx;1.234,5\ny;2,5\n").info.decimal_comma
    assert not read('a,b\nx,"1,234"\ny,2.5\n').info.decimal_comma


def test_json_lines_keep_numbers_as_written(read):
    table = read('{"id": 1234567890123456789, "v": 3.10}\n\n{"v": null, "more": [1.0, {"é": true}]}\n')
    assert cells_of(table) == [["id", "v", "more"], ["1234567890123456789", "3.10", ""], ["", "", '[1.0, {"é": true}]']]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n"x\ny",2\n1,2,3\n', "line 4 has 3 cells, but the header has 2"),
        ("name,text\nAnn,Slow, but fine\nBob,Yes, good\n", "line 2 has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ('a,b\n1,2\n3,"open\n4,5\n', "line 3: a quote"),
        ('a,b\n1,"open\n2,"closed"\n', "line 2: a quote"),
        ('"a,b\n1,2\n', "line 1: a quote"),
        ('{"a": 1}\n{"a": \n', "line 2 isn't one whole JSON object"),
        ('[{"a": 1}]', "JSON list"),
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (codecs.BOM_UTF8, "is empty"),
        (b"%PDF-1.7\n", "is a PDF"),
        (b"\x89PNG\r\n\x1a\n", "is an image"),
        (b"\xff\xd8\xff\xe0", "is an image"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "is damaged"),
        (b"\x1f\x8b\x08", "is compressed"),
        (b"PK\x03\x04 and no more", "is damaged"),
        ("<!DOCTYPE html><html>", "web page"),
        (bytes(range(256)) * 4, "binary data"),
        ("a,b\n1,2\n3,".encode("utf-16") + b"\x00\xd8x\x00", "line 3 has bytes"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(UserError, match=f"^data.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("variable", "fits", "over"),
    [
        ("FILE_BYTES", "a\n1\n", "a\n12\n"),
        ("ROWS", "a\n1\n2\n3\n4\n", "a\n1\n2\n3\n4\n5\n"),
        ("COLUMNS", "a,b,c,d\n", "a,b,c,d,e\n"),
        ("COLUMNS", '{"a":1}', '{"a":1,"b":1,"c":1}\n{"d":1,"e":1}'),
        ("CELL_CHARACTERS", "a,b\n1234,1234\n", 'a,b\n1,"12\n34"\n'),
        ("ROW_CHARACTERS", "a,b\n1,2\n", "a,b\n1,234\n"),
    ],
)
def test_limits_are_named(read, monkeypatch, variable, fits, over):
    monkeypatch.setenv(f"BRANCHLINE_MAX_{variable}", "4")
    read(fits)
    with pytest.raises(UserError, match=f"limit of 4 .*BRANCHLINE_MAX_{variable}"):
        read(over)


@pytest.mark.parametrize("filler", [b"x", b"some text\n"])
def test_an_endless_cell_is_refused_in_bounded_memory(read, monkeypatch, filler):
    monkeypatch.setenv("BRANCHLINE_MAX_ROW_CHARACTERS", "50000")
    content = b'a,b\n1,"' + filler * (20_000_000 // len(filler))
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match=r"line 2.*over the limit"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


def test_columns_are_found_despite_case_and_spaces():
    header = [" Text ", "ID", "id", "", "id"]
    assert [find_column(header, name, "f") for name in ("text", "id", "Id", "column_4", "id_2")] == [0, 2, 1, 3, 4]
    with pytest.raises(UserError, match=r"f\.csv has no column “body”. Its columns are “Text”, “ID”"):
        find_column(header, "body", "f.csv")


def test_names_never_clash():
    assert column_labels(["a", "a", "a_2", "", "column_4"]) == ["a", "a_3", "a_2", "column_4_2", "column_4"]
    assert new_column_names(["Label", "x"], ["label", "label_2", "y"]) == ["label_3", "label_2", "y"]
