"""The step types, as the palette and the canvas show them."""

from functools import cache
from typing import Any

from designer.definition.base import Step, hint
from designer.definition.steps import STEP_TYPES
from designer.definition.traits import HEADINGS
from designer.editor.words import COMPARISONS

BLANK_RULE = {"left": "", "op": "==", "right": ""}
_STARTERS = {"paths": [{"name": "path 1", "when": BLANK_RULE}, {"name": "otherwise"}], "columns": [{"name": ""}]}


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    return {
        name: {
            "title": kind.title,
            "purpose": kind.purpose,
            "icon": kind.icon,
            "group": kind.group,
            "section": HEADINGS[kind.group],
            "isTool": kind.is_tool,
            "callsTools": kind.calls_tools,
            "formats": sorted(kind.formats),
            "summary": _summary_settings(kind),
            "calls": next(iter(kind.edited_as("agent")), ""),
            "source": next((each for each in kind.edited_as("source") if each in _needed(kind)), ""),
            "starter": _starter(kind),
            "comparisons": COMPARISONS if kind.has_exits else {},
        }
        for name, kind in STEP_TYPES.items()
    }


def _needed(kind: type[Step]) -> dict[str, Any]:
    """The editor of each setting that must be filled in."""
    return {name: hint(field, "editor") for name, field in kind.model_fields.items() if hint(field, "needed")}


def _summary_settings(kind: type[Step]) -> list[str]:
    """The settings that say most about a step, best first. Its node shows the first that is filled in."""
    telling = [name for name, editor in _needed(kind).items() if editor not in ("source", "paths", "agent")]
    return telling or kind.edited_as("prompt")


def _starter(kind: type[Step]) -> dict[str, Any]:
    """A needed list starts with a row to fill in."""
    return {name: _STARTERS[editor] for name, editor in _needed(kind).items() if editor in _STARTERS} | kind.starts_with
