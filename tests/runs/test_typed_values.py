import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.definition.columns import Column
from runs.steps.typed_values import Rejected, cell_text, describe, object_schema, read_cell, read_object, read_value

KINDS = ["text", "number", "integer", "boolean", "date", "choice", "multi_choice", "lookup"]


def column(kind, **settings):
    return Column(name="x", type=kind, choices=["Yes", "No", "1"], **settings)


@pytest.mark.parametrize(
    ("kind", "given", "cell"),
    [
        ("text", " a\nb ", "a\nb"),
        ("text", 12, "12"),
        ("number", 2.50, "2.5"),
        ("number", 1e-7, "0.0000001"),
        ("number", "-3.0", "-3"),
        ("integer", 1234567890123456789012, "1234567890123456789012"),
        ("integer", 4.0, "4"),
        ("boolean", False, "false"),
        ("boolean", "True", "true"),
        ("date", "2024-02-29", "2024-02-29"),
        ("choice", " yes", "Yes"),
        ("choice", 1, "1"),
        ("multi_choice", ["no", "Yes", "No"], "Yes; No"),
        ("lookup", None, ""),
    ],
)
def test_a_value_becomes_its_cell(kind, given, cell):
    assert cell_text(read_value(column(kind), given)) == cell


@pytest.mark.parametrize(
    ("kind", "given", "quoted"),
    [
        ("text", {"a": 1}, '{"a": 1}'),
        ("number", True, "true"),
        ("number", float("nan"), "NaN"),
        ("number", "1,234", "1,234"),
        ("integer", 2.5, "2.5"),
        ("boolean", 1, "1"),
        ("date", "2023-02-29", "2023-02-29"),
        ("date", "20240101", "20240101"),
        ("choice", "Maybe", "Maybe"),
        ("multi_choice", ["Yes", "Maybe"], "Maybe"),
    ],
)
def test_a_wrong_value_is_quoted_in_the_reason(kind, given, quoted):
    with pytest.raises(Rejected) as caught:
        read_value(column(kind), given)
    assert str(caught.value).startswith(f"x is “{quoted}”, which is not ")


@pytest.mark.parametrize("empty", [None, "", "  ", []])
def test_only_an_optional_value_may_be_empty(empty):
    assert read_value(column("integer", optional=True), empty) is None
    with pytest.raises(Rejected, match="needs a value"):
        read_value(column("integer"), empty)


def test_an_optional_value_that_is_left_out_is_not_taken_as_empty():
    with pytest.raises(Rejected, match="x is missing"):
        read_object([column("text", optional=True)], {"y": 1})


def test_a_correction_is_written_as_the_file_writes_numbers():
    assert read_cell(column("number"), "1.234,50", decimal_comma=True) == "1234,50"
    assert read_cell(column("multi_choice"), "no;yes") == "Yes; No"


def test_a_list_too_long_for_a_schema_is_still_described():
    many = Column(name="x", type="choice", choices=[f"c{n}" for n in range(600)])
    assert object_schema([many])["properties"] == {"x": {"type": "string"}}
    assert '"c599"' in describe([many])


@given(
    st.sampled_from(KINDS),
    st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3),
)
def test_any_value_is_rejected_or_survives_being_a_cell(kind, given):
    try:
        cell = cell_text(read_value(column(kind), given))
    except Rejected:
        return
    assert read_cell(column(kind), cell) == cell
