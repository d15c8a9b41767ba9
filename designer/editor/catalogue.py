"""The step types, as the palette and the canvas show them."""

from functools import cache
from typing import Any

from designer.definition.base import Step, hint
from designer.definition.steps import STEP_TYPES


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    return {
        name: {
            "title": kind.title,
            "purpose": kind.purpose,
            "icon": kind.icon,
            "group": "tool" if kind.is_tool else name,
            "formats": sorted(kind.formats),
            "summary": _summary_settings(kind),
        }
        for name, kind in STEP_TYPES.items()
    }


def _summary_settings(kind: type[Step]) -> list[str]:
    """The settings that say most about a step, best first. Its node shows the first that is filled in."""
    needed = {name: hint(field, "editor") for name, field in kind.model_fields.items() if hint(field, "needed")}
    telling = [name for name, editor in needed.items() if editor not in ("source", "paths")]
    return telling or [name for name, field in kind.model_fields.items() if hint(field, "editor") == "prompt"]
