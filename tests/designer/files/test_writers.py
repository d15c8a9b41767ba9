import docx
import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from designer.errors import UserError
from designer.formats.citations import Citation
from designer.formats.tables import Sheet
from designer.formats.writers.content import Plain
from designer.formats.writers.sheets import write_csv, write_excel
from designer.formats.writers.text import write_markdown, write_text
from designer.formats.writers.word import write_word

AWKWARD = ["007", "**not bold** | <b>", "=SUM(A1)", "two\nlines"]
FIGURES = "| Team | Sum |\n|---|--:|\n| **Sales** | 1,200.55 |\n"


def table():
    return Sheet("Tickets", list("abcd"), iter([AWKWARD]))


@pytest.fixture
def word(tmp_path):
    def written(*content):
        write_word(tmp_path / "a.docx", list(content))
        return docx.Document(tmp_path / "a.docx")

    return written


@pytest.fixture
def excel(tmp_path):
    def written(*content):
        write_excel(tmp_path / "a.xlsx", list(content))
        return openpyxl.load_workbook(tmp_path / "a.xlsx")

    return written


def test_word_has_true_headings_lists_and_emphasis(word):
    document = word(
        "# Memo\n\n**Bold** [link](https://example.com)\n\n3. One\n   - Inner\n\n> Said\n\n1. Anew\n\n```\nx\n```"
    )
    styles = [paragraph.style.name for paragraph in document.paragraphs]
    assert styles == ["Heading 1", "Normal", "List Number", "List Bullet 2", "Quote", "List Number", "Code Block"]
    _, body, one, inner, _, anew, _ = document.paragraphs
    assert (body.runs[0].text, body.runs[0].bold, body.hyperlinks[0].url) == ("Bold", True, "https://example.com")
    assert inner._p.pPr.numPr.ilvl.val == 1
    assert one._p.pPr.numPr.numId.val != anew._p.pPr.numPr.numId.val
    assert document.core_properties.title == "Memo"


def test_word_tables_are_real_and_values_stay_as_they_are(word):
    document = word(FIGURES, table(), "Client: ", Plain("*A* & B_"), " `", Plain("a*b"), "`")
    written, referenced = document.tables
    assert [cell.text for cell in written.rows[1].cells] == ["Sales", "1,200.55"]
    assert [cell.text for cell in referenced.rows[1].cells] == AWKWARD
    assert referenced.rows[0]._tr.xpath("w:trPr/w:tblHeader")
    assert document.paragraphs[-1].text == "Client: *A* & B_ a*b"


def test_a_column_of_prose_leaves_a_short_heading_its_room(word):
    row = f"| cobalt-analytics.md | Germany | {'a long clause ' * 9} | 1 |"
    [table] = word(f"| Contract | Governing law | Clause | Page |\n|-|-|-|-|\n{row}").tables
    assert table.columns[3].width.cm > 1.5


def test_a_footnotes_mark_stands_apart_from_a_figure(word):
    assert word(f"It costs 10 {Citation('1', 'a.pdf', 1).tag}.").paragraphs[0].text == "It costs 10\xa0."


def test_each_cited_document_gets_one_number_and_is_listed(word, tmp_path):
    first, second = Citation("1", "a|b.pdf", 1).tag, Citation("2", "c.pdf", 1).tag
    content = [f"Late {first}. ", f"Dear {second}{first}."]
    assert [p.text for p in word(*content).paragraphs] == [
        "Late. Dear,.",  # python-docx doesn't show the footnotes' marks
        "Sources",
        "a|b.pdf",
        "c.pdf",
    ]
    write_text(tmp_path / "a.txt", content)
    assert (tmp_path / "a.txt").read_text() == "Late [1]. Dear [2][1].\n\nSources\n[1] a|b.pdf\n[2] c.pdf\n"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("#\n\n---", "would be empty"),
        ("| a |\n|---|\n| 1 | 2 |", "more cells"),
        (Sheet("", ["a"] * 64, []), "Use .xlsx"),
    ],
)
def test_what_word_would_lose_is_refused(word, content, reason):
    with pytest.raises(UserError, match=reason):
        word(content)


MARKUP = ["# ", "- ", "1. ", "> ", "\n", "\n\n", "  ", "*", "`", "```", "[a](http://b)", "![](http://c)", "|a|\n|-|\n"]
ANY_TEXT = st.lists(st.sampled_from([*MARKUP, "\x00\x0b\ud800\uffff"]) | st.text(max_size=3)).map("".join)


@settings(max_examples=settings().max_examples // 3)
@given(ANY_TEXT)
@example("📈" * 20 + "\uffff")
def test_any_text_gives_files_that_open(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.xlsx"
    for write, read in ((write_word, docx.Document), (write_excel, openpyxl.load_workbook)):
        try:
            write(path, [text, Plain(text), Sheet(text, [text], [[text]])])
        except UserError as error:
            assert "more cells" in str(error)
        else:
            assert read(str(path))


def test_excel_has_a_sheet_for_each_table_and_keeps_the_text(excel):
    book = excel(f"Read this first.\n\n## Sums\n\n{FIGURES}", table())
    assert book.sheetnames == ["Sums", "Tickets", "Notes"]
    assert [cell.value for cell in book["Sums"][2]] == ["Sales", 1200.55]
    assert [(cell.value, cell.data_type) for cell in book["Tickets"][2]] == [(text, "s") for text in AWKWARD]
    assert (book["Sums"].freeze_panes, book["Notes"]["A2"].value) == ("A2", "Read this first.")


def test_excel_tells_csv_from_prose(excel):
    assert list(excel("```csv\nteam,sum\nSales,3\n```").active.values) == [("team", "sum"), ("Sales", 3)]
    assert list(excel("Dear all, hello.").active.values) == [("Notes",), ("Dear all, hello.",)]


@pytest.mark.parametrize(
    ("content", "lines", "left_out"),
    [
        (f"Sums:\n\n{FIGURES}", ["Team,Sum", 'Sales,"1,200.55"'], ["Sums:"]),
        ("a;b\n*1,5*;=A1\n2", ["a;b", "*1,5*;'=A1", "2;"], []),
    ],
)
def test_csv_holds_the_one_table(tmp_path, content, lines, left_out):
    written, _, notes = write_csv(tmp_path / "a.csv", [content])
    assert (written.path.read_text("utf-8-sig").splitlines(), notes) == (lines, left_out)


@pytest.mark.parametrize("content", [f"{FIGURES}\n{FIGURES}", "a\n1,2", 'a\n"open'])
def test_what_is_not_one_table_is_no_csv(tmp_path, content):
    with pytest.raises(UserError):
        write_csv(tmp_path / "a.csv", [content])


def test_a_markdown_file_keeps_its_text_and_escapes_its_cells(tmp_path, word):
    write_markdown(tmp_path / "a.md", ["# *As* written", table()])
    text = (tmp_path / "a.md").read_text()
    assert text.startswith("# *As* written\n\n| a |")
    assert [cell.text for cell in word(text).tables[0].rows[1].cells] == AWKWARD
