import io
import json
import zipfile

import docx
import openpyxl
import pytest

from designer.chat.edits import apply_edit
from designer.definition.checker import check, examine
from designer.editor.following import follow
from designer.editor.renaming import rename
from designer.models import StoredFile
from tests.support.agents import agent, last_told, saves, says, writer
from tests.support.engine import content_of, run_agent, upload
from tests.support.libreoffice import saved_as

pytestmark = pytest.mark.django_db(transaction=True)
SALES = "team,amount\nNorth,10.5\nSouth,4\nNorth,2\n"
BY_TEAM = {
    "id": "by_team",
    "type": "table",
    "source": "{{sales}}",
    "operations": [{"op": "group", "by": ["team"], "values": [{"name": "total", "fn": "sum", "column": "amount"}]}],
}


def chart(**settings):
    block = {"type": "bar", "table": "{{by_team}}", "x": "team", "y": ["total"]} | settings
    return f"\n```chart\n{json.dumps(block)}\n```\n"


def of_sales(**settings):
    return chart(table="{{sales}}", y=["amount"], **settings)


def writing(name, content, *before, **settings):
    step = {"id": "file", "type": "write_file", "file_name": name, "content": content} | settings
    return agent(*before, step, inputs={"sales": "file"}, outputs=[("file", "file")])


def run_on(user, document, sales=SALES):
    return run_agent(user, document, {"sales": upload(user, "sales.csv", sales)})


def delivered(run):
    assert (run.status, run.error or None) == ("completed", None)
    return content_of(run.outputs[0]["files"][0])


def book_of(run):
    return openpyxl.load_workbook(io.BytesIO(delivered(run)))


def filled(sheet):
    return [cells for row in sheet.values if (cells := [cell for cell in row if cell is not None])]


def drawn(book, sheet):
    """The cells that each chart of the sheet points at."""
    found = []
    for each in book[sheet]._charts:
        name, _, cells = each.series[0].val.numRef.f.rpartition("!")
        found.append([row[0].value for row in book[name.strip("'")][cells.replace("$", "")]])
    return found


REPORT = "# Summary\n\n{{by_team.rows}} teams.\n\n## By team\n\n{{by_team}}\n\n## Sales\n\n{{sales}}\n# All\n{{sales}}"


def test_each_heading_starts_a_sheet_that_holds_all_below_it(user):
    book = book_of(run_on(user, writing("a.xlsx", REPORT, BY_TEAM, sheets="by_heading")))
    sales = [["team", "amount"], ["North", 10.5], ["South", 4], ["North", 2]]
    assert book.sheetnames == ["Summary", "All"]
    totals = [["team", "total"], ["North", 12.5], ["South", 4]]
    assert filled(book["Summary"]) == [["Summary"], ["2 teams."], ["By team"], *totals, ["Sales"], *sales]
    assert (filled(book["All"]), book["All"].freeze_panes, book["All"].auto_filter.ref) == (sales, "A2", "A1:B4")


def test_a_report_is_previewed_whole_and_not_as_one_of_its_tables(user, client):
    [file] = run_on(user, writing("a.xlsx", REPORT, BY_TEAM, sheets="by_heading")).outputs[0]["files"]
    client.force_login(user)
    page = client.get(f"/documents/{file['id']}").text
    assert "2 sheets" in page and "2 teams." in page and "Passed over" not in page
    assert page.partition("<article")[2].count("Summary") == 1


def test_a_step_without_the_setting_keeps_a_sheet_for_each_table(user):
    assert book_of(run_on(user, writing("a.xlsx", REPORT, BY_TEAM))).sheetnames == ["By team", "Sales", "All", "Notes"]


def test_the_chat_gives_only_a_new_step_sheets_by_heading():
    step = {"id": "file", "type": "write_file", "file_name": "a.xlsx"}
    new = apply_edit(agent(outputs=[]), "set_step", step).document
    assert apply_edit(new, "set_step", step).document["steps"] == [step | {"sheets": "by_heading"}]
    assert apply_edit(agent(step), "set_step", step).document["steps"] == [step]


def test_text_is_never_a_formula_and_nothing_before_the_first_heading_is_lost(user):
    content = "=1+1\n\n# A/B\n\n=SUM(A1) " + "long " * 40 + "\n\n# A/B"
    book = book_of(run_on(user, writing("a.xlsx", content, sheets="by_heading")))
    assert book.sheetnames == ["Notes", "A B", "A B (2)"]
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value} == {"s"}
    assert filled(book["Notes"])[1] == ["=1+1"] and filled(book["A B"])[1][0].startswith("=SUM(A1) long")


def test_a_chart_with_no_y_draws_the_columns_that_a_pivot_finds(user):
    pivot = BY_TEAM | {"operations": [{"op": "pivot", "rows": ["year"], "columns": "team"}]}
    document = writing("a.xlsx", "# All\n{{by_team}}" + chart(x="year", y=None), pivot, sheets="by_heading")
    book = book_of(run_on(user, document, "year,team\n2024,North\n2024,South\n2025,South\n"))
    assert (len(book["All"]._charts[0].series), drawn(book, "All")) == (2, [[1, 0]])
    many = run_on(user, document, "year,team\n" + "".join(f"2024,t{n}\n" for n in range(9)))
    assert "at most 8 columns of numbers, and this one would have 9" in str(many.error)


@pytest.mark.parametrize("kind", ["bar", "line", "pie"])
def test_a_chart_draws_its_tables_own_cells_even_on_a_later_sheet(user, kind):
    content = "# Summary" + chart(type=kind) + "# Teams\n{{by_team}}"
    book = book_of(run_on(user, writing("a.xlsx", content, BY_TEAM, sheets="by_heading")))
    assert (drawn(book, "Summary"), filled(book["Summary"])) == ([[12.5, 4]], [["Summary"]])
    assert book["Summary"]._charts[0].tagname == f"{kind}Chart"


@pytest.mark.parametrize(
    ("sales", "numbers"),
    [
        ('team,amount\nA,"$1,200.50"\nB,\nC,($3)\n', [1200.5, None, -3]),
        ("team;amount\nA;1.234,5\nB;n/a\nC;2\n", [1234.5, None, 2]),
        ("team,amount\nA,3.10\nB,3.9\n", [3.1, 3.9]),
        ("team,amount\nA,0.000012\nB,1\n", [0.000012, 1]),
    ],
)
def test_a_chart_has_true_numbers_however_the_table_writes_them(user, sales, numbers):
    book = book_of(run_on(user, writing("a.xlsx", "# S\n{{sales}}" + of_sales(), sheets="by_heading"), sales))
    assert drawn(book, "S") == [numbers]


@pytest.mark.parametrize(
    ("sales", "kind", "reason"),
    [
        ("team,amount\nA,1\nB,lots\n", "bar", "column “amount”, row 2: “lots” is not a number"),
        ("team,amount\nA,$1\nB,€2\n", "bar", "another unit"),
        ("team,amount\nA,1\nB,-2\n", "pie", "below zero"),
        ("team,amount\n" + "A,1\n" * 1_001, "line", "Group the rows"),
    ],
    ids=["words", "units", "negative", "long"],
)
def test_a_chart_that_would_mislead_is_not_drawn(user, sales, kind, reason):
    run = run_on(user, writing("a.docx", of_sales(type=kind)), sales)
    assert run.status == "failed" and reason in run.error


def test_a_table_with_no_rows_gives_a_sentence_in_place_of_its_chart(user):
    content = delivered(run_on(user, writing("a.md", of_sales(title="Sales")), "team,amount\n"))
    assert content.decode().strip() == "Sales: there are no numbers to draw."


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.docx", "```chart\nbars please\n```", "can't be read"),
        ("a.docx", chart(type="radar"), "bar, line or pie"),
        ("a.docx", chart(colour="red"), "no setting “colour”"),
        ("a.docx", chart(type="pie", y=["total", "team"]), "one column"),
        ("a.docx", chart(y=["sum"]), "names “sum”, but the columns of its table are “team”, “total”"),
        ("a.docx", chart(table="by_teem"), "Did you mean {{by_team}}?"),
        ("a.docx", chart(table="{{by_team.rows}}"), "is not one"),
        ("a.csv", chart(), "can't hold a chart"),
    ],
)
def test_a_faulty_chart_is_a_problem_before_the_run(name, content, problem):
    [found] = check(writing(name, content, BY_TEAM))
    assert found.where == "steps.file.content" and problem in found.message


def test_a_chart_that_is_only_quoted_stays_code():
    assert check(writing("a.docx", "````\n```chart\nnothing\n```\n````")) == []


def test_a_chart_follows_its_tables_rename():
    renamed = rename(writing("a.docx", chart(table="by_team"), BY_TEAM), {"by_team": "teams"})
    assert renamed["steps"][1]["content"] == chart(table="{{teams}}")


def test_charts_are_shown_on_the_page_as_text_and_survive_libreoffice(user, client, tmp_path):
    sales = "team,amount\n<b>A&B</b>,3\n=1+1,1\n"
    content = "# S" + "".join(of_sales(type=kind, title='Of {{sales.name}} "!A1') for kind in ("bar", "line", "pie"))
    runs = {kind: run_on(user, writing(f"a.{kind}", content, sheets="by_heading"), sales) for kind in ("docx", "xlsx")}

    client.force_login(user)
    page = client.get(f"/documents/{runs['docx'].outputs[0]['files'][0]['id']}").text
    assert page.count("Of sales.csv &quot;!A1</figcaption>") == 3 and "<b>A" not in page
    assert 'width="33.33%"' in page and "75.0%" in page
    assert "A&amp;B&lt;/b&gt; 3, =1+1 1<" in page

    word = docx.Document(io.BytesIO(delivered(runs["docx"])))
    figures = next(part for part in word.part.package.parts if part.partname.endswith(".xlsx"))
    assert openpyxl.load_workbook(io.BytesIO(figures.blob)).active["A3"].data_type == "s"
    for kind, other in (("docx", "odt"), ("xlsx", "ods")):
        with zipfile.ZipFile(saved_as(other, {f"a.{kind}": delivered(runs[kind])}, tmp_path)["a"]) as saved:
            charts = [saved.read(name).decode() for name in saved.namelist() if name.endswith("/content.xml")]
        assert len(charts) == 3 and all("&lt;b&gt;A&amp;B" in each and 'office:value="3"' in each for each in charts)


def test_an_agent_step_draws_a_table_that_it_was_given(user, simulator):
    tries = [saves("a.xlsx", "# S" + chart(table=table) + "{{by_team}}") for table in ("guess", "by_team")]
    model = simulator(script=[*tries, says("Done")])
    step = writer(prompt="Chart {{by_team}}", sheets="by_heading")
    run = run_on(user, agent(BY_TEAM, step, inputs={"sales": "file"}, outputs=[("write", "file")]))
    assert drawn(book_of(run), "S") == [[12.5, 4]] and "Saved" in last_told(model)
    assert "{{guess}} is not the id of a table" in json.dumps(model.requests()[1])
    assert StoredFile.objects.get(name="a.xlsx").metadata["charts"][0]["labels"] == ["North", "South"]


def test_a_chart_follows_a_renamed_column_of_its_own_table():
    def report(name, drawn):
        step = json.loads(json.dumps(BY_TEAM).replace('"total"', json.dumps(name)))
        others = chart(table="{{sales}}") + chart(x=drawn, y=drawn)
        return writing("a.xlsx", "total" + chart(y=[drawn], title="total") + others, step)

    assert follow(report("total", "total"), report('sum "net"', "total")).document == report('sum "net"', 'sum "net"')


@pytest.mark.parametrize(
    ("first", "settings", "count"),
    [("Words\n\n## Teams\n\n", {}, 1), ("", {}, 0), ("Words\n\n", {"sheets": "by_heading"}, 0)],
)
def test_a_heading_that_gets_no_sheet_is_a_caution_but_no_warning(user, first, settings, count):
    content = "# Summary\n\n" + first + "{{by_team}}\n\n# All\n\n{{sales}}"
    cautions = examine(writing("a.xlsx", content, BY_TEAM, **settings)).cautions
    assert [each.message.startswith("There will be no sheet “Summary”") for each in cautions] == [True] * count
    assert run_on(user, writing("a.xlsx", content, BY_TEAM, **settings)).status == "completed"
