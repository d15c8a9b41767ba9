"""Results in words, the same on a page and in a terminal."""

from typing import Any

from designer.wording import counted
from evaluations.models import Result


def percent(share: float | None) -> str:
    """Rounding never turns nearly all into 100%, or a few into 0%."""
    if share is None:
        return "–"
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def headline(result: Result) -> str:
    share = f" ({percent(result.share)})" if result.total else ""
    return f"{result.passed:,} of {counted(result.total, result.unit)} passed{share}"


def interval_words(result: Result) -> str:
    low, high = result.interval
    return f"95% interval: {percent(low)} to {percent(high)}"


def breakdown(result: Result) -> str:
    words = {"failed": "failed", "missing": "missing", "extra": "extra", "error": "with an error"}
    parts = [f"{result.counts[status]:,} {word}" for status, word in words.items() if result.counts.get(status)]
    return ", ".join(parts) + "." * bool(parts)


def place_of_row(row: dict[str, Any]) -> str:
    where = f", row {row['row']:,}" if row["row"] else ""
    return f"{row['case']}{where}" + (f" (key {row['key'][:60]})" if row["key"] else "")


def since_last_time(result: Result, before: Result | None) -> str:
    if before is None or not before.total:
        return ""
    if before.total != result.total:
        return f"against {percent(before.share)} of {before.total:,} last time"
    if more := result.passed - before.passed:
        return f"{abs(more):,} {'more' if more > 0 else 'fewer'} than last time"
    return "as many as last time"


def p_words(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
