"""How large a table a person can be asked to review. The grid reads all of it for each request."""

from designer.limits import OverLimit

MOST_ROWS, MOST_MEGABYTES = 10_000, 20


def check_size(subject: str, rows: int, size: int = 0) -> None:
    if rows > MOST_ROWS or size > MOST_MEGABYTES * 2**20:
        raise OverLimit(
            f"{subject} is over the limit of {MOST_ROWS:,} rows or {MOST_MEGABYTES} MB in a review. "
            "Filter or sample it in a Table step first."
        )
