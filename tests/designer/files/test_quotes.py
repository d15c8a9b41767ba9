import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.formats.documents import Document, Found, Page, find_quote, page_ranges
from designer.formats.documents.document import pieces

DOCUMENT = Document(
    "pdf",
    [
        Page(
            1, "The ﬁrm was un-\nable to pay “on time”, and its\nmargin was -5% on 25.5 million.\nOrders from the north"
        ),
        Page(2, "grew quickly. Café sales doubled in the course of\n\nAnnual report | 2"),
        Page(3, "Confidential\n\nthe second half of the year. 本季度的销售额增长了。It was unwise."),
    ],
)


@pytest.mark.parametrize(
    ("quote", "own_words", "page"),
    [
        ('the firm was unable to pay "on time"', "The ﬁrm was un- able to pay “on time", 1),
        ("“its margin was −5% on 25.5 million.”", "its margin was -5% on 25.5 million.", 1),
        ("Orders from the north grew.", "Orders from the north grew", 1),
        ("Cafe\u0301 sales", "Café sales", 2),
        ("doubled in the course of the second half", "doubled in the course of … the second half", 2),
        ("The firm was ... Orders from the north", "The ﬁrm was … Orders from the north", 1),
        ("was -5% on 25.", "was -5% on 25.5", 1),
        ("销售额增长", "销售额增长", 3),
    ],
)
def test_a_quote_is_found_whatever_its_typography(quote, own_words, page):
    assert find_quote(DOCUMENT, quote) == Found(own_words, page)


@pytest.mark.parametrize(
    "quote",
    [
        "",
        " … ",
        "margin was 5%",
        "5.5 million",
        "5 million",
        "on 255 million",
        "on 2 5.5",
        "wise",
        "Orders from the south",
    ],
)
def test_other_words_or_numbers_are_not_found(quote):
    assert find_quote(DOCUMENT, quote) is None


def test_a_long_quote_with_a_clipped_word_is_made_whole():
    found = find_quote(
        DOCUMENT, "as unable to pay on time, and its margin was -5% on 25.5 million. Orders from the nor"
    )
    assert (found.text[:6], found.text[-9:]) == ("was un", "the north")


words = st.lists(st.text(st.characters(categories=["Lu", "Ll", "Lo", "Nd"]), min_size=1, max_size=6), min_size=1)


@given(words, st.data())
def test_any_run_of_whole_words_is_found_across_lines_and_pages(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    quote = " ".join(words[start : data.draw(st.integers(start + 1, len(words)))])
    pages = [Page(n, "\n".join(words[3 * n : 3 * n + 3])) for n in range(len(words) // 3 + 1)]
    assert find_quote(Document("pdf", pages), quote).page <= start // 3


@given(st.text("ab .\n#。"), st.integers(2, 20))
def test_pieces_add_up_to_the_text(text, size):
    cut = list(pieces(text, size))
    assert "".join(cut) == text
    assert max(map(len, cut)) <= size


def test_page_ranges():
    assert (page_ranges([3]), page_ranges([9, 1, 2, 3])) == ("page 3", "pages 1–3, 9")
