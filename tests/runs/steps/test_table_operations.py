import pytest

from designer.errors import UserError


def column(*cells, delimiter=";"):
    return f"v{delimiter}n\n" + "".join(f'"{cell}"{delimiter}{number}\n' for number, cell in enumerate(cells, 1))


def numbers(lines):
    return [int(line.split("|")[-1]) for line in lines[1:]]


def total(fn="sum"):
    return {"op": "group", "values": [{"name": "t", "fn": fn, "column": "v"}]}


@pytest.mark.parametrize(
    ("cells", "rising", "falling"),
    [
        (["10", "", "9", "n/a", "9.0", "-1e1"], [6, 3, 5, 1, 4, 2], [1, 3, 5, 6, 4, 2]),
        (["1.234,5", "99,9", "1.100"], [2, 3, 1], [1, 3, 2]),
        (["9007199254740993", "9007199254740992"], [2, 1], [1, 2]),
        (["$1,000.00", "$20.00", "($5.00)"], [3, 2, 1], [1, 2, 3]),
        (["2024-03-01T10:00+02:00", "2024-03-01T09:00Z", "2024-02-29"], [3, 1, 2], [2, 1, 3]),
        (["31/01/2024", "01/02/2024", "02/01/2024"], [3, 1, 2], [2, 1, 3]),
        (["1 Apr 2024", "Jan 5, 2024", "1/31/2024 1:00 PM", "1/31/2024 2:00 AM"], [2, 4, 3, 1], [1, 3, 4, 2]),
        (["zoo", "Éa", "apple", "Apple"], [3, 4, 2, 1], [1, 2, 3, 4]),
    ],
)
def test_sorting_is_by_value_and_stable(operate, cells, rising, falling):
    assert numbers(operate(column(*cells), {"op": "sort", "by": ["V"]})) == rising
    assert numbers(operate(column(*cells), {"op": "sort", "by": ["v"], "descending": True})) == falling


def test_sorting_by_two_columns(operate):
    assert operate("a,b\nx,10\ny,1\nx,9\n", {"op": "sort", "by": ["a", "b"]}) == ["a|b", "x|9", "x|10", "y|1"]


@pytest.mark.parametrize(
    ("cells", "test", "value", "kept"),
    [
        (["Bug ", "bug", "bugs"], "==", "bug", [1, 2]),
        (["Bug", "", "other"], "!=", "bug", [2, 3]),
        (["3,10", "3,1", "31"], "==", 3.1, [1, 2]),
        (["007", "7"], "==", "007", [1]),
        (["007", "7", "7,0"], "==", "7", [2, 3]),
        (["TRUE", "false"], "==", True, [1]),
        (["1.234,5", "999,9", "", "n/a"], ">", "1000", [1]),
        (["1,5", "2,5"], "<=", "1.5", [1]),
        (["2024-03-31 18:00", "2024-04-01"], "<=", "2024-03-31", [1]),
        (["a.c", "ABC", "A.C!"], "contains", "a.c", [1, 3]),
        (["", " ", "NA"], "empty", None, [1, 2]),
        (["", " ", "NA"], "not_empty", None, [3]),
    ],
)
def test_filters(operate, cells, test, value, kept):
    assert numbers(operate(column(*cells), {"op": "filter", "column": "v", "test": test, "value": value})) == kept


@pytest.mark.parametrize(
    ("cells", "delimiter", "fn", "expected"),
    [
        (["0.1", "0.2", ""], ",", "sum", "0.3"),
        (["1.234,5", "0,25", "1.000"], ";", "sum", "2234,75"),
        (["12,426", "776"], ",", "sum", "13202"),
        (["1234567890123456789012345678901", "1"], ",", "sum", "1234567890123456789012345678902"),
        (["10%", "20%"], ",", "mean", "15%"),
        (["1", "1", "2"], ",", "mean", "1.333333"),
        (["100", "300"], ",", "mean", "200"),
        (["10", "09.0", ""], ",", "min", "09.0"),
        (["9", "n/a", "10"], ",", "max", "10"),
        (["a", "", "a"], ",", "count", "2"),
        (["b", "", "a"], ",", "list", "b; a"),
        ([""], ",", "sum", ""),
    ],
)
def test_aggregates_are_exact(operate, cells, delimiter, fn, expected):
    assert operate(column(*cells, delimiter=delimiter), total(fn)) == ["t", expected]


@pytest.mark.parametrize(
    ("cells", "operation", "message"),
    [
        (["1", "ten"], total(), "“ten” in row 2 of a.csv, column “v”, isn't a number"),
        (["5", "1.234"], total(), "“1.234” in row 2 .* could be 1.234 or 1234"),
        (["1,5", "2.5", "1,234"], total(), "“1,234” in row 3 .* could be"),
        (["$5", "€5"], total(), "“€5” in row 2 .* another unit"),
        (["01/02/2024", "02/01/2024"], {"op": "sort", "by": ["v"]}, "day or the month first"),
        (["5"], {"op": "filter", "column": "v", "test": ">", "value": "many"}, "can't be compared"),
        (["5"], {"op": "select", "columns": ["w"]}, "no column “w”. Its columns are “v”, “n”"),
        (["5"], {"op": "rename", "names": {"v": "n"}}, "another column has it"),
    ],
)
def test_nothing_is_guessed(operate, cells, operation, message):
    with pytest.raises(UserError, match=message):
        operate(column(*cells), operation)


def test_the_decimal_mark_settles_a_doubt(operate):
    assert operate(column("1.234", "1"), total(), mark="comma") == ["t", "1235"]
    assert operate(column("1.234", "1"), total(), mark="point") == ["t", "2.234"]


def test_a_multi_choice_counts_under_each_value(operate):
    text = "tags,v\nbug; billing,1\nbug,2\n,4\n"
    values = [{"name": "tags", "fn": "count"}, {"name": "t", "fn": "sum", "column": "v"}]
    types = {"tags": "multi_choice"}
    grouped = operate(text, {"op": "group", "by": ["tags"], "values": values}, types=types)
    assert grouped == ["tags|tags_2|t", "bug|2|3", "billing|1|1", "|1|4"]
    assert numbers(operate(text, {"op": "filter", "column": "tags", "value": "bug"}, types=types)) == [1, 2]


def test_groups_come_in_order_of_first_appearance(operate):
    text = "a,b\nz,1\nNA,\nz ,1\nz,2\n"
    grouped = operate(text, {"op": "group", "by": ["a", "b"], "values": [{"name": "n"}]})
    assert grouped == ["a|b|n", "z|1|2", "NA||1", "z|2|1"]


def test_repeated_names_select_rename_dedupe_and_top(operate):
    text = "a,a,\n1,x,p\n1,y,q\n1,x,p\n01,z,r\n"
    assert operate(text, {"op": "dedupe"}) == ["a|a|", "1|x|p", "1|y|q", "01|z|r"]
    assert operate(text, {"op": "dedupe", "by": ["a"]}) == ["a|a|", "1|x|p", "01|z|r"]
    steps = [{"op": "rename", "names": {"a_2": "b"}}, {"op": "select", "columns": ["column_3", "b"]}]
    assert operate(text, *steps, {"op": "top", "count": 1}) == ["|b", "p|x"]


def test_append_pairs_columns_by_name(operate, remarks):
    assert operate("a,b,b\n1,2,3\n", {"op": "append"}, other="c;B;a\n4;5;6\n") == ["a|b|b|c", "1|2|3|", "6|5||4"]
    assert "“b_2”, “c”" in remarks.notes[0]


def test_appended_tables_with_different_marks_are_not_summed_blindly(operate):
    with pytest.raises(UserError, match="could be"):
        operate("v;w\n1.000;2,5\n", {"op": "append"}, total(), other="v,w\n2.5,1\n")


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("inner", ["2|b|x", "2|b|y"]),
        ("left", ["01|a|", "2|b|x", "2|b|y", "|c|"]),
        ("outer", ["01|a|", "2|b|x", "2|b|y", "|c|", "1||w", "||z"]),
    ],
)
def test_joins_lose_no_cell(operate, remarks, how, expected):
    join = {"op": "join", "on": "id", "other_on": "key", "how": how}
    joined = operate("id,v\n01,a\n2,b\n,c\n", join, other="v,key\nw,1\nx,2\ny, 2\nz,\n")
    assert joined == ["id|v|v_2", *expected]
    assert remarks.notes[0] == "2 had no match in b.csv."


def test_a_join_that_multiplies_rows_is_refused_first(operate, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_ROWS", "3")
    with pytest.raises(UserError, match=r"joined table, in which .* 4 pairs, is over the limit"):
        operate("k\na\na\n", {"op": "join", "on": "k"}, other="k\na\na\n")


def test_every_operation_takes_a_table_with_no_rows(operate):
    operations = [
        {"op": "filter", "column": "v", "test": ">", "value": 1},
        {"op": "sort", "by": ["v"]},
        {"op": "dedupe"},
        {"op": "append"},
        {"op": "join", "on": "v", "how": "outer"},
        total() | {"by": ["n"]},
    ]
    assert operate("v,n\n", *operations, other="v\n", types={"n": "multi_choice"}) == ["n|t"]
    assert operate("v,n\n", {"op": "group", "values": [{"name": "rows"}]}) == ["rows", "0"]


def by_v(**settings):
    return {"op": "sort", "by": ["v"], **settings}


@pytest.mark.parametrize(
    "rising",
    [
        ["20/12/23", "15/01/24", "05/03/24", "02/11/24"],
        ["1/2/99", "12/20/23", "1/15/24"],
        ["Dec 2023", "Feb 2024", "Apr 2024"],
        ["Dec-23", "Feb-24", "Apr-24"],
        ["11/2023", "2/2024", "10/2024"],
        ["Q4 2023", "Q1 2024"],
        ["January", "February", "April"],
        ["Jan 5", "Jan 24", "Apr 2"],
        ["01/01/2024", "01/02/2024", "01/10/2024"],
        ["9. März 2024", "10. Mai 2024", "1. Okt. 2024"],
        ["9 de enero de 2024", "1 de abril de 2024"],
        ["8:05", "9:30", "10:15", "1:00 pm", "36:00"],
        ["3/15/2024 9:30 am", "11/2/2024 1:00 pm", "1/20/2025 8:00 am"],
        ["85.50 EUR", "€950", "1200.00 EUR"],
        ["R$ 85,50", "R$ 950,00", "R$ 1.200,00"],
        ["CHF 950.00", "CHF 1’200.00"],
        ["1 day", "9 days", "10 days"],
        ["PEN 100", "PEN 9", "SKU 10", "SKU 9"],
        ["007", "Alien", "Brazil", "May", ""],
    ],
)
def test_values_are_never_in_text_order(operate, remarks, rising):
    lines = operate(column(*reversed(rising), delimiter=","), by_v())
    assert ([line.split("|")[0] for line in lines[1:]], remarks.warnings) == (rising, [])


@pytest.mark.parametrize(
    ("cells", "order", "odd"),
    [
        (["10-20", "5-10"], [2, 1], "10-20"),
        (["1.10.0", "1.9.12"], [2, 1], "1.10.0"),
        (["7", "<5", "6"], [3, 1, 2], "<5"),
        (["28/02/2024", "31/02/2024", "13/01/2024"], [3, 1, 2], "31/02/2024"),
    ],
)
def test_a_cell_with_no_certain_place_is_a_warning_unless_text_order_is_asked_for(operate, remarks, cells, order, odd):
    assert numbers(operate(column(*cells), by_v())) == order
    assert [line.split("|")[0] for line in operate(column(*cells), by_v(as_text=True))[1:]] == sorted(cells)
    [warning] = remarks.warnings
    assert warning.startswith(f"“{odd}” in row")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5 Foo 2024", "10 Bar 2023"], "looks like a date"),
        (["900 g", "1 kg"], "another unit"),
        (["50%", "0.6"], "may be a share"),
        (["Dec 23", "Jan 24"], "a day or in a year"),
        (["€900", "€1.200"], "could be 1.200 or 1200"),
    ],
)
def test_an_order_that_can_not_be_known_is_refused(operate, cells, message):
    with pytest.raises(UserError, match=message):
        operate(column(*cells, delimiter=","), by_v())


def test_a_filter_warns_of_cells_that_it_could_not_judge_but_not_of_placeholders(operate, remarks):
    over_five = {"op": "filter", "column": "v", "test": ">", "value": 5}
    assert (numbers(operate(column("9", "n/a"), over_five)), remarks.warnings) == ([1], [])
    assert numbers(operate(column("9", "n/a", "ten"), over_five)) == [1]
    assert "Left out 2 whose “v” isn't a number, such as “ten”" in remarks.warnings[0]


@pytest.mark.parametrize(("test", "kept"), [("!=", [2, 3]), ("==", [1]), ("<", [2]), ("contains", [])])
def test_a_filter_compares_two_columns(operate, test, kept):
    text = 'v,w,n\n515.5,515.50,1\n900,"1,420.00",2\n7,,3\n'
    operation = {"op": "filter", "column": "v", "test": test, "value": "W", "value_is": "column"}
    assert numbers(operate(text, operation)) == kept


def test_a_word_that_names_a_column_is_refused_against_numbers_until_it_is_said_to_be_text(operate):
    is_total = {"op": "filter", "column": "v", "value": "total"}
    assert operate("v,total\ntotal,1\n5,2\n", is_total) == ["v|total", "total|1"]
    assert operate("v,total\n5,2\n", is_total | {"value_is": "text"}) == ["v|total"]
    with pytest.raises(UserError, match="“total” is a column"):
        operate("v,total\n5,2\n", is_total)


def test_times_and_measures_add_up_in_their_own_form(operate):
    assert operate(column("7:30", "18:45"), total()) == ["t", "26:15"]
    assert operate(column("5 kg", "1,5 kg"), total()) == ["t", "6,5 kg"]


@pytest.mark.parametrize(
    ("rows", "warned"),
    [
        ("a,100\nb,200\nTotal,300", "“Total” in row 3"),
        ("a,100\nb,200\nGrand total:,290", "“Grand total:” in row 3"),
        ("a,1\nb,2\nNorth total,3\nc,4\nSouth total,4\nTotal,7", "as do 2 more"),
        ("a,100\nSum of all fears,250\nb,200", None),
        ("a,100\nTotal Fitness,30", None),
    ],
)
def test_a_total_among_the_rows_of_a_sum_is_a_warning(operate, remarks, rows, warned):
    operate(f"shop,v\n{rows}\n", total() | {"by": ["shop"]})
    operate(f"shop,v\n{rows}\n", by_v(descending=True), total())
    operate(f"shop,v\n{rows}\n", total())
    assert warned in remarks.warnings[-1] if warned else not remarks.warnings


def test_keys_are_equal_whatever_their_unicode_form_or_the_writing_of_their_date(operate):
    text = column("Orléans", "Orle\u0301ans ", "2024-03-15", "15 March 2024", "3.1", "3.10", "", "")
    counts = operate(text, {"op": "group", "by": ["v"], "values": [{"name": "rows"}]})
    assert counts[1:] == ["Orléans|2", "2024-03-15|2", "3.1|1", "3.10|1", "|2"]
    assert numbers(operate(text, {"op": "dedupe", "by": ["v"]})) == [1, 3, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("ours", "theirs", "partners"),
    [
        (["15/03/2024", "02/03/2024"], ["2024-03-02", "2024-03-15 00:00"], [2, 1]),
        (["01/02/2024", "02/01/2024"], ["02/01/2024", "01/02/2024"], [2, 1]),
        (["4,100", "920.00", "007"], ["920", "4100", "7"], [2, 1]),
        (["3.1", "3.10"], ["3.10", "3.1"], [2, 1]),
        (["Orléans"], ["x", "Orle\u0301ans"], [2]),
    ],
)
def test_a_join_pairs_the_same_value_however_it_is_written(operate, ours, theirs, partners):
    join = {"op": "join", "on": "v", "how": "inner"}
    assert numbers(operate(column(*ours, delimiter=","), join, other=column(*theirs, delimiter=","))) == partners


def test_a_join_does_not_guess_a_date_and_warns_if_nothing_matches(operate, remarks):
    join = {"op": "join", "on": "v"}
    with pytest.raises(UserError, match=r"“01/02/2024” in row 1 of a\.csv.* day or the month first"):
        operate(column("01/02/2024"), join, other=column("2024-02-01"))
    operate(column("a"), join, other=column("b"))
    assert "No row of a.csv has a match in b.csv. Their keys start with “a” and “b”" in remarks.warnings[0]


SHOPS = "shop,v\na,100\nb,200\nNorth total,300\nc,40\nd,50\nSouth total,90\n"


@pytest.mark.parametrize(
    ("operations", "harm"),
    [
        ([by_v(descending=True)], "sorted in among"),
        ([{"op": "group", "values": [{"name": "rows"}]}], "counted with"),
        ([{"op": "select", "columns": ["v"]}], "lost its label"),
        ([{"op": "filter", "column": "v", "test": ">", "value": 150}, total()], "counted with"),
        ([{"op": "select", "columns": ["v", "shop"]}, {"op": "top"}, total() | {"by": ["shop"]}], ""),
    ],
)
def test_a_total_is_a_warning_wherever_it_passes_for_a_row(operate, remarks, operations, harm):
    operate(SHOPS, *operations)
    assert [harm in warning and "North total" in warning for warning in remarks.warnings] == [True] * bool(harm)


def test_keys_that_differ_only_in_case_or_a_full_stop_are_a_warning(operate, remarks):
    count, join = {"op": "group", "by": ["v"], "values": [{"name": "rows"}]}, {"op": "join", "on": "v"}
    assert operate(column("AB c", "ＡＢ\u00a0c", "10²", "102", "C", "C++"), count)[1:3] == ["AB c|2", "10²|1"]
    operate(column("Bug", "Idea"), join, other=column("Bug", "bug"))
    assert not remarks.warnings
    operate(column("Bug", "bug."), count)
    operate(column("Bug", "Idea"), join, other=column("Idea", "BUG"))
    assert "“Bug” and “bug.” in “v” are separate groups" in remarks.warnings[0]
    assert "“Bug” has no match in b.csv, which has “BUG”" in remarks.warnings[1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["1.5k", "900", "2M"], "2002400"), (["$(5.00)", "$10.00", " $ -   "], "5.00"), (["–5", "\u200e30"], "25")],
)
def test_sums_of_figures_as_reports_write_them(operate, cells, expected):
    assert operate(column(*cells, delimiter=","), total()) == ["t", expected]


def test_an_m_among_plain_numbers_is_not_guessed(operate):
    with pytest.raises(UserError, match="may mean millions"):
        operate(column("1.5m", "900000"), total())


@pytest.mark.parametrize(
    "cells",
    [
        ["900", "1.5k", "2M"],
        ["11.2023", "03.2024", "01.2025"],
        ["Tue Mar  5 10:00:00 2024", "Mon Apr 1 10:00:00 +0000 2024", "Fri Feb 7 10:00:00 UTC 2025"],
    ],
)
def test_more_orders_that_are_not_those_of_text(operate, remarks, cells):
    assert numbers(operate(column(*reversed(cells), delimiter=","), by_v())) == [3, 2, 1]
    assert not remarks.warnings


@pytest.mark.parametrize(
    "cells",
    [
        ["45m", "1h 30m", "10h 5m"],
        ["$9/hr", "$10/hr"],
        ["900 CR.", "1,000 CR."],
        ["900 Tsd.", "1,5 Mio."],
        ["2nd", "10th", "11th"],
        ["2024-W9", "2024-W10"],
        ["Tuesday, March 5, 2024 3:00 PM EST", "Monday, April 1, 2024 3:00 PM EDT"],
    ],
)
def test_figures_that_cannot_be_read_are_never_sorted_as_text_in_silence(operate, remarks, cells):
    try:
        operate(column(*cells), by_v())
    except UserError as error:
        remarks.warnings.append(str(error))
    assert "looks like a" in remarks.warnings[0]
