"""Whether each reference names something that exists by the time its step runs."""

from collections.abc import Iterator

from designer.definition.base import Problem, Step
from designer.definition.checker.draft import Draft, suggestion
from designer.definition.references import ROW, TODAY, Reference, references_in

_FILE_PARTS = ["name", "id", "mime_type", "size"]
_INNER_PARTS = {"file": _FILE_PARTS, "table": [*_FILE_PARTS, "rows", "columns"]}


def problems(draft: Draft) -> Iterator[Problem]:
    inputs = {item.name: index for index, item in enumerate(draft.agent.inputs)}
    for step in draft.agent.steps:
        for place, template in step.templates():
            for reference in dict.fromkeys(references_in(template)):
                if step.is_cell(reference):
                    continue  # checked with the columns, in account.py
                if reference.name in inputs:
                    message = _to_input(draft, reference, inputs[reference.name])
                else:
                    message = _to_step(draft, reference, step)
                if message:
                    yield Problem(("steps", step.id, *place), message)


def _to_input(draft: Draft, reference: Reference, index: int) -> str | None:
    item = draft.agent.inputs[index]
    if not reference.part or ("inputs", index) in draft.unreadable:
        return None
    whole = Reference(item.name)
    if not item.holds_files:
        return f"{reference} picks a part of a {item.type} input, which has none. Write {whole}."
    if reference.part == "text":
        return f"{reference} is not needed for a file's text. Write {whole}."
    return _unknown_part(reference, item.name, reference.part, [*_FILE_PARTS, "file", "table"])


def _to_step(draft: Draft, reference: Reference, user: Step) -> str | None:
    agent = draft.agent
    source = agent.steps_by_id.get(reference.name)
    if source is None and reference.name == TODAY:
        return (
            f"{reference} picks a part of a date, which has none. Write {Reference(TODAY)}." if reference.part else None
        )
    if source is None and reference.name == ROW and user.edited_as("rows"):
        return f"{reference} is a cell, but this step goes through no table. Choose one under “For each row of”."
    if source is None:
        names = [item.name for item in agent.inputs] + [step.id for step in agent.flow if step is not user]
        fix = suggestion(reference.name, names, "Add an input of that name, or remove it.", "{{%s}}")
        return f"{reference} is neither an input nor a step. {fix}"
    if source.tool_of:
        return f"{reference} is a tool node, whose result goes to its agent step. Refer to {Reference(source.tool_of)}."
    if source.id in (user.id, user.tool_of):
        return f"{reference} has no result yet while this step runs. Refer to an earlier step or an input."
    if not agent.graph.cycle and not agent.graph.leads_to(source.id, user.tool_of or user.id):
        later = agent.steps_by_id.get(user.tool_of or "", user)
        return f"{reference} does not run before this step. Connect “{source.label}” to “{later.label}”."
    if (
        not reference.part
        or not draft.step(source.id)
        or reference.part in source.gives()
        or not source.knows_its_parts
    ):
        return None
    head, _, rest = reference.part.partition(".")
    if head in source.gives() and head in _INNER_PARTS:
        return _unknown_part(reference, f"{source.id}.{head}", rest, _INNER_PARTS[head])
    if source.gives_more and head not in source.gives():
        return None
    return _unknown_part(reference, source.id, head, source.gives())


def _unknown_part(reference: Reference, whole: str, part: str, parts: list[str]) -> str | None:
    if part in parts:
        return None
    fix = suggestion(part, parts, f"It has: {', '.join(parts)}.", "{{" + whole + ".%s}}")
    return f"{reference} picks “{part}”, which “{whole}” does not have. {fix}"
