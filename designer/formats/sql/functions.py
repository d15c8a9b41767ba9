"""The functions that the editor offers, and what is known of others."""

from typing import NamedTuple


class Function(NamedTuple):
    example: str
    does: str

    @property
    def name(self) -> str:
        return self.example.partition("(")[0]


OFFERED = (
    Function("if(test, then, otherwise)", "One of two values"),
    Function("round(number, 2)", "Rounds to so many decimals"),
    Function("abs(number)", "Drops the minus sign"),
    Function("floor(number)", "Rounds down"),
    Function("ceil(number)", "Rounds up"),
    Function("greatest(a, b)", "The larger value"),
    Function("least(a, b)", "The smaller value"),
    Function("coalesce(value, otherwise)", "The first value that isn't empty"),
    Function("nullif(value, 0)", "Empty where the value is 0, as for a divisor"),
    Function("sum(number) over ()", "The total of all rows"),
    Function("sum(number) over (partition by column)", "The total of the rows that share a value"),
    Function("avg(number) over ()", "The average of all rows"),
    Function("count(*) over (partition by column)", "How many rows share a value"),
    Function("rank() over (order by number desc)", "1 for the largest"),
    Function("row_number() over ()", "Numbers the rows"),
    Function("lag(value) over (order by date)", "The value of the row before"),
    Function("format('{:,.2f}', round(number, 2)::double)", "An amount for a letter: 1,234.50"),
    Function("concat(a, ' ', b)", "Joins texts"),
    Function("contains(lower(text), 'word')", "Whether the text holds the word"),
    Function("lower(text)", "In small letters"),
    Function("upper(text)", "In capitals"),
    Function("trim(text)", "Without outer spaces"),
    Function("length(text)", "The number of characters"),
    Function("left(text, 3)", "The first characters"),
    Function("right(text, 3)", "The last characters"),
    Function("replace(text, 'old', 'new')", "Replaces one text with another"),
    Function("split_part(text, '@', 2)", "One of the parts between separators"),
    Function("regexp_extract(text, '[0-9]+')", "The first match of a pattern"),
    Function("year(date)", "The year"),
    Function("month(date)", "The month, from 1 to 12"),
    Function("week(date)", "The ISO week"),
    Function("dayname(date)", "Monday to Sunday"),
    Function("strftime(date, '%Y-%m')", "A date as text, here its month"),
    Function("strftime(date, '%-d %B %Y')", "A date for a letter: 3 June 2026"),
    Function("date_diff('day', start, finish)", "The days from one date to another"),
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These take a number or date column's cells as they are written.
OF_TEXT = _names(
    "~~ !~~ ~~* !~~* || concat concat_ws contains starts_with ends_with left right length len lower upper trim ltrim "
    "rtrim lpad rpad replace substr substring split_part regexp_extract regexp_matches regexp_full_match "
    "regexp_replace strptime try_strptime"
)
ARITHMETIC = _names("+ - * / // % ** ^")
OF_NUMBERS = ARITHMETIC | _names("sum avg mean median round abs floor ceil ceiling sqrt")
ROUNDING = _names("round floor ceil ceiling trunc")
# DuckDB would round these to the decimals of their column.
BETWEEN_TWO_VALUES = _names("median quantile_cont percentile_cont mad")
INEXACT = BETWEEN_TWO_VALUES | _names("/ ** ^ avg mean pow power sqrt ln log exp stddev variance epoch")
# Their results can't be much larger than their arguments, so a few of them need no process of their own.
MODEST = (
    {function.name for function in OFFERED}
    | OF_TEXT
    | OF_NUMBERS
    | INEXACT
    | _names(
        "count_star min max lead dense_rank day quarter monthname date_part date_trunc datediff ifnull to_days trunc"
    )
) - _names("lpad rpad replace regexp_replace concat_ws format")
OF_THE_CLOCK = _names(
    "now today current_date current_time current_timestamp localtime localtimestamp get_current_time "
    "get_current_timestamp transaction_timestamp current_localtime current_localtimestamp ago"
)
RANDOM = _names("random uuid uuidv4 uuidv7 gen_random_uuid setseed")
OF_THE_SYSTEM = _names(
    "current_setting getvariable getenv nextval currval setval write_log sleep_ms current_query json_serialize_plan "
    "pg_sleep pg_get_viewdef pg_get_constraintdef get_block_size"
)
TABLE_FUNCTIONS = _names("range generate_series unnest json_each")
FROM_SPREADSHEETS = {
    "average": "avg", "mid": "substring", "iferror": "coalesce(try(…), …)", "isblank": "… is null", "iif": "if",
    "text": "format for a number, or strftime for a date",
    "concatenate": "concat", "roundup": "ceil", "rounddown": "floor", "substitute": "replace",
    "datedif": "date_diff", "sumif": "sum(…) over (partition by …)", "countif": "count(*) over (partition by …)",
}  # fmt: skip
