import io

import pytest
from PIL import Image

from designer.formats.documents import extract, pdf
from tests.support.document_parts import CASES, drawn_pdf, line, needs_tesseract, scan_of, shapes, with_picture, words
from tests.support.documents import pdf_bytes


def lines(document):
    return [each for each in document.text.splitlines() if each]


def placed(rows, columns=(50, 130, 300, 380, 460)):
    return [
        (x, 100 + 16 * n, text) for n, row in enumerate(rows) for x, text in zip(columns, row, strict=False) if text
    ]


HEADER = ["Date", "Details", "Paid out", "Paid in", "Balance"]
PAID_OUT, PAID_IN = ["03 May", "Rent", "75.00", "", "925.00"], ["04 May", "Refund", "", "310.00", "1,235.00"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("superscripts.pdf", ["The limit is 10⁶ cycles.", "The fee is $250¹ a month.", "¹ Before tax."]),
        ("filled-form.pdf", ["Department: | Field Survey", "Amount claimed: | 742.18", "Receipts attached: ☒"]),
        (
            "statement-empty-cells.pdf",
            [
                " | ".join(HEADER),
                "03 May | Transfer 118 | 75.00 |  | 925.00",
                "04 May | Transfer 119 |  | 310.00 | 1,235.00",
            ],
        ),
    ],
)
def test_a_pdf_reads_as_it_looks(name, expected):
    document = extract(CASES / name, name)
    assert "\n".join(expected) in "\n".join(lines(document))
    assert not any(page.omissions for page in document.pages)


def test_a_forms_picture_shows_what_was_filled_in():
    picture = Image.open(io.BytesIO(pdf.page_image(CASES / "filled-form.pdf", "form.pdf", 1))).convert("L")
    width, height = picture.size
    assert picture.crop((width * 0.28, height * 0.11, width * 0.4, height * 0.125)).getextrema()[0] < 100


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "federal-register-2020-17221.pdf",
            [
                "Action | Labor cost | Parts cost | Cost per product | Cost on U.S. operators\nFCC OPS installation",
                "per hour = Up to $6,715. | Up to $3,790 | Up to $10,505 | Up to $766,865.",
                "Agência Nacional de\nAviação Civil",
                "corrective action.⁶",
                "chapter, replace the existing Runaway Stabilizer",
            ],
        ),
        ("fbi-nics-2015-11.pdf", ["| Pre-Pawn Long Gun |", "Hawaii | 1,248 | 0 | 0 | 0 |", "| 0 |  |  | 13 | 14 |"]),
        ("irs-1040nr-instructions.pdf", ["5 | 15 | 1 | 1 | 1 | 1,325", "48¹/2 cents"]),
    ],
)
def test_tables_marks_and_accents_of_public_documents(public_data, no_tesseract, name, expected):
    text = extract(public_data / "documents" / name, name).text
    assert [each for each in expected if each not in text] == []
    assert "struck out" not in text


def test_a_table_keeps_its_columns_and_header_on_the_next_page(read):
    _, second = read("a.pdf", pdf_bytes(placed([HEADER, PAID_OUT, PAID_IN]), placed([PAID_IN, PAID_IN]))).pages
    assert (second.heading, second.text.splitlines()) == (" | ".join(HEADER), [" | ".join(PAID_IN)] * 2)


def test_amounts_set_to_the_right_of_their_header_are_under_it(read):
    drawn = placed([HEADER]) + placed([[], PAID_OUT, PAID_IN], (50, 130, 342, 420, 500))
    assert lines(read("a.pdf", pdf_bytes(drawn))) == [" | ".join(row) for row in (HEADER, PAID_OUT, PAID_IN)]


def test_an_address_above_a_table_and_a_description_of_two_lines_leave_it_in_line(read):
    table = placed([HEADER, PAID_OUT, ["", "Ref A7"], PAID_IN])
    text = read(
        "a.pdf",
        pdf_bytes([(50, 80, "Harbour Analytics Limited, Leeds"), (330, 80, "Sheet 1 of the May account"), *table]),
    ).text
    assert text.splitlines()[-4:] == [
        " | ".join(row) for row in (HEADER, PAID_OUT, ["", "Ref A7", "", "", ""], PAID_IN)
    ]


def test_lines_say_where_cells_end(read):
    grid = "".join(line(x, 88, x, 152) for x in (48, 100, 140, 200)) + "".join(
        line(48, y, 200, y) for y in (88, 104, 136, 152)
    )
    cells = placed(
        [["Item", "Out", "In"], ["Late parts", "12", ""], ["Again", "", ""], ["Fire", "", "7"]], (52, 102, 142)
    )
    document = read("a.pdf", drawn_pdf(grid + "".join(words(*cell) for cell in cells)))
    assert document.text.splitlines() == ["Item | Out | In", "Late parts Again | 12 | ", "Fire |  | 7"]


@pytest.mark.parametrize(
    ("drawing", "text"),
    [
        (words(50, 100, "CO") + words(65, 102, "2", 7) + words(72, 100, "is up"), "CO₂ is up"),
        (words(50, 100, "cafe") + words(64.5, 100, "\\302") + words(72, 100, "noir"), "café noir"),
        (words(50, 100, "x^2 and ~a"), "x^2 and ~a"),
        (
            words(50, 100, "Notice is thirty sixty days") + line(91, 97, 113, 97),
            "Notice is [struck out: thirty] sixty days",
        ),
        (words(50, 100, "Notice is thirty days") + line(91, 101, 113, 101), "Notice is thirty days"),
    ],
    ids=["subscript", "accent", "no accent", "struck", "underlined"],
)
def test_marks_on_a_line(read, drawing, text):
    assert read("a.pdf", drawn_pdf(drawing)).text == text


def test_fields_stand_by_their_labels_and_other_annotations_are_read_or_named(read):
    drawing = words(50, 100, "Name: ______________ Age: ____") + words(65, 130, "Yes") + words(115, 130, "No")
    annotations = [
        "/Subtype/Widget/FT/Tx/T(a)/V(Kim)/Rect[82 690 158 702]",
        "/Subtype/Widget/FT/Ch/Ff 131072/T(b)/Opt[[(1)(Under 30)][(2)(Over 30)]]/V(2)/Rect[184 690 230 702]",
        "/Subtype/Widget/FT/Btn/T(c)/AS/Off/Rect[50 660 60 670]",
        "/Subtype/Widget/FT/Btn/T(d)/V/Yes/AS/Yes/Rect[100 660 110 670]",
        "/Subtype/Widget/FT/Tx/T(e)/V(Unseen)/F 2/Rect[50 600 150 612]",
        "/Subtype/Text/Contents(Check this)/Rect[300 600 320 620]",
        "/Subtype/Stamp/Contents(Paid)/Rect[300 500 400 550]",
    ]
    document = read("a.pdf", drawn_pdf(drawing, annotations))
    said = " ".join(document.text.replace("|", "").split())
    assert said == "Name: Kim Age: Over 30 ☐ Yes ☒ No Comment: Check this"
    assert document.unread_warning("a.pdf") == "1 stamp (Paid) on page 1 of a.pdf was not read."
    assert "Name: Kim" in read("a.pdf", drawn_pdf(drawing, annotations, form=False)).text


LETTER = pdf_bytes(
    [*((50, 60 + 12 * n, "These are the typed words of a long letter.") for n in range(30)), (50, 700, "Yours")]
)


@needs_tesseract
def test_a_picture_on_a_page_full_of_text_is_read_in_its_place(read):
    (page,) = read("a.pdf", with_picture(LETTER, scan_of("The deposit is 4,200 pounds."), 0, 450, 612, 200)).pages
    assert page.text.endswith("letter.\n\nThe deposit is 4,200 pounds.\n\nYours")
    assert (page.scanned, page.omissions, page.picture) == (True, (), ())


def test_pictures_and_charts_that_are_not_read_are_counted(read, no_tesseract):
    document = read("a.pdf", with_picture(with_picture(LETTER, shapes(), 50, 450, 300, 200), shapes(), 500, 20, 60, 30))
    assert document.text.endswith("letter.\n\nYours")
    assert document.unread_warning("a.pdf") == "1 picture on page 1 of a.pdf was not read: that needs Tesseract."
    assert document.omission_sentences("a.pdf", minor=True) == ["1 small picture on page 1 of a.pdf was not read."]
    bars = "".join(f"{100 + 70 * n} 400 40 {60 + 50 * n} re f " for n in range(4))
    assert "1 chart on page 1" in read("a.pdf", drawn_pdf(words(50, 60, "Sales") + bars)).unread_warning("a.pdf")


def test_a_scan_with_its_own_text_is_not_read_twice(read, no_tesseract):
    (page,) = read("a.pdf", with_picture(drawn_pdf("3 Tr " + words(50, 100, "Words")), shapes(), 0, 0, 612, 792)).pages
    assert (page.text, page.scanned, page.unread, page.omissions) == ("Words", True, "", ())


def test_a_second_table_does_not_shift_the_columns_of_the_first(read):
    first = placed([HEADER]) + placed([[], PAID_OUT, PAID_IN], (50, 130, 342, 420, 500))
    second = placed(
        [[], [], [], ["Plans"], ["", "Basic", "Plus", "Pro"], ["Export", "", "Yes", "Yes"]], (50, 220, 300, 380)
    )
    assert lines(read("a.pdf", pdf_bytes(first + second))) == [
        *(" | ".join(row) for row in (HEADER, PAID_OUT, PAID_IN)),
        "Plans",
        " | Basic | Plus | Pro",
        "Export |  | Yes | Yes",
    ]


def test_a_name_beside_two_ruled_rows_is_in_both(read):
    grid = "".join(line(x, 88, x, 136) for x in (48, 100, 140, 200)) + line(100, 120, 200, 120)
    grid += "".join(line(48, y, 200, y) for y in (88, 104, 136))
    cells = placed([["Site", "Item", "Cost"], ["Leeds", "Rent", "5"], ["", "Power", "8"]], (52, 102, 142))
    assert read("a.pdf", drawn_pdf(grid + "".join(words(*cell) for cell in cells))).text.endswith("Leeds | Power | 8")


def test_what_a_button_shows_is_counted_as_a_picture(read, no_tesseract):
    buttons = [f"/Subtype/Widget/FT/Btn/Ff 65536/T({right})/Rect[50 500 {right} 560]" for right in (90, 400)]
    document = read("a.pdf", drawn_pdf(words(50, 100, "Claim form"), buttons))
    assert document.unread_warning("a.pdf") == "1 picture on page 1 of a.pdf was not read: that needs Tesseract."
    assert document.omission_sentences("a.pdf", minor=True) == ["1 button on page 1 of a.pdf was not read."]
