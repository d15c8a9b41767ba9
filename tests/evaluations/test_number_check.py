import pytest

from evaluations.evaluators.number import NumberWithin


@pytest.mark.parametrize(
    ("expected", "actual", "decimal_comma", "status"),
    [
        ("$1,000.00", "1000", False, "passed"),
        ("1.200,50 €", "EUR 1200,5", True, "passed"),
        ("1.200", "1200", True, "passed"),
        ("12.5%", "12.50 %", False, "passed"),
        ("1,5", "15", False, "failed"),
        ("$5", "€5", False, "failed"),
        ("five", "5", False, "error"),
    ],
)
def test_numbers_are_read_as_table_operations_read_them(expected, actual, decimal_comma, status):
    check = NumberWithin(type="number_tolerance")
    assert check.check(*(check.comparable(cell, decimal_comma) for cell in (expected, actual))).status == status
