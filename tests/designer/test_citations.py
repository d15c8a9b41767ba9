import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.formats.citations import (
    Citation,
    check_citations,
    citations_in,
    cite_notes,
    known_sources,
    replace_citations,
    split_citations,
    without_citations,
)

A, B = Citation("aaaa-1", "Q1 & Q2.pdf", 1), Citation("bbbb-2", "it's.docx", 2)
TARGETS = {1: A, 2: A, 3: B, 4: None}
FRAGMENTS = [
    *(
        "<citation",
        "<cit",
        "ation",
        " id=",
        '"aaaa-1"',
        '"made-up"',
        " name=",
        '"x"',
        ">",
        "/>",
        "</citation>",
        "<",
        "/",
    ),
    *("[1]", "[3]", "[9]", "[1, 3]", "[", "]", "1", " ", "\n", "`", "```", "\\", "word", "【", "】", A.tag, B.tag),
]
messy_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=25).map("".join)
names = st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=20)
citations = st.builds(Citation, st.uuids().map(str), names, st.integers(1, 9999))


def test_a_tag_is_written_in_its_documented_form():
    assert A.tag == '<citation id="aaaa-1" name="Q1 &amp; Q2.pdf">[1]</citation>'


@pytest.mark.parametrize(
    "copied",
    [
        "<citation name='x' id='aaaa-1'>[7]</citation>",
        '<Citation id="AAAA-1">1</Citation>',
        '<citation id=\\"aaaa-1\\" name=\\"x\\">[1]<\\/citation>',
        '<citation id="aaaa-1" name="x"/>',
        '<citation id="aaaa-1" name="x">[1]',
        '<citation id="aaab-1" name="Q1 &amp; Q2.pdf">[1]</citation>',
    ],
)
def test_a_loosely_copied_tag_is_written_afresh(copied):
    checked = check_citations(f"Sales rose {copied}.", [A, B])
    assert (checked.text, checked.dropped) == (f"Sales rose {A.tag}.", 0)


def test_a_made_up_tag_is_dropped_and_counted_and_keeps_its_words():
    checked = check_citations('Up <citation id="x" name="y">[1]</citation>. <citation id="z">Down</citation>.', [A])
    assert (checked.text, checked.dropped) == ("Up. Down.", 2)


def test_sources_of_two_steps_get_a_rank_each():
    other = {"id": "cccc-3", "name": "c.txt", "rank": 1, "file_type": "txt"}
    assert [source.rank for source in known_sources([A, B, other, A])] == [1, 2, 3]


@pytest.mark.parametrize(
    ("written", "expected", "notes", "dropped"),
    [
        ("Up [1].", f"Up {A.tag}.", [[1]], 0),
        ("Up [3][1], [2].", f"Up {A.tag}{B.tag}.", [[1, 2], [3]], 0),
        ("Up [1-3] and 【3】", f"Up {A.tag}{B.tag} and {B.tag}", [[1, 2], [3], [3]], 0),
        ("Up [9]. Down [3, 8].", f"Up. Down {B.tag}.", [[3]], 2),
        ("From the text [4].", "From the text.", [], 0),
        (f"Forged {B.tag}.", "Forged.", [], 1),
        ("`rows[1]`, [1](https://example.org), [2019] UKSC", "`rows[1]`, [1](https://example.org), [2019] UKSC", [], 0),
    ],
)
def test_note_numbers_become_tags(written, expected, notes, dropped):
    checked = cite_notes(written, TARGETS)
    assert (checked.text, checked.notes, checked.dropped) == (expected, notes, dropped)


@given(st.lists(st.tuples(st.text(st.characters(exclude_characters="<"), min_size=1), citations)))
def test_what_is_written_is_read_back(pairs):
    parts = [part for pair in pairs for part in pair]
    text = "".join(part if isinstance(part, str) else part.tag for part in parts)
    assert split_citations(text) == parts
    assert replace_citations(text, lambda cited: cited.tag) == text


@given(messy_text)
def test_only_known_citations_survive_a_check_and_a_second_changes_nothing(text):
    once = check_citations(text, [A, B]).text
    assert set(citations_in(once)) <= {A, B}
    assert check_citations(once, [A, B]).text == once
    assert citations_in(without_citations(text)) == []


@given(messy_text)
def test_every_tag_in_an_answer_rests_on_notes_of_its_own_document(text):
    checked = cite_notes(text, TARGETS)
    assert [{cited} for cited in citations_in(checked.text)] == [{TARGETS[n] for n in notes} for notes in checked.notes]
