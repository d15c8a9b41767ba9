import io

import openpyxl
import pptx
import pytest
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image as SheetPicture
from pptx.util import Pt

from designer.formats.documents import extract
from tests.support.document_parts import CASES, saved, shapes


def not_read(document):
    return [(page.number, each.kind, each.name) for page in document.pages for each in page.omissions]


def test_a_workbooks_hidden_parts_are_left_out_and_named():
    document = extract(CASES / "hidden.xlsx", "hidden.xlsx")
    assert document.text == "# Quote\nItem | Price\nDesk | 300\nLamp | 45\n"
    assert not_read(document) == [(1, "hidden sheet", "Old prices"), (1, "hidden range", "Quote: row 3; column C")]


def test_a_sheets_comments_are_read_and_its_pictures_and_missing_results_named(read, no_tesseract):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["Total", "=1+1"])
    sheet["A1"].comment = Comment("Before tax", "Author")
    sheet.add_image(SheetPicture(io.BytesIO(saved(shapes()))), "D4")
    sheet.column_dimensions["F"].hidden = True  # it is empty, so nothing is lost
    book.save(result := io.BytesIO())
    document = read("a.xlsx", result.getvalue())
    assert document.text == "# Sheet\nTotal\nComment on A1: Before tax\n"
    assert [kind for _, kind, _ in not_read(document)] == ["picture", "formula range"]


def test_a_slide_shows_marks_and_merged_cells_and_names_what_is_not_read(read, no_tesseract):
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    paragraph = first.shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    for text, look in [("$250", {}), ("1", {"baseline": "30000"}), (" in May", {"strike": "sngStrike"})]:
        (run := paragraph.add_run()).text = text
        run._r.get_or_add_rPr().attrib.update(look)
    table = first.shapes.add_table(2, 2, 0, 50, 900, 900).table
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 0).text, table.cell(0, 1).text, table.cell(1, 1).text = "Leeds", "Rent", "Power"
    second.shapes.add_picture(io.BytesIO(saved(shapes())), 0, 0, Pt(400))
    second.shapes.add_ole_object(io.BytesIO(b"x"), "Excel.Sheet.12", 0, 9)
    deck.save(result := io.BytesIO())
    document = read("a.pptx", result.getvalue())
    assert document.text == "$250¹ [struck out: in May]\n\nLeeds | Rent\nLeeds | Power"
    assert [each[:2] for each in not_read(document)] == [(2, "picture"), (2, "embedded object")]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>$250<sup>1</sup> for CO<sub>2</sub>, <del>ten</del> a_b*</p>", "$250¹ for CO₂, [struck out: ten] a_b*"),
        ('<span style="text-decoration: line-through">ten</span><b hidden>x</b>', "[struck out: ten]"),
        ('<ol start="4"><li>Pay<li><a href="x">Leave</a></ol>', "4. Pay\n5. Leave"),
        (
            "<table><tr><td rowspan=2>Leeds<td>Rent<td>5<tr><td>Power<td>8<tr><td colspan=2>Total<td>13</table>",
            "Leeds | Rent | 5\nLeeds | Power | 8\nTotal |  | 13",
        ),
        ("<table><tr><td><h1>Bill</h1><table><tr><td>a<td>1</table></table>", "# Bill\n\na | 1"),
        ("<input type=checkbox checked> Yes <select><option>Low<option selected>High</select>", "☒ Yes High"),
        ("one<br>two\nthree", "one\ntwo three"),
        ("<html><body>in</body></html><p>after", "in\n\nafter"),
        ("<font>word " * 2_000, " ".join(["word"] * 2_000)),
    ],
    ids=range(9),
)
def test_html_reads_as_it_looks(read, html, text):
    assert read("a.html", html).text == text


def test_what_html_only_points_to_is_named(read):
    page = '<p>Sales<img src="img/chart.png?v=2"><img src="dot.gif" width=1 height=1><iframe src="map.html"></iframe>'
    assert not_read(read("a.html", page)) == [(1, "picture", "chart.png"), (1, "frame", "map.html")]


def test_a_sheets_merged_cell_is_in_each_of_its_rows(read):
    sheet = (book := openpyxl.Workbook()).active
    for row in [["North", "Rent", 5], [None, "Power"]]:
        sheet.append(row)
    sheet.merge_cells("A1:A2")
    sheet.merge_cells("C1:C2")
    book.save(result := io.BytesIO())
    assert read("a.xlsx", result.getvalue()).text.endswith("North | Power | 5 (same cell as above)\n")


def test_a_web_pages_clauses_keep_their_letters(read):
    html = '<ol type="a" start="2"><li>Pay</ol><ol style="list-style-type: upper-roman" start="7"><li>Term</ol>'
    assert read("a.html", html).text.split() == ["b.", "Pay", "VII.", "Term"]
