import pytest

from designer.formats.documents import extract
from tests.support.document_parts import drawn_pdf, line, words

WIDTHS = dict.fromkeys(" ,.t", 2.78) | dict.fromkeys("ysc", 5) | {"M": 8.33, "C": 7.22, "i": 2.22, "l": 2.22}


def flush_right(x, y, text):
    return words(round(x - sum(WIDTHS.get(letter, 5.56) for letter in text), 2), y, text)


def table(rows):
    """Each row is its height on the page, its label, and cells set flush right."""
    drawing = ""
    for y, label, *cells in rows:
        drawing += words(50, y, label) * bool(label)
        drawing += "".join(flush_right(300 + 100 * n, y, cell) for n, cell in enumerate(cells) if cell)
    return drawing


def lines(read, drawing):
    return [each for each in read("a.pdf", drawn_pdf(drawing)).text.splitlines() if each]


BODY = [(132, "Rent", "75.00", "", "925.00"), (152, "Refund", "", "310.00", "1,235.00")]


@pytest.mark.parametrize("second", [["out", "in", "total"], ["2 up", "3 up", "4 up"]])
@pytest.mark.parametrize("labels", [("Item", ""), ("", "Item")])
def test_a_header_of_two_lines_is_one_row(read, labels, second):
    header = [(100, labels[0], "Money", "Money", "Closing"), (112, labels[1], *second)]
    assert lines(read, table([*header, *BODY])) == [
        f"Item | Money {second[0]} | Money {second[1]} | Closing {second[2]}",
        "Rent | 75.00 |  | 925.00",
        "Refund |  | 310.00 | 1,235.00",
    ]


def test_a_first_row_without_amounts_is_not_part_of_the_header(read):
    rows = [(100, "Item", "Out", "In", "Left"), (114, "Fees", "None", "None", "None"), (128, "Rent", "7", "", "9")]
    assert lines(read, table(rows))[:2] == ["Item | Out | In | Left", "Fees | None | None | None"]


def test_a_cell_of_two_lines_that_is_centred_on_its_row_stays_in_it(read):
    rows = [(100, "Item", "Out", "In", "Left"), (118, "Northern Rail"), (130, "Ref 88231"), (124, "", "75", "", "925")]
    assert lines(read, table([*rows, BODY[1]]))[1] == "Northern Rail Ref 88231 | 75 |  | 925"


def test_currency_signs_at_the_left_of_their_columns_join_their_amounts(read):
    rows = [(100, "", "2024", "2023"), (116, "Sales", "12,400", "11,020"), (132, "Grants", "", "250")]
    drawing = table(rows[:1]) + words(50, 116, "Sales") + words(205, 116, "$") + flush_right(300, 116, "12,400")
    drawing += words(305, 116, "$") + flush_right(400, 116, "11,020") + table(rows[2:])
    assert lines(read, drawing)[1:] == ["Sales | $ 12,400 | $ 11,020", "Grants |  | 250"]


def test_a_currency_sign_after_its_amount_stays_there(read):
    assert lines(read, words(50, 100, "Pens") + words(150, 100, "12 $") + words(250, 100, "3")) == ["Pens | 12 $ | 3"]


def test_the_worksheets_of_a_tax_form(public_data, no_tesseract):
    text = extract(public_data / "documents/irs-1040nr-instructions.pdf", "irs.pdf").text
    assert "55 or under | 300 | 360" in text
    assert "At least $100,000 but not over $160,850 | $ | × 28% (.28) | $ | $ 5,889.25 | $" in text
    assert "☒" not in text


def square(x, paint="S"):
    return f"{x} 691 10 10 re {paint} "


@pytest.mark.parametrize(
    ("shapes", "text"),
    [
        (square(50) + square(120), "☐ Yes ☐ No"),
        (square(50) + square(120) + line(120, 91, 130, 101) + line(120, 101, 130, 91), "☐ Yes ☒ No"),
        (square(50, "f") + "52 696 m 54 693 l 59 699 l S " + square(120), "☒ Yes ☐ No"),
        (square(50) + square(120) + "122.5 693.5 5 5 re f ", "☐ Yes ☒ No"),
        (square(50, "B") + square(120, "f"), "Yes No"),
    ],
    ids=["empty", "cross", "tick", "dot", "a chart's key"],
)
def test_tick_boxes_of_a_form_that_was_printed_to_pdf(read, shapes, text):
    (said,) = lines(read, words(65, 100, "Yes") + words(135, 100, "No") + shapes)
    assert said.replace(" | ", " ") == text
