"""The sources of a cited answer, as pages list them."""

from typing import Any


def source_rows(data: dict[str, Any]) -> list[dict[str, Any]]:
    """A step's `sources`, each with its quotes, its passages and its part of the receipt."""
    receipt = data.get("receipt") or {}
    rows = {source["rank"]: source | {"quotes": [], "passages": []} for source in data.get("sources") or []}
    for about in [*data.get("coverage", []), *receipt.get("documents", [])]:
        rows.get(about["rank"], {}).update(about)
    for place, evidence in enumerate(data.get("evidence", [])):
        if row := rows.get(evidence["rank"]):
            row["quotes"].append(evidence | {"place": place})
    for passage in data.get("passages", []):
        row = rows.get(passage["rank"])
        if row and not any(quote["quote"] == passage["text"] for quote in row["quotes"]):
            row["passages"].append({"quote": passage["text"], "page": passage["page"]})
    return list(rows.values())
