"""A rehearsal's quote, in words."""

from collections.abc import Iterator
from typing import Any

from designer.templatetags.formats import cost, duration
from designer.wording import counted


def quote_in_words(quote: dict[str, Any]) -> Iterator[str]:
    size = f"{counted(quote['rows'], 'row')}, about {quote['tokens']:,} tokens and {duration(quote['seconds'])}"
    yield f"The whole job: {size}, cost {cost(quote['cost'])}."
    if len(steps := quote.get("steps", [])) > 1:
        for step in steps:
            rows = "" if step["rows"] is None else f"{counted(step['rows'], 'row')}, "
            yield f"  {step['name']}: {rows}{step['tokens']:,} tokens, cost {cost(step['cost'])}"
    yield f"Still to pay for: {quote['remaining_tokens']:,} tokens, cost {cost(quote['remaining_cost'])}."
    yield from (f"Note: {caveat}" for caveat in quote.get("caveats", []))
    agreements = quote.get("agreements", [])
    for agreement in agreements:
        rows, pack = counted(agreement["rows"], "row"), counted(agreement["pack"], "row")
        whose = f"{agreement['name']}: " if len(steps) > 1 else ""
        yield f"{whose}{agreement['agreed']:,} of {rows} got the same answer alone as with {pack} a request."
        yield from (f"  {column['name']}: {column['agreed']:,} of {rows}" for column in agreement["columns"])
        yield f"Alone they took {agreement['tokens_alone']:,} tokens, and packed {agreement['tokens_packed']:,}."
