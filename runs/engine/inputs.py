"""Validates a caller's values against the inputs and Questions that the agent declares."""

from collections.abc import Mapping
from typing import Any

from designer.definition.base import Problem
from designer.definition.document import AgentDefinition, Input
from designer.definition.parsing import Invalid
from designer.definition.values import FILE_ID, FileRef, Value
from designer.errors import UserError
from runs.engine.files import FileAccess
from runs.engine.readings import chosen_for, with_reading
from runs.steps.contract.questions import read_answer
from runs.steps.contract.scalars import read_boolean, read_number


def _listed(given: Any) -> list[Any]:
    return [item for item in (given if isinstance(given, list) else [given]) if item not in (None, "")]


def read_inputs(agent: AgentDefinition, given: Mapping[str, Any], files: FileAccess) -> dict[str, Value]:
    """A given value is text, a number, a boolean, a FileRef or a file's id, or a list of them.

    One named INPUT.SETTING says how that input's file is read.
    """
    names = [item.name for item in agent.inputs]
    has = f"Its inputs are: {', '.join(names)}." if names else "It takes none."
    problems = [
        Problem(("inputs", name), f"The agent has no input “{name}”. {has}")
        for name in given
        if name.partition(".")[0] not in names
    ]
    values = {}
    for item in agent.inputs:
        try:
            chosen = chosen_for(item, given)
            value = _read_input(item, _listed(given.get(item.name)) or _listed(item.default), files)
            values[item.name] = with_reading(value, item, chosen) if isinstance(value, FileRef) else value
        except UserError as error:
            problems.append(Problem(("inputs", item.name), str(error)))
    if problems:
        raise Invalid(*problems)
    return values


def _read_input(item: Input, given: list[Any], files: FileAccess) -> Value:
    if not given:
        if item.required:
            wanted = {"file": "a file", "files": "at least one file"}.get(item.type, "a value")
            raise UserError(f"The input “{item.name}” is missing. Give it {wanted}.")
        return None
    if item.type == "files":
        return list(files.find_unzipped(given))
    if len(given) > 1:
        raise UserError(f"The input “{item.name}” takes one {item.type}, but was given {len(given)}.")
    if item.type == "file":
        return files.find(given)[0]
    value = files.read_document(given[0]).text if isinstance(given[0], FileRef) else given[0]
    if isinstance(value, dict | list):
        raise UserError(f"The input “{item.name}” takes one {item.type}, not a list or an object.")
    if item.type == "number":
        return read_number(value)
    return read_boolean(value) if item.type == "boolean" else str(value)


def file_if_an_id(given: Any, files: FileAccess) -> Any:
    return files.find(given)[0] if isinstance(given, str) and FILE_ID.fullmatch(given) else given


def read_planned_answers(agent: AgentDefinition, given: Mapping[str, Any], files: FileAccess) -> dict[str, list[Value]]:
    """Answers given before their Questions are asked. A list gives one for each round."""
    questions = {step.id: step.question for step in agent.steps if step.question}
    planned, problems = {}, []
    for step_id, answers in given.items():
        try:
            if (step := agent.steps_by_id.get(step_id)) and step.callee:  # each is checked when its Question is asked
                planned[step_id] = _listed(answers)
                continue
            if (asks := questions.get(step_id)) is None:
                has = f"Its Questions are: {', '.join(questions)}." if questions else "It asks none."
                raise UserError(f"The agent has no Question “{step_id}”. {has}")
            values = files.find(_listed(answers)) if asks.answer == "file" else _listed(answers) or [""]
            if asks.answer == "rows":
                values = [file_if_an_id(value, files) for value in values]
            planned[step_id] = [read_answer(asks.answer, asks.choices, value) for value in values]
        except UserError as error:
            problems.append(Problem(("answers", step_id), str(error)))
    if problems:
        raise Invalid(*problems)
    return planned
