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
            "calls": next((each for each, field in kind.model_fields.items() if hint(field, "editor") == "agent"), ""),
            "source": _source_setting(kind),
            "starter": _starter(kind),
            "comparisons": COMPARISONS if kind.has_exits else {},
        }
        for name, kind in STEP_TYPES.items()
    }


def _summary_settings(kind: type[Step]) -> list[str]:
    """The settings that say most about a step, best first. Its node shows the first that is filled in."""
    needed = {name: hint(field, "editor") for name, field in kind.model_fields.items() if hint(field, "needed")}
    telling = [name for name, editor in needed.items() if editor not in ("source", "paths", "agent")]
    return telling or [name for name, field in kind.model_fields.items() if hint(field, "editor") == "prompt"]


def _source_setting(kind: type[Step]) -> str:
    """The setting for the table that the step can't do without."""
    needed = (name for name, field in kind.model_fields.items() if hint(field, "needed"))
    return next((name for name in needed if hint(kind.model_fields[name], "editor") == "source"), "")


def _starter(kind: type[Step]) -> dict[str, Any]:
    """A needed list starts with a row to fill in."""
    editors = {name: hint(field, "editor") for name, field in kind.model_fields.items() if hint(field, "needed")}
    return {name: _STARTERS[editor] for name, editor in editors.items() if editor in _STARTERS} | kind.starts_with
