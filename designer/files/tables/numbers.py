from designer.formats.values.numbers import parse_number, uses_decimal_comma

__all__ = ["parse_number", "uses_decimal_comma"]
