"""Results in words, the same on a page and in a terminal."""

from typing import Any

from designer.wording import counted
from evaluations.models.results import Result, Score


def percent(share: float | None) -> str:
    """Rounding never turns nearly all into 100%, or a few into 0%."""
    if share is None:
        return "–"
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def headline(result: Result) -> str:
    return _passed(result.score, result.unit)


def _passed(score: Score, unit: str) -> str:
    share = f" ({percent(score.share)})" if score.total else ""
    return f"{score.passed:,} of {counted(score.total, unit)} passed{share}"


def interval_words(result: Result) -> str:
    low, high = result.score.interval
    return f"95% interval: {percent(low)} to {percent(high)}"


def brought_words(result: Result) -> str:
    """What is said beside a score to which the agent did not contribute every row."""
    if result.evaluation.runs_agent and not result.ran_agent:
        return "The agent was not run for this score: every case that it covers brings a finished output."
    if not (brought := result.brought_score):
        return ""
    return (
        f"The agent's own score is {result.score.passed:,} of {result.score.total:,}. It was not run for the cases "
        f"that bring a finished output, of which {_passed(brought, result.unit)}."
    )


def notes_of(result: Result) -> list[str]:
    return [*filter(None, [brought_words(result)]), *result.notes]


def breakdown(result: Result) -> str:
    words = {"failed": "failed", "missing": "missing", "extra": "extra", "error": "with an error"}
    parts = [f"{result.counts[status]:,} {word}" for status, word in words.items() if result.counts.get(status)]
    return ", ".join(parts) + "." * bool(parts)


def place_of_row(row: dict[str, Any]) -> str:
    where = f", row {row['row']:,}" if row["row"] else ""
    return f"{row['case']}{where}" + (f" (key {row['key'][:60]})" if row["key"] else "")


def since_last_time(result: Result, before: Result | None) -> str:
    """Nothing is said where errors or another key, and not the answers, may make the difference."""
    if before is None or before.ran_agent != result.ran_agent:
        return ""
    now, then = result.score, before.score
    if not then.total or now.errors or then.errors or before.evaluator.key != result.evaluator.key:
        return ""
    if then.total != now.total:
        return f"against {percent(then.share)} of {then.total:,} last time"
    if more := now.passed - then.passed:
        return f"{abs(more):,} {'more' if more > 0 else 'fewer'} than last time"
    return "as many as last time"


def p_words(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
