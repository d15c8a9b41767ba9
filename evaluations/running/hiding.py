"""Keeping the expected answers from the agent, when they are columns of its input file."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any

from django.contrib.auth.models import User

from designer.definition.document import AgentDefinition
from designer.definition.references import references_in
from designer.definition.values import FileRef, files_in
from designer.errors import UserError
from designer.formats.archives import is_archive
from designer.formats.tables import Table
from evaluations.evaluators.base import Evaluator
from evaluations.models.sets import CaseContent
from evaluations.scoring.columns import batches_in, compared_columns, folded, has_column, made_columns, place_of
from evaluations.scoring.tables import expected_table, table_in
from evaluations.sets.files import keep_table
from runs.engine.files import FileAccess, stored
from runs.engine.readings import files_as_read

_OWN_ANSWERS = (
    "No row was shown its own answer: an example with the same words was left out of that row's request. "
    "So teaching a row raises this score only if it helps other rows."
)


@dataclass(frozen=True)
class Hidden:
    table: Table
    places: set[int]
    reading: dict[str, Any]

    @property
    def note(self) -> str:
        names = ", ".join(f"“{self.table.labels[at]}”" for at in sorted(self.places))
        return f"Hidden from the agent: {names} in {self.table.name}."


def columns_to_hide(case: CaseContent, evaluators: list[Evaluator], agent: AgentDefinition) -> dict[FileRef, Hidden]:
    answers = _answer_columns(case, evaluators, agent)
    expected = {file.sha256 for file in files_in(case.expected)}
    batches = batches_in(agent)
    asked_for = {folded(name) for batch in batches for name in batch.sent}
    # A master list holds every possible answer, and gives none away.
    background = [text for batch in batches for text in batch.background]
    master_lists = {reference.name for text in background for reference in references_in(text)}
    found, examples = {}, agent.only_examples
    for name, value in files_as_read(agent, case.inputs).items() if answers else ():
        for file in () if name in examples else _unzipped(files_in(value)):
            given = case.inputs[name] if file is value else file
            same = file.sha256 in expected
            if (name in master_lists and not same) or not (table := table_in(file)):
                continue
            wanted = (columns for columns in answers if same or folded(columns[0]) not in asked_for)
            present = (takewhile(partial(has_column, table), columns) for columns in wanted)
            places = {place_of(table, column) for columns in present for column in columns}
            if len(places) == len(table.labels):
                raise UserError(f"{file.name} holds only the expected columns, so the agent would be given nothing.")
            if places:
                found[given] = Hidden(table, places, file.reading)
    return found


def examples_note(agents: list[AgentDefinition]) -> list[str]:
    examples = (batch.examples for agent in agents for batch in batches_in(agent))
    return [_OWN_ANSWERS] if any(each and (each.table or each.taught) for each in examples) else []


def _unzipped(files: list[FileRef]) -> list[FileRef]:
    """A table in a zip gives its answers away like any other."""
    found = []
    for file in files:
        found += FileAccess(stored(file).owner).find_unzipped(file) if is_archive(file.name) else [file]
    return found


def _answer_columns(case: CaseContent, evaluators: list[Evaluator], agent: AgentDefinition) -> list[list[str]]:
    """The compared columns, less those that the agent can only carry through. Each is NAME, and then perhaps NAME_2."""
    made = made_columns(agent)
    makes_any = any(step.follows_outputs for step in agent.steps)
    found = []
    for evaluator in (each for each in evaluators if each.reads_table and each.output in case.expected):
        expected = expected_table(evaluator, case.expected[evaluator.output])
        for name in compared_columns(evaluator, expected):
            if folded(name) != folded(evaluator.key) and (folded(name) in made or (makes_any and evaluator.columns)):
                found.append([name, f"{name}_2"] if expected and has_column(expected, f"{name}_2") else [name])
                found += [[old, f"{old}_2"] for old, new in evaluator.formerly.items() if new == name]
    return found


def without_hidden(
    inputs: dict[str, Any], hidden: dict[FileRef, Hidden], owner: User, whole: Container[str] = ()
) -> dict[str, Any]:
    """The inputs named in `whole` keep every column, even of a file that another input is given too."""

    def shown(value: Any) -> Any:
        if isinstance(value, list):
            return [shown(item) for item in (_unzipped(value) if hidden and files_in(value) == value else value)]
        if isinstance(value, FileRef) and is_archive(value.name) and not hidden.keys().isdisjoint(_unzipped([value])):
            return shown([value])
        if not (isinstance(value, FileRef) and value in hidden):
            return value
        table = hidden[value].table
        kept = [at for at in range(len(table.labels)) if at not in hidden[value].places]
        rows = ([cells[at] for at in kept] for cells in table.rows())
        name = value.name if table.info.kind == "csv" else f"{PurePosixPath(value.name).stem}.csv"
        copy = keep_table(name, [table.info.header[at] for at in kept], rows, owner, table.info).ref
        # The copy is laid out already, so what the settings say of the file's layout must not apply a second time.
        reading = hidden[value].reading
        laid_out = {"header_row": 1, "encoding": "utf-8", "columns": {}}
        return replace(copy, chosen=reading | laid_out) if reading else copy

    copied = {name for name, value in inputs.items() if isinstance(value, FileRef) and value in hidden}
    kept = {key: value for key, value in inputs.items() if key.partition(".")[0] in whole}
    others = (key for key in inputs if key not in kept and (key in copied or key.partition(".")[0] not in copied))
    return {key: shown(inputs[key]) for key in others} | kept
