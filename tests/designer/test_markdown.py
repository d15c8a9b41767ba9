import pytest
from django.template import Context, Template
from hypothesis import example, given
from hypothesis import strategies as st
from lxml import html

from designer.formats.citations import Citation
from designer.formats.markdown import escape, to_html

ID = "6f1c1a52-7d0e-4b7b-9c55-0a4f6b1f2e3d"


def page(text):
    return html.fragment_fromstring(to_html(text), create_parent=True)


def test_the_filter_renders_structure():
    shown = Template("{{ text|markdown }}").render(Context({"text": "# Title\n\n- **bold**\n\n|a|\n|-:|\n|1|"}))
    assert "<h1>Title</h1>" in shown
    assert "<li><strong>bold</strong></li>" in shown
    assert '<td class="number">1</td>' in shown


@pytest.mark.parametrize("text", ["<script>alert(1)</script>", "<b onclick=x>hi</b>", "[a](javascript:alert(1))"])
def test_html_and_unsafe_links_stay_text(text):
    assert [element.tag for element in page(text).iterdescendants()] == ["p"]
    assert page(text).text_content().strip() == text


def test_half_an_emoji_breaks_no_page():
    assert to_html("a\ud83d") == "<p>a?</p>\n"


def test_an_image_is_a_link_that_loads_nothing():
    shown = page("![Chart](https://example.com/a.png)")
    assert not shown.findall(".//img")
    assert (shown.find(".//a").text, shown.find(".//a").get("href")) == ("Chart", "https://example.com/a.png")


def test_a_citation_is_a_number_that_names_its_document_even_in_a_table():
    name = 'a|b "*c*" `<d>`.pdf'
    link = page(f"|x|\n|-|\n|Late {Citation(ID, name, 2).tag}|").find(".//td/a")
    assert (link.text, link.get("class"), link.get("title"), link.get("data-document")) == ("[2]", "citation", name, ID)


def test_a_citation_of_no_document_links_nowhere():
    assert not page(Citation("../x", "a.pdf", 1).tag).findall(".//a")


@given(st.text("ab1 .)*_`~|\\[]()<>&;#!-+=:/", min_size=1).map(str.strip).filter(bool))
@example("1. __init__ <br> &amp; ~~x~~ #")
def test_an_escaped_value_shows_as_it_is(value):
    assert page(escape(value)).text_content().strip() == value
    assert page(f"|x|\n|-|\n| {escape(value)} |").find(".//td").text_content() == value
