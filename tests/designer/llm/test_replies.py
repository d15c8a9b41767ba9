import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.llm.replies import read_json, read_partial_object
from designer.llm.tokens import estimate_request, estimate_tokens
from tests.support.asking import SCHEMA, question

TEXT = st.text(max_size=8) | st.sampled_from(["```json\n{}", "<think>", "\n</think>", '{"a": 1}', "}", "\\"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(TEXT, VALUES, min_size=1, max_size=4)
WRAPPINGS = [
    "%s",
    "```json\n%s\n```",
    '<think>Perhaps {"a": 0}?</think>\n%s',
    'Perhaps {"a": 0}?\n</think>\n\n%s',
    "Here it is [1], with {braces}: %s Anything else?",
    'You asked for {"a": ...}.\n```\n%s\n```\nDone.',
]


@given(OBJECTS, st.sampled_from(WRAPPINGS), st.sampled_from([None, 2]))
def test_json_is_found_in_any_wrapping(value, wrapping, indent):
    assert read_json(wrapping % json.dumps(value, indent=indent)) == value


@given(OBJECTS, st.sampled_from([None, 2]))
def test_a_cut_off_object_gives_only_whole_members(value, indent):
    text = json.dumps(value, indent=indent)
    for end in range(len(text)):
        members = list(read_partial_object(text[:end]).items())
        assert members == list(value.items())[: len(members)]
        with pytest.raises(ValueError):
            read_json(text[:end])
    assert read_partial_object(text) == value


def test_paid_rows_survive_a_cut():
    assert read_partial_object('```json\n{"r1": {"a": 1}, "r2": {"a": 2}, "r3": {"a"') == {
        "r1": {"a": 1},
        "r2": {"a": 2},
    }


@pytest.mark.parametrize("text", ["", "Sorry.", '<think>{"a": 1}', '{"r1": {"a": 1},, "r2": 3}', "[" * 100_000])
def test_no_json_is_an_error(text):
    with pytest.raises(ValueError):
        read_json(text)


@given(st.text('{}[]":,\\ \n`a1<think>/'))
def test_any_text_is_read_or_refused(text):
    with suppress(ValueError):
        read_json(text)
    assert isinstance(read_partial_object(text), dict)


@pytest.mark.parametrize(
    ("text", "tokens"), [("", 0), ("word" * 100, 100), ("1234" * 25, 50), ("日本語だ" * 25, 100), ("\ud800", 1)]
)
def test_token_estimates(text, tokens):
    assert estimate_tokens(text) == tokens


def test_a_schema_counts_towards_the_prompt():
    assert estimate_request(question(schema=SCHEMA)) > estimate_request(question()) + 20
