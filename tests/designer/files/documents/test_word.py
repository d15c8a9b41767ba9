import io
import zipfile

import docx
import pytest
from docx.shared import Pt

from designer.errors import UserError
from designer.formats.documents import extract, office
from designer.formats.documents.list_numbers import formatted
from tests.support.document_parts import CASES, needs_tesseract, saved, scan_of, shapes
from tests.support.documents import docx_bytes


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(each if '<' in each else run(each) for each in runs)}</w:p>"


def item(text, level=0, list_id=1, more=""):
    return paragraph(text, properties=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>{more}')


def level(index, form, pattern, more=""):
    rules = f'<w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{pattern}"/>{more}'
    return f'<w:lvl w:ilvl="{index}">{rules}</w:lvl>'


def numbering(*levels):
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    lists = (f'<w:num w:numId="{n}"><w:abstractNumId w:val="0"/>{restart * (n == 3)}</w:num>' for n in (1, 2, 3))
    return f'<w:abstractNum w:abstractNumId="0">{"".join(levels)}</w:abstractNum>{"".join(lists)}'


def lines(document):
    return [line for line in document.text.splitlines() if line]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("superscripts.docx", ["The limit is 10⁶ cycles.", "The fee is $250¹ a month.", "¹ Before tax."]),
        ("fraction.docx", ["The tenant pays 3/4 of the cost."]),
        ("parts.docx", ["Notice is [struck out: thirty] sixty days.", "Dose 5 µg at ≤ 8 degrees."]),
        ("merged-table.docx", ["Leeds | Power | 80 | 70 | -10", "Total |  | 580 | 590 | 10"]),
        ("form-checkboxes.docx", ["Is the data encrypted at rest? ☐ Yes  ☒ No", "Risk rating: High"]),
        (
            "clause-numbers.docx",
            ["4.2 Late sums bear interest at four percent.", "(a) from the due date, and", "(b) until paid in full."],
        ),
    ],
)
def test_a_word_file_reads_as_it_looks(name, expected):
    document = extract(CASES / name, name)
    assert "\n".join(expected) in "\n".join(lines(document))
    assert not document.unread_warning(name)


def test_numbers_follow_styles_restarts_and_deletions(read):
    rules = numbering(
        level(0, "upperRoman", "Article %1"),
        level(1, "decimalZero", "Section %1.%2", '<w:pStyle w:val="Clause"/><w:isLgl/>'),
        level(2, "lowerRoman", "(%3)"),
    )
    styles = '<w:style w:styleId="Clause"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    clause = '<w:pStyle w:val="Clause"/>'
    body = [
        item("Terms"),
        paragraph("By style", properties=clause),
        item("", 1, more="<w:rPr><w:del/></w:rPr>"),
        paragraph("Switched off", properties=f'{clause}<w:numPr><w:numId w:val="0"/></w:numPr>'),
        item("Same family", 1, 2),
        item("Deep", 2),
        item("Restarted", 0, 3),
        item("Goes on", 0, 3),
        item("Skips a level", 2, 3),
    ]
    assert lines(read("a.docx", docx_bytes("".join(body), numbering=rules, styles=styles))) == [
        "Article I Terms",
        "Section 1.01 By style",
        "Switched off",
        "Section 1.02 Same family",
        "(i) Deep",
        "Article VII Restarted",
        "Article VIII Goes on",
        "(i) Skips a level",
    ]


def test_number_formats():
    forms = {"lowerLetter": 28, "upperRoman": 49, "ordinal": 22, "cardinalText": 21, "chineseCounting": 21, "new": 5}
    assert [formatted(count, form) for form, count in forms.items()] == [
        "bb",
        "XLIX",
        "22nd",
        "Twenty-one",
        "二十一",
        "5",
    ]
    ordinals = " ".join(formatted(count, "ordinalText") for count in (1, 3, 5, 8, 9, 12, 20, 42))
    assert ordinals == "First Third Fifth Eighth Ninth Twelfth Twentieth Forty-second"


UP, DOWN = (f'<w:vertAlign w:val="{where}script"/>' for where in ("super", "sub"))
FIELD = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
HALF = f"<w:f><w:num>{run('1')}</w:num><w:den>{run('2')}</w:den></w:f>"


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["1", run("st", UP), " CO", run("2", DOWN), " 10", run("-", UP), run("3", UP)], "1st CO₂ 10⁻³"),
        (["5", run("a", UP), " V", run("max", DOWN)], "5^a V_(max)"),
        (["Pay ", run("ten ", '<w:rStyle w:val="Gone"/>'), "now"], "Pay [struck out: ten] now"),
        ([run("Live", '<w:rStyle w:val="Gone"/><w:strike w:val="0"/>')], "Live"),
        (
            [run("\uf0b1a", '<w:rFonts w:ascii="Symbol"/>'), '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>'],
            "±α☑",
        ),
        (["1", f"<w:oMath>{HALF}</w:oMath>"], "1 1/2"),
        ([f"<w:oMath>{run('3')}{HALF}</w:oMath>"], "3 1/2"),
        (
            [
                f"<w:oMath><w:f><w:num>{run('a+b')}</w:num><w:den><w:rad><w:e>{run('2')}</w:e></w:rad></w:den></w:f></w:oMath>"
            ],
            "(a+b)/(√(2))",
        ),
        ([f"<w:oMath><w:sSup><w:e>{run('x')}</w:e><w:sup>{run('2')}</w:sup></w:sSup></w:oMath>"], "x²"),
        ([FIELD("begin"), "code", FIELD("separate"), "shown", FIELD("end")], "shown"),
        (['<w:sdt><w:sdtPr><w:checkbox><w:checked w:val="1"/></w:checkbox></w:sdtPr></w:sdt>', " Yes"], "☒ Yes"),
        (
            [f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Choose')}</w:sdtContent></w:sdt>"],
            "[not filled in: Choose]",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_run_looks_like_is_in_its_text(read, runs, text):
    styles = (
        '<w:style w:styleId="Gone"><w:basedOn w:val="Base"/></w:style>'
        '<w:style w:styleId="Base"><w:basedOn w:val="Gone"/><w:rPr><w:strike/></w:rPr></w:style>'
    )
    assert read("a.docx", docx_bytes(paragraph(*runs), styles=styles)).text == text


def test_a_header_over_two_columns_names_both_and_a_merged_amount_is_not_counted_twice(read):
    table = (document := docx.Document()).add_table(4, 3)
    for row, texts in zip(table.rows, ["Shop,2023,", ",Sales,Cost", "A,5,9", "B,6,"], strict=True):
        for cell, text in zip(row.cells, texts.split(","), strict=True):
            cell.text = text
    for first, second in [((0, 0), (1, 0)), ((0, 1), (0, 2)), ((2, 2), (3, 2))]:
        table.cell(*first).merge(table.cell(*second))
    document.save(result := io.BytesIO())
    expected = ["Shop | 2023 | 2023", "Shop | Sales | Cost", "A | 5 | 9", "B | 6 | 9 (same cell as above)"]
    assert lines(read("a.docx", result.getvalue())) == expected


def with_annex(image, width=450):
    document = docx.Document()
    document.add_paragraph("Signed annex below.")
    document.add_page_break()
    document.add_picture(io.BytesIO(saved(image)), width=Pt(width))
    document.save(result := io.BytesIO())
    return result.getvalue()


@needs_tesseract
def test_a_pasted_scan_is_read_and_a_picture_without_words_is_named(read):
    _, annex = read("a.docx", with_annex(scan_of("The deposit is 4,200 pounds."))).pages
    assert (annex.text, annex.scanned, annex.omissions) == ("[Picture: The deposit is 4,200 pounds.]", True, ())
    warning = read("a.docx", with_annex(shapes())).unread_warning("a.docx")
    assert warning == "1 picture (Picture 1) on page 2 of a.docx was not read: no legible text was found."


def test_without_tesseract_a_pasted_scan_warns_and_a_logo_is_only_listed(read, no_tesseract):
    assert "page 2 of a.docx was not read: that needs Tesseract" in read("a.docx", with_annex(shapes())).unread_warning(
        "a.docx"
    )
    with_logo = read("a.docx", with_annex(shapes(), width=60))
    assert (with_logo.unread_warning("a.docx"), len(with_logo.omission_sentences("a.docx", minor=True))) == ("", 1)


def test_objects_and_hidden_text_are_named_on_their_page_of_a_long_file(read):
    workbook = '<w:r><w:object><w:OLEObject w:ProgID="Excel.Sheet.12"/></w:object></w:r>'
    body = paragraph("Words. " * 3_000) + paragraph("End", workbook, run("secret", "<w:vanish/>")) + "<w:altChunk/>"
    *others, last = read("a.docx", docx_bytes(body)).pages
    assert last.text.rstrip().endswith("End") and not any(page.omissions for page in others)
    assert [(each.kind, each.name) for each in last.omissions] == [
        ("embedded object", "Excel.Sheet.12"),
        ("hidden passage", ""),
        ("inserted file", ""),
    ]


def test_text_past_the_page_limit_is_refused_before_it_is_parsed(read, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_PAGES", "10")
    monkeypatch.setattr(office, "etree", None)
    with pytest.raises(UserError, match="BRANCHLINE_MAX_PAGES"):
        read("a.docx", docx_bytes(paragraph("Some words. " * 10) * 1_000))


def test_only_one_paragraph_or_row_counts_against_the_limit_on_markup(read, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_MARKUP_NODES", "30000")
    rows = f"<w:tr><w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('b')}</w:tc></w:tr>" * 3_000
    assert read("a.docx", docx_bytes(f"<w:tbl>{rows}</w:tbl>")).text.count("a | b") == 3_000
    for content in (docx_bytes(paragraph(run("a") * 9_000)), docx_bytes(paragraph("a"), styles="<w:a/>" * 40_000)):
        with pytest.raises(UserError, match="BRANCHLINE_MAX_MARKUP_NODES"):
            read("a.docx", content)


def test_a_chart_gives_its_values(read):
    content = io.BytesIO(docx_bytes(paragraph('<w:r><w:drawing><w:chart w:id="c"/></w:drawing></w:r>')))
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("word/_rels/document.xml.rels", '<r><Relationship Id="c" Target="charts/one.xml"/></r>')
        series = '<cat><pt idx="0"><v>May</v></pt></cat><val><pt idx="0"><v>12</v></pt></val>'
        archive.writestr("word/charts/one.xml", f"<c><ser><tx><v>Sales</v></tx>{series}</ser></c>")
    assert read("a.docx", content.getvalue()).text == "Sales: May 12"


def field(code):
    edge = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    return f"{edge('begin')}<w:r><w:instrText>{code}</w:instrText></w:r>{edge('end')}"


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (r"EQ \f(3,4)", "1 3/4"),
        (r"EQ \r(2)", r"1[Word equation: \r(2)]"),
        (r'SYMBOL 163 \f "Symbol"', "1≤"),
        ("XE a", "1"),
    ],
)
def test_fields_that_word_draws_from_their_code(read, code, text):
    assert read("a.docx", docx_bytes(paragraph("1", field(code)))).text == text


def test_a_cells_lines_and_inner_tables_stay_apart_and_in_their_column(read):
    def table(*rows):
        cells = ("".join(f"<w:tc>{cell if '<' in cell else paragraph(cell)}</w:tc>" for cell in row) for row in rows)
        return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"

    body = table(["Fees", paragraph("300") + paragraph("360")], ["Parts", table(["a", "1"], ["b", "2"])])
    assert lines(read("a.docx", docx_bytes(body))) == ["Fees | 300; 360", "Parts | [a; 1] [b; 2]"]
