"""The evaluators that a new set starts with."""

from typing import Any

from designer.definition.document import AgentDefinition, Output

_SAME_ANSWER = "The answer agrees with the reference answer on every fact, and leaves out nothing important."


def evaluator_of_text(columns: list[str], *, judged: bool) -> dict[str, Any]:
    kind = {"type": "model_judge", "rubric": _SAME_ANSWER} if judged else {"type": "csv_exact_match"}
    return kind | {"columns": columns}


def first_evaluator(agent: AgentDefinition, output: Output, *, is_table: bool = False) -> dict[str, Any]:
    step = agent.steps_by_id.get(output.source)
    if step and step.fills:
        # Free text is seldom the same twice.
        fixed = [column.name for column in step.fills.columns if column.type not in ("text", "quote")]
        return {"type": "csv_exact_match", "columns": fixed or [column.name for column in step.fills.columns]}
    if is_table or output.format == "table":
        return {"type": "csv_exact_match"}
    return {"type": "model_judge", "rubric": _SAME_ANSWER}
