"""The control for a step's examples: their table, and the rows that the step was taught."""

from collections.abc import Callable
from dataclasses import replace

from designer.definition.base import Place
from designer.editor.drafts import objects, strings
from designer.editor.panel.controls import Control
from designer.models.agents import AgentJson
from designer.wording import clipped


def examples_control(control: Control, as_source: Callable[[Control], Control]) -> Control:
    if not isinstance(control.value, dict):
        return as_source(control)
    table = as_source(replace(control, place=(*control.place, "table"), value=control.value.get("table", "")))
    rows = [_row(row, (*control.place, "taught", at)) for at, row in enumerate(objects(control.value.get("taught")))]
    return replace(control, widget="examples", children=[table], extra={"rows": rows[::-1]})


def _row(row: AgentJson, place: Place) -> Control:
    lines = row["answer"] if isinstance(row.get("answer"), list) else []
    answer = " | ".join(", ".join(strings(line)) for line in lines)
    return Control("row", place, clipped(" · ".join(strings(row.get("cells"))), 300), clipped(answer, 200))
