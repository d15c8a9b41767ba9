"""What the panel's templates draw."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from designer.definition.base import Place
from designer.editor.drafts import strings


@dataclass(frozen=True)
class Option:
    value: Any
    label: str
    group: str = ""
    selected: bool = False

    @property
    def json(self) -> str:
        return json.dumps(self.value)


@dataclass(frozen=True)
class Control:
    """`widget` names its template; none hides it. `reads` tells the browser how typed text becomes a value."""

    widget: str
    place: Place
    label: str = ""
    value: Any = None
    help: str = ""
    reads: str = "text"
    needed: bool = False
    advanced: bool = False
    references: bool = False
    followed: bool = False
    placeholder: str = ""
    options: list[Option] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)
    children: list["Control"] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return "-".join(map(str, ["setting", *self.place]))

    @property
    def path(self) -> str:
        return json.dumps(self.place)

    @property
    def setting(self) -> str:
        return str(self.place[-1])

    @property
    def template(self) -> str:
        return f"designer/editor/widgets/{self.widget}.html"

    @property
    def shown(self) -> str:
        if self.value is None or isinstance(self.value, str):
            return self.value or ""
        return "\n".join(strings(self.value)) if isinstance(self.value, list) else json.dumps(self.value)


def choosing(control: Control, options: Iterable[Option], widget: str = "select") -> Control:
    """A value that is not among the options joins them, so that opening the panel never changes it."""
    listed = [replace(option, selected=option.value == control.value) for option in options]
    if not any(option.selected for option in listed):
        listed.insert(0, Option(control.value, control.shown.replace("\n", ", ") or "Choose…", selected=True))
    return replace(control, widget=widget, options=listed, reads="json")
