import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from designer.errors import UserError
from designer.formats.documents import extract, find_quote, ocr
from tests.support.documents import docx_bytes, pdf_bytes, report, with_scanned_page

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed.")


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / "blob").write_bytes(content.encode() if isinstance(content, str) else content)
        return extract(tmp_path / "blob", name)

    return read


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def paragraph(text):
    return f"<w:p>{run(text)}</w:p>"


def table(*cells):
    return "<w:tbl><w:tr>" + "".join(f"<w:tc>{cell}</w:tc>" for cell in cells) + "</w:tr></w:tbl>"


@pytest.mark.parametrize(
    ("name", "pages", "phrases"),
    [
        ("federal-register-2020-17221.pdf", 15, {"Ethiopian Airlines Flight 302": [2], "73 airplanes": [5]}),
        (
            "irs-1040nr-instructions.pdf",
            50,
            {
                "If you want to allow a friend, family member, or any other person you choose to discuss": [26],
                "Foreign Earned Income Tax Worksheet": [49, 50],
            },
        ),
        (
            "california-warn-report.pdf",
            16,
            {"Summary by Received Date": [1], "53,454": [16], "Maxim Integrated Product | San Jose | 150": [1]},
        ),
        ("fbi-nics-2015-11.pdf", 1, {"NICS Firearm Background Checks": [1], "2,236,457": [1]}),
        ("uk-reach-impact-assessment.docx", 16, {"RPC-4313(1)-DEFRA": [1], "100,196": [3]}),
        ("qmsum-ES2004a.json", 13, {"twenty five Euros": [7]}),
    ],
)
def test_public_documents_have_each_phrase_on_its_page(public_data, monkeypatch, name, pages, phrases):
    monkeypatch.setattr(ocr, "languages", lambda: "")
    document = extract(public_data / "documents" / name, name)
    assert (len(document.pages), document.unread_pages) == (pages, [])
    for phrase, numbers in phrases.items():
        assert [page.number for page in document.pages if phrase in " ".join(page.text.split())] == numbers
        assert find_quote(document, phrase).page == numbers[0]


def test_a_pdf_with_a_password_says_so(public_data):
    with pytest.raises(UserError, match=r"locked\.pdf needs a password"):
        extract(public_data / "documents" / "password-protected.pdf", "locked.pdf")


@needs_tesseract
def test_a_real_scan_is_read(public_data):
    (page,) = extract(public_data / "documents" / "scanned-huckleberry-finn.pdf", "scan.pdf").pages
    assert page.scanned
    assert "went tip-toeing along a path" in " ".join(page.text.split())


def test_without_tesseract_a_scan_is_unread_and_a_blank_page_is_not(read, monkeypatch):
    monkeypatch.setattr(ocr, "languages", lambda: "")
    document = read("a.pdf", with_scanned_page(pdf_bytes("Typed words", ""), "Scanned words"))
    assert document.unread_pages == [3]
    assert document.unread_warning("a.pdf").startswith("Page 3 of a.pdf could not be read: it is scanned")
    with pytest.raises(UserError, match=r"Page 2 of a\.pdf could not be read.*Install Tesseract"):
        read("a.pdf", with_scanned_page(pdf_bytes(""), "Scanned words"))


def test_columns_drawn_line_by_line_are_read_one_after_the_other(read):
    left, right = ([f"The {side} column has its line number {n}." for n in range(6)] for side in ("left", "right"))
    title = "A title that is long enough to run right across the gap between the two columns"
    drawn = [(x, 100 + 12 * n, side[n]) for n in range(6) for x, side in ((50, left), (320, right))]
    text = read("a.pdf", pdf_bytes([*drawn, (50, 70, title)])).text
    assert [line for line in text.splitlines() if line] == [title, *left, *right]


def test_a_table_drawn_column_by_column_is_read_row_by_row(read):
    rows = [[f"Northern Trading Company {n}", f"A long name of a city {n}", str(n * 100)] for n in range(5)]
    drawn = [(50 + 180 * column, 100 + 14 * n, rows[n][column]) for column in range(3) for n in range(5)]
    assert read("a.pdf", pdf_bytes(drawn)).text.splitlines() == [" | ".join(row) for row in rows]


def test_a_wrapped_cell_is_not_mixed_with_its_neighbours(read):
    drawn = [
        (50, 100, "Late delivery of"),
        (50, 112, "spare parts"),
        (250, 100, "High"),
        (50, 130, "Fire"),
        (250, 130, "Low"),
    ]
    assert read("a.pdf", pdf_bytes(drawn)).text.split("\n")[0] == "Late delivery of spare parts | High"


def test_a_table_of_prose_is_not_taken_for_two_columns(read):
    cells = [
        (
            f"Risk {n} is that the supplier",
            "delivers the parts too late",
            f"Fix {n} is to keep a stock",
            "of what is needed most",
        )
        for n in range(4)
    ]
    places = [(50, 100), (50, 112), (320, 100), (320, 112)]
    drawn = [(x, y + 28 * n, text) for n, row in enumerate(cells) for (x, y), text in zip(places, row, strict=True)]
    assert read("a.pdf", pdf_bytes(drawn)).text.splitlines() == ["{} {} | {} {}".format(*row) for row in cells]


def test_pdfs_are_read_from_many_threads_at_once(tmp_path):
    (tmp_path / "blob").write_bytes(pdf_bytes(*(f"This is page {n}" for n in range(20))))
    with ThreadPoolExecutor(8) as threads:
        texts = set(threads.map(lambda _: extract(tmp_path / "blob", "a.pdf").text, range(24)))
    assert texts == {"\n\n".join(f"This is page {n}" for n in range(20))}


def test_a_word_file_is_read_whole_and_in_order(read):
    box = f"<w:txbxContent>{paragraph('In a box')}</w:txbxContent>"
    body = (
        f"<w:p>{run('Sales ')}<w:del><w:r><w:delText>fell</w:delText></w:r></w:del><w:ins>{run('rose')}</w:ins>"
        f'<w:r><w:footnoteReference w:id="2"/></w:r><w:hyperlink>{run(" sharply.")}</w:hyperlink></w:p>'
        + table(paragraph("Outer"), table(paragraph("Inner"), paragraph("Nested")))
        + f'<w:p><w:r><w:br w:type="page"/></w:r></w:p><w:p><w:r><w:lastRenderedPageBreak/></w:r>{run("Two")}</w:p>'
        + f"<w:sdt><w:sdtContent><w:p><mc:Choice>{box}</mc:Choice>"
        + f"<mc:Fallback>{box}</mc:Fallback></w:p></w:sdtContent></w:sdt>"
    )
    footnotes = f'<w:footnote w:id="2">{paragraph("By 4%.")}</w:footnote>'
    document = read("a.docx", docx_bytes(body, footnotes=footnotes, header1=paragraph("Draft")))
    assert [page.text for page in document.pages] == [
        "Draft\n\nSales rose sharply.\n\nFootnote 1: By 4%.\n\nOuter | [Inner; Nested]",
        "Two\n\nIn a box",
    ]


def test_a_slide_is_a_page_with_its_table_chart_and_notes(read):
    import pptx
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck, saved = pptx.Presentation(), io.BytesIO()
    first, second = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    first.shapes.title.text = "Results"
    cells = first.shapes.add_table(1, 2, 0, 10, 900, 900).table.rows[0].cells
    cells[0].text, cells[1].text = "North", "12"
    first.notes_slide.notes_text_frame.text = "Mention the delay."
    data = CategoryChartData()
    data.categories = ["Q1", "Q2"]
    data.add_series("Sales", [3, 4])
    second.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 900, 900, data)
    second.shapes.add_group_shape().shapes.add_textbox(0, 50, 9, 9).text_frame.text = "Grouped"
    deck.save(saved)
    assert [page.text for page in read("a.pptx", saved.getvalue()).pages] == [
        "# Results\n\nNorth | 12\n\nNotes: Mention the delay.",
        "Sales: Q1 3, Q2 4\n\nGrouped",
    ]


def test_every_sheet_is_read_and_later_pages_know_their_header(read):
    import openpyxl

    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [["Orders in May"], ["id", "item"], *([n, "a crate of apples"] for n in range(300))]:
        book.active.append(row)
    book.create_sheet("Notes").append(["Prices are net."])
    book.save(saved)
    first, second, third = read("a.xlsx", saved.getvalue()).pages
    assert first.text.startswith("# Sheet\nOrders in May\nid | item\n0 | a crate of apples\n")
    assert (second.heading, third.text) == ("# Sheet\nid | item", "# Notes\nPrices are net.\n")


def test_a_csv_file_gives_a_line_a_row_and_a_ragged_one_is_read_as_written(read):
    assert read("a.csv", 'sep=;\r\nid;note\r\n007;"two\nlines"\r\n').text == "id | note\n007 | two lines\n"
    assert read("a.csv", 'a,b\n1,2\n1,"never closed\n').text == 'a,b\n1,2\n1,"never closed\n'


def test_html_gives_what_a_reader_sees(read):
    page = (
        "<title>News</title><style>p{}</style><script>let a = '<p>'</script><h2>Sa<b>les</b></h2><p>Up\n  &amp; away"
        "<ul><li>One<li><p>Two</ul><table><tr><td><p>a</p><td><td>c<tr><td>d</table><pre> x\n y</pre>"
    )
    assert read("a.html", page).text == "News\n\n## Sales\n\nUp & away\n\n- One\n\n- Two\n\na |  | c\nd\n\n x\n y"


def test_escaped_letters_in_json_are_read_as_letters(read):
    value = {"city": "Zürich 😀", "path": "C:\\u00e9", "quote": '"\n'}
    text = read("a.json", json.dumps(value)).text
    assert "Zürich 😀" in text
    assert json.loads(text) == value


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            ("Le café “déjà vu” coûte 5 € à Besançon.\n", each)
            for each in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")
        ),
        ("本季度的销售额增长了百分之十二，主要来自北方地区。\n", "gbk"),
        ("今期の売上は十二パーセント増加しました。\n", "shift_jis"),
        ("Продажи в этом квартале выросли на двенадцать процентов.\n", "cp1251"),
    ],
)
def test_text_in_any_ordinary_encoding(read, text, encoding):
    assert read("a.txt", text.replace("\n", "\r\n").encode(encoding)).text == text


@pytest.mark.parametrize("text", [report(20_000), "销售额增长了。" * 2_000, "x" * 9_000])
def test_text_without_pages_is_cut_into_some_and_loses_nothing(read, text):
    document = read("a.txt", text)
    assert (document.text, document.own_pages) == (text, False)
    assert len(document.pages) > 2
    assert text[0] == "x" or all(page.text.rstrip()[-1] in ".。" for page in document.pages)


def test_content_decides_over_the_name(read):
    assert read("report.txt", pdf_bytes("Really a PDF")).text == "Really a PDF"
    assert read("report.pdf", docx_bytes(paragraph("Really Word"))).file_type == "docx"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", b" \n\n", "holds no text"),
        ("a.pdf", pdf_bytes(""), "holds no text"),
        ("a.pdf", b"%PDF-1.7 and no more", "is damaged"),
        ("a.pdf", b"<html>Sign in</html>", "is not a PDF file"),
        ("a.docx", docx_bytes(paragraph("Cut short"))[:-40], "is damaged"),
        ("a.docx", docx_bytes("<w:p>"), "is damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + bytes(100), "has a password"),
        ("a.png", b"\x89PNG\r\n", "is a picture"),
        ("a.bin", bytes(range(256)) * 4, "is not text"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_reason(read, name, content, message):
    with pytest.raises(UserError, match=f"{name}.* {message}"):
        read(name, content)


@pytest.mark.parametrize(
    ("variable", "name", "content"),
    [
        ("BRANCHLINE_MAX_PAGES", "a.pdf", pdf_bytes("a", "b", "c")),
        ("BRANCHLINE_MAX_PAGES", "a.txt", report(10_000)),
        ("BRANCHLINE_MAX_PAGES", "a.csv", "a,b\n" + "1,2\n" * 3_000),
        ("BRANCHLINE_MAX_UNPACKED_BYTES", "a.docx", docx_bytes(paragraph("a"))),
        ("BRANCHLINE_MAX_FILE_BYTES", "a.txt", "abc"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_limits_are_named(read, monkeypatch, variable, name, content):
    monkeypatch.setenv(variable, "2")
    with pytest.raises(UserError, match=variable):
        read(name, content)
