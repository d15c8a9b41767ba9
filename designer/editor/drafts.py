"""Reading a draft, which may be unfinished or misshapen in any way."""

from typing import Any

from designer.models.agents import Document


def objects(value: Any) -> list[Document]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def steps_of(document: Document) -> dict[str, Document]:
    return {step["id"]: step for step in objects(document.get("steps")) if text(step.get("id"))}


def title_of(step: Document) -> str:
    """As its node shows it."""
    readable = " ".join(text(step.get("id")).replace("_", " ").replace("-", " ").split())
    return text(step.get("name")) or readable[:1].upper() + readable[1:]
