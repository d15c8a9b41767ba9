from datetime import date
from decimal import Decimal

import pytest

from designer.errors import UserError
from designer.formats.sql.mistakes import Mistake
from designer.formats.sql.reading import read_formula

ORDERS = (
    "code,qty,unit price,team,due,off,hours,note,paid,blank\n"
    '00123,3,"$1,200.50",Billing ,31/01/2024,10%,1:30,,true,\n'
    "123,2,$2.01,bugs,01/02/2024,2.5%,0:45,late,false,\n"
    "7,,$0.10,,,0%,,n/a,true,\n"
)


def computed(operate, formula, text=ORDERS, **options):
    lines = operate(text, {"op": "compute", "name": "new", "formula": formula}, **options)
    return [line.split("|")[-1] for line in lines[1:]]


@pytest.mark.parametrize(
    ("formula", "cells"),
    [
        ('=QTY * "Unit Price"', ["3601.50", "4.02", ""]),
        ('round("unit price" / 2, 2)', ["600.25", "1.01", "0.05"]),
        ('"unit price" / 0.1 = 20.1', ["false", "true", "false"]),
        ("qty / 3", ["1", "0.666666666666667", ""]),
        ("qty / 10000000", ["0.0000003", "0.0000002", ""]),
        ("qty / sum(qty) over ()", ["0.6", "0.4", ""]),
        ("sum(qty) over (order by due desc)", ["5", "2", "5"]),
        ("if(qty > 2 and team = 'billing', 'high', 'low')", ["high", "low", "low"]),
        ("case team when 'BUGS' then 1 else 0 end", ["0", "1", "0"]),
        ("team not in ('bugs', 'billing')", ["false", "false", "true"]),
        ("code = 123", ["false", "true", "false"]),
        ("code::integer + 1", ["124", "124", "8"]),
        ("\"unit price\" > '2.005'", ["true", "true", "false"]),
        ("100 * off", ["10.000", "2.500", "0.000"]),
        ("due + qty", ["2024-02-03", "2024-02-03", ""]),
        ("due + interval 1 month", ["2024-02-29", "2024-03-01", ""]),
        ("strftime(due, '%Y-%m')", ["2024-01", "2024-02", ""]),
        ("due >= '2024-02-01'", ["false", "true", ""]),
        ("hours * 2", ["3:00", "1:30", ""]),
        ("note is null", ["true", "false", "false"]),
        ("qty = ''", ["false", "false", "true"]),
        ("coalesce(note, 'none')", ["none", "late", "n/a"]),
        ("concat(code, ': ', \"unit price\")", ["00123: $1,200.50", "123: $2.01", "7: $0.10"]),
        ("median(qty * 0.5) over ()", ["1.25"] * 3),
        ("coalesce(nullif(note, 'n/a'), 'none')", ["none", "late", "none"]),
        ("if(paid, '1.25', qty)", ["1.25", "2.00", "1.25"]),
        ("coalesce(qty, '0.5')", ["3.0", "2.0", "0.5"]),
        ("team > 'BO'", ["false", "true", ""]),
        ("qty % 2 || '10% + 1'", ["110% + 1", "010% + 1", ""]),
        ("not paid", ["false", "true", "false"]),
        ("coalesce(blank, 0) + 1", ["1", "1", "1"]),
        ("format('{:,.2f}', round(\"unit price\" / 2, 2)::double)", ["600.25", "1.01", "0.05"]),
        ("format('{:,.2f}', round(qty * 1000, 2)::double)", ["3,000.00", "2,000.00", ""]),
        ("year(blank)", ["", "", ""]),
        ("blank = ''", ["true", "true", "true"]),
    ],
)
def test_a_formula_gives_what_a_spreadsheet_user_expects(operate, formula, cells):
    assert computed(operate, formula) == cells


def test_a_window_groups_and_sorts_text_as_the_operations_do(operate):
    text = "k,v\nb,1\nb ,2\nC,4\n,8\na,16\n"
    assert computed(operate, "sum(v) over (partition by k)", text) == ["3", "3", "4", "8", "16"]
    assert computed(operate, "rank() over (order by k)", text) == ["2", "2", "4", "5", "1"]


def test_a_column_that_a_query_renames_by_its_place_keeps_its_type(operate):
    query = {"op": "sql", "query": "select max(x) as most from source s(k, x)"}
    assert operate("k,v\na,9\nb,100\n", query) == ["most", "100"]


@pytest.mark.parametrize("many", [0, 2000])
def test_results_do_not_depend_on_the_size_of_the_table(operate, monkeypatch, many):
    monkeypatch.setattr("runs.steps.table.plain.MANY_CELLS", many)
    text = "a,start,finish\n1.5,2024-01-01 00:00,2024-01-03 00:00\n"
    assert computed(operate, "a * 2", text) == ["3.0"]
    assert computed(operate, "finish - start", text) == ["2"]
    join = {"op": "join", "table": "{{b}}", "on": ["a", "b"], "how": "inner"}
    assert operate("a,b\np|q,r\n", join, other="a,b,c\np,q|r,3\n") == ["a|b|c"]


def test_other_cells_are_untouched_and_a_decimal_comma_stays(operate):
    lines = operate("a;b\n1.234,5;007\n", {"op": "compute", "name": "a", "formula": "a * 2"})
    assert lines == ["a|b|a_2", "1.234,5|007|2469,0"]


def test_a_reference_is_a_value_and_never_part_of_the_formula(operate):
    given = {"{{least}}": Decimal("2.5"), "{{today}}": date(2024, 2, 10), "{{who}}": "x') or ('1' = '1"}
    assert computed(operate, "qty > {{least}}", given=given) == ["true", "false", ""]
    assert computed(operate, "{{today}} - due", given=given) == ["10", "9", ""]
    assert computed(operate, "(team = '{{who}}')", given=given) == ["false"] * 3
    assert computed(operate, "concat('for {{who}}, ', {{least}})", given=given)[0] == "for x') or ('1' = '1, 2.5"


@pytest.mark.parametrize(
    ("text", "formula", "message"),
    [
        ("a,b\n1,1\n2,n/a\n3,4\n", "a * b", "“n/a” in row 2 of a.csv, column “b”, isn't a number"),
        ("a,b\n1,1\n2,2\n3,0\n4,1\n", "a / b", "In row 3 of a.csv: It divides by zero"),
        ("a,b\n1,01/02/2024\n", "month(b)", "“01/02/2024” in row 1 .* day or the month first"),
        ("a,b\n1,2024-01-01\n1,2024-02-31\n", "month(b)", "“2024-02-31” in row 2 .* isn't a date"),
        ("a,b\n1,$5\n1,€5\n", "b * 2", "another unit"),
        ("a,b\n1,x\n", "b > 5", "“b” holds text or codes, and is used as a number"),
        ("a,b\n1,5%\n", "b > 20", "Write 0.2 for 20%"),
        ("a,b\n1,5%\n", "b = 5", "Write 0.05 for 5%"),
        ("a,b\n1,x\n", "a * 10% + 1", "Write 0.1 for 10%"),
        ("a,b\n1,x\n", "year(a)", "“year” doesn't work on a number"),
        ("amount,b\n1,x\n", "amont", "no column “amont”. Did you mean amount"),
    ],
)
def test_what_cannot_be_worked_out_is_an_error_that_names_it(operate, text, formula, message):
    with pytest.raises(UserError, match=message):
        computed(operate, formula, text)


@pytest.mark.parametrize("formula", ["coalesce(try(b), 0)", "if(b::text = 'n/a', 0, b)"])
def test_a_formula_can_say_what_an_unreadable_cell_means(operate, formula):
    assert computed(operate, formula, "a,b\n1,1\n2,n/a\n3,4\n") == ["1", "0", "4"]


@pytest.mark.parametrize(
    ("formula", "place", "message"),
    [
        ("round(é * 2", "(", "never closed"),
        ("'é' || rund(a)", "rund(a)", "Try round"),
        ("unit price * 2", "*", "wasn't expected"),
        ("unit price", "price", "double quotes"),
        ("a +", "+", "missing at the end"),
        ("a * 1,5", "5", "decimals as 1.5"),
        ("if(a; 1; 2)", ";", "commas"),
        ("a / sum(a)", "sum(a)", "over"),
        ("current_date - a", "current_date", "{{today}}"),
        ("a from t", "a from t", "one expression"),
    ],
)
def test_a_mistake_is_explained_at_its_place(formula, place, message):
    with pytest.raises(Mistake) as caught:
        read_formula(formula)
    assert message in str(caught.value)
    assert formula[caught.value.start : caught.value.end] == place


def test_a_filter_by_formula(operate, remarks):
    kept = operate(ORDERS, {"op": "filter", "formula": "qty < 3"}, {"op": "select", "columns": ["code"]})
    assert kept == ["code", "123"]
    assert "Left out 1 for which the formula has no answer" in remarks.notes[0]
    with pytest.raises(UserError, match="must be true or false"):
        operate(ORDERS, {"op": "filter", "formula": "qty"})


def test_a_share_of_the_total_warns_of_a_total_row(operate, remarks):
    computed(operate, "a / sum(a) over ()", "name,a\nx,1\ny,2\nTotal,3\n")
    assert "looks like a total" in remarks.warnings[0]


def sql(query, **tables):
    return {"op": "sql", "query": query, "tables": tables}


def test_a_query_hands_cells_back_as_they_were_written(operate):
    lines = operate(ORDERS, sql('select * from source where "unit price" > 1 order by due desc;'))
    assert lines[1:] == [
        "123|2|$2.01|bugs|01/02/2024|2.5%|0:45|late|false|",
        "00123|3|$1,200.50|Billing |31/01/2024|10%|1:30||true|",
    ]


def test_a_time_counts_by_its_day_as_in_a_filter(operate):
    assert computed(operate, "d <= '2024-01-31'", "d,x\n2024-01-31 10:00,x\n2024-02-01,x\n") == ["true", "false"]


def test_a_column_that_is_only_passed_along_is_not_read(operate):
    assert operate("n,v\n1,3.1\n2,3.10\n3,n/a\n", sql("select v from source order by n")) == ["v", "3.1", "3.10", "n/a"]


def test_a_median_is_not_rounded(operate):
    query = "select median(v) as a, percentile_cont(0.5) within group (order by v) as b from source"
    assert operate("v,x\n10.5,x\n4,x\n", sql(query)) == ["a|b", "7.25|7.25"]


@pytest.mark.parametrize(
    ("query", "pair"),
    [
        ("select v from source s full join b on s.k = b.code", "“N-1” and “N-1 ”"),
        ("select v from source join b using (team)", "“Bugs” and “bugs”"),
        ("select team, sum(v) from source group by 1", "“Bugs” and “bugs”"),
        ("select team, sum(v) from source group by all", "“Bugs” and “bugs”"),
        ("select v from source where k = 'N-1'", "“N-1” and “N-1 ”"),
        ("select v from source where team in ('Sales', 'x')", "“Sales” and “sales”"),
        ("select v from source where team = 'sales'", ""),
        ("select v from source where team in ('Bugs', 'bugs')", ""),
        ("select v from source s join b on trim(s.k) = b.code", ""),
        ("with t as (select lower(team) as team from source) select team from t group by team", ""),
    ],
)
def test_a_query_warns_of_texts_that_only_look_the_same(operate, remarks, query, pair):
    text = "k,team,v\nN-1 ,Bugs,1\nN-2,bugs,2\nN-3,sales,3\n"
    operate(text, sql(query, b="{{b}}"), other="code,team\nN-1,bugs\nN-2,sales\n")
    assert [pair in warning for warning in remarks.warnings] == [True] * bool(pair)


def test_a_query_joins_and_sums_exactly(operate):
    query = "select region, sum(v) as total, count(note) from source join shops using (shop) group by all order by 1"
    lines = operate(
        "shop,v,note\n007,0.1,\n007,0.2,x\n8,5,\n", sql(query, shops="{{b}}"), other="shop,region\n007,N\n8,S\n"
    )
    assert lines == ["region|total|count(note)", "N|0.3|1", "S|5.0|0"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select * from read_csv('{file}')", "isn't available"),
        ("select * from '{file}'", "no table"),
        ('with x as (with "{file}" as (select 1) select 1) select * from "{file}"', "disabled|does not exist"),
        ("copy source to '{file}'", "one SELECT"),
        ("select 1; drop table source", "one SELECT"),
        ("with d as (delete from source returning *) select * from d", "only read"),
        ("select current_setting('temp_directory')", "isn't available"),
        ("select b from source", "no column .*source has “a”"),
        ("select a / 0 from source", "divides by zero"),
        ("select * from range(20)", "limit of 10 rows"),
        ("select sum(a.range * b.range) from range(1000000) a, range(1000000) b", "limit of 1 seconds"),
    ],
)
def test_a_query_only_reads_its_tables_within_limits(operate, tmp_path, monkeypatch, query, message):
    monkeypatch.setenv("BRANCHLINE_MAX_ROWS", "10")
    monkeypatch.setenv("BRANCHLINE_MAX_QUERY_SECONDS", "1" if "second" in message else "60")
    (file := tmp_path / "other.csv").write_text("x\n1\n")
    with pytest.raises(UserError, match=message):
        operate("a\n1\n", sql(query.format(file=file)))
    assert file.read_text() == "x\n1\n"


def test_a_pivot(operate):
    text = "shop,month,v\nb,Jan,1.50\na,Feb,2\nb,Jan ,3\nb,,4\n"
    pivot = {"op": "pivot", "rows": ["shop"], "columns": "month"}
    assert operate(text, pivot) == ["shop|Jan|Feb|(empty)", "b|2|0|1", "a|0|1|0"]
    assert operate(text, pivot | {"fn": "sum", "value": "v"})[1:] == ["b|4.50||4", "a||2|"]
    assert operate("shop,month\n", pivot) == ["shop"]


def test_a_sample_keeps_the_order_and_is_the_same_each_time(operate):
    text = "n\n" + "".join(f"{number}\n" for number in range(100))
    first, again, other = (operate(text, {"op": "sample", "count": 10, "seed": seed})[1:] for seed in (1, 1, 2))
    assert first == again == sorted(set(first), key=int) != other
    assert len(first) == 10


def test_loose_matching(operate):
    text = "name,n\nCafé  Noir,1\nCAFE-NOIR.,2\nv1.5,3\nv15,4\n"
    assert len(operate(text, {"op": "dedupe", "by": ["name"], "match": "loose"})) == 4
    group = {"op": "group", "by": ["name"], "match": "loose", "values": [{"name": "t", "fn": "sum", "column": "n"}]}
    assert operate(text, group)[1] == "Café  Noir|3"
    join = {"op": "join", "table": "{{b}}", "on": "name", "how": "inner", "match": "loose"}
    assert operate(text, join, other="name,city\ncafenoir,Lyon\n")[1:] == ["Café  Noir|1|Lyon", "CAFE-NOIR.|2|Lyon"]
