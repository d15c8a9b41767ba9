"""How large a table a person can be asked to review. The grid reads all of it for each request."""

from designer.limits import REVIEW_BYTES, REVIEW_ROWS, OverLimit


def check_size(subject: str, rows: int, size: int = 0) -> None:
    for limit, amount in ((REVIEW_ROWS, rows), (REVIEW_BYTES, size)):
        if amount > limit.value:
            raise OverLimit(
                f"{subject} is over the limit of {limit.value:,} {limit.unit}. "
                f"Filter or sample it in a Table step first, or raise {limit.variable}."
            )
