from datetime import datetime, time, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.formats.tables.cell_formats import as_shown, as_stored

SAME = object()


@pytest.mark.parametrize(
    ("value", "number_format", "stored", "shown"),
    [
        (0.1 + 0.2, "General", "0.3", SAME),
        (1e15, "General", "1000000000000000", SAME),
        (5.0, "General", "5", SAME),
        (123, "00000", "00123", SAME),
        (3.1, "0.00", "3.10", SAME),
        (2.675, "0.00", "2.675", SAME),
        (1.4, "#,##0", "1.4", SAME),
        (4100, "#,##0", "4100", "4,100"),
        (1499, "#,##0,", "1499", SAME),
        (0.5, "#.##", "0.5", ".5"),
        (0.0449, "0%", "4.49%", SAME),
        (-1234.5, '"$"#,##0.00', "-$1,234.50", SAME),
        (-1234.5, "#,##0.00_);[Red](#,##0.00)", "-1234.50", "(1,234.50)"),
        (-5, "0;[Red]0", "-5", SAME),
        (-5, '"$"0;[Red]"$"0', "-$5", SAME),
        (-5, '0 "Dr";0 "Cr"', "-5", "-5 Cr"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €", SAME),
        (12.5, '0.00 "kg"', "12.50", "12.50 kg"),
        (1234567, '0.0,,"M"', "1234567", SAME),
        (1234567, "#\\ ###\\ ##0", "1234567", "1 234 567"),
        (12345, "0.00E+00", "12345", "1.2345E+04"),
        (1.75, "# ?/?", "1.75", SAME),
        (7, ";;;", "7", SAME),
        (123456789, "000-00-0000", "123-45-6789", SAME),
        (42, '"INV-"0000', "INV-0042", SAME),
        (True, "General", "TRUE", SAME),
        ("a_x000D_b", "@", "a\rb", SAME),
        (datetime(2024, 3, 1), "mm-dd-yy", "2024-03-01", SAME),
        (datetime(2024, 3, 1), "dd/mm/yyyy;@", "2024-03-01", SAME),
        (datetime(2024, 3, 15), "dd/mm/yyyy", "2024-03-15", "15/03/2024"),
        (datetime(2024, 3, 15), "dd/mm/yy", "2024-03-15", SAME),
        (datetime(2024, 3, 15), "d-mmm", "2024-03-15", SAME),
        (datetime(2024, 3, 15), "mmm yyyy", "2024-03-15", SAME),
        (datetime(2024, 3, 15, 9, 30), "yyyy-mm-dd", "2024-03-15 09:30", SAME),
        (datetime(2024, 3, 15, 9, 30), "h:mm", "2024-03-15 09:30", SAME),
        (datetime(2024, 3, 1, 15, 4), "[$-409]ddd d mmm yy h:mm AM/PM", "2024-03-01 15:04", "Fri 1 Mar 24 3:04 PM"),
        (time(9, 5, 6, 999_900), "hh:mm:ss", "09:05:07", SAME),
        (time(14, 5, 6), "mm:ss", "14:05:06", SAME),
        (time(14, 5), "h:mm AM/PM", "14:05", "2:05 PM"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05", SAME),
        (datetime(1900, 1, 1, 2, 5), "h:mm", "26:05", SAME),
    ],
)
def test_a_format_adds_zeros_and_takes_nothing_away(value, number_format, stored, shown):
    assert as_stored(value, number_format) == stored
    assert as_shown(value, number_format) == (stored if shown is SAME else shown)


@given(
    st.decimals(-(10**9), 10**9, places=5),
    st.sampled_from(["0", "0.00", "#,##0", "#,##0,", "0.0E+00", "#,##0_);(#,##0)", "00000", '0.0" m"', "#.#", "0;0-"]),
)
def test_a_number_is_its_stored_value(number, number_format):
    assert Decimal(as_stored(float(number), number_format)) == number


@pytest.mark.parametrize("number_format", ["#\\ ##0.00", '"$"#,##0" per hr"', '"£"0.0"m"', '#,##0 "TON"'])
def test_words_and_spaces_in_a_format_leave_a_number_that_adds_up(number_format):
    assert as_stored(1250000.25, number_format) == "1250000.25"
