import pytest

from designer.formats.documents import find_quote
from designer.formats.documents.document import paged

TEXT = paged(
    "pdf",
    [
        "The valve raises an\nalert,⁹ (3) then shuts. The pump stalls,12 and restarts. It is audited[^4] yearly.\n"
        "The fee is $250¹ a month. It lasts 10⁶ cycles and covers 40 m² of floor. See item No.5 below.",
        "Gate repair ............ 2 hours × $40 = $80 ..... $0 ........ $80.\n"
        "Fence painting, north 3 hours × $40 = $120 .... $5 ........ $125.\nand east sides.\n\n"
        "Rent | 100 | 90\nPower | 30 | 35",
        "Ana: The part costs nine euros , so\nBen: Mm-hmm .\nCy: Okay , not bad .\n"
        "Ana: a third of the price is gone .\n"
        "Ben: I think that we should look at this again before we tell anyone at all .\nAna: We ship in May .",
    ],
)


@pytest.mark.parametrize(
    ("quote", "page"),
    [
        ("raises an alert, (3) then shuts.", 1),
        ("raises an alert,9 (3) then shuts.", 1),
        ("The pump stalls, and restarts.", 1),
        ("It is audited yearly.", 1),
        ("The fee is $250 a month.", 1),
        ("The fee is $250", 1),
        ("It lasts 10^6 cycles", 1),
        ("Gate repair ... 2 hours × $40 = $80 ... $0 ... $80.", 2),
        ("Gate repair | 2 hours × $40 = $80 | $0 | $80", 2),
        ("Fence painting, north and east sides. 3 hours × $40 = $120 … $5 … $125.", 2),
        ("Rent ..... 100 ..... 90", 2),
        ("The part costs nine euros, so a third of the price is gone.", 3),
    ],
)
def test_a_tidied_quote_is_found_and_its_link_finds_it_again(quote, page):
    found = find_quote(TEXT, quote)
    assert (found.page, find_quote(TEXT, found.text)) == (page, found)


def test_what_was_left_out_is_shown_in_the_quote():
    assert (
        find_quote(TEXT, "nine euros, so a third").text
        == "nine euros , so Ben: Mm-hmm . Cy: Okay , not bad . Ana: a third"
    )


@pytest.mark.parametrize(
    "quote",
    [
        "The fee is $2501 a month.",
        "It lasts 106 cycles",
        "It lasts 10 cycles",
        "It lasts 10",
        "covers 40 m of floor",
        "See item No. below",
        "raises an alert, then shuts",
        "Gate repair ... 2 hours × $40 = $80 ... $80.",
        "Gate repair ... 2 hours × $40 = $80 ... $5 ... $80.",
        "Fence painting, north and west sides. 3 hours × $40 = $120",
        "Fence painting, north and east sides. 3 hours × $40 = $80",
        "Rent | Power | 30 | 35 | 100",
        "Rent | 10 ... 090",
        "The part costs nine euros, so not bad",
        "The part costs ten euros, so a third of the price is gone.",
        "a third of the price is gone. We ship in May.",
    ],
)
def test_tidying_admits_no_other_words_or_numbers(quote):
    assert find_quote(TEXT, quote) is None


@pytest.mark.parametrize(
    ("quote", "shown"),
    [
        ("Notice is sixty days", "Notice is [struck out: thirty days] sixty days"),
        ("thirty days", "[struck out: thirty days]"),
        ("Notice is thirty days", None),
    ],
)
def test_struck_out_words_may_be_skipped_and_never_pass_for_live_ones(quote, shown):
    found = find_quote(paged("docx", ["Notice is [struck out: thirty days] sixty days."]), quote)
    assert (found and found.text) == shown
