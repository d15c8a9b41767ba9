"""Beside a file's preview: what had to be guessed about it, and the controls that say how it is read."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from django.http import QueryDict

from designer.definition.account import take_account
from designer.definition.document import AgentDefinition, Input
from designer.definition.references import sole_reference
from designer.errors import UserError
from designer.files.describe import is_table
from designer.files.readings import TEXT_SUFFIXES, encoding_guess
from designer.files.stored_tables import open_table
from designer.formats.tables import Reading, Table
from designer.formats.tables.reading import ALL_SHEETS, ENCODINGS, Doubt, Option
from designer.models import StoredFile
from runs.engine.readings import as_given
from runs.steps.contract.runner import runner_of

_KEEP_OR_SKIP = (Option("skip", "Leave them out"), Option("keep", "Keep them"))
_OPTIONS = {
    "header_row": (Option("0", "None: it starts with data"), *(Option(str(n), f"Row {n}") for n in range(1, 31))),
    "encoding": ENCODINGS,
    "date_order": (Option("dmy", "Day first (31/01)"), Option("mdy", "Month first (01/31)")),
    "total_row": _KEEP_OR_SKIP,
    "hidden": _KEEP_OR_SKIP,
    "merged_numbers": _KEEP_OR_SKIP,
}


@dataclass(frozen=True)
class Control:
    """A list to choose from. `blank` is what choosing nothing means, and `why` what makes the choice pressing."""

    setting: str
    label: str
    value: str
    blank: str
    options: tuple[Option, ...]
    why: str = ""


@dataclass(frozen=True)
class Controls:
    doubts: list[Control] = field(default_factory=list)
    mendable_in_file: list[str] = field(default_factory=list)  # doubts that no setting settles
    encoding: Control | None = None  # if it was guessed
    columns: list[Control] = field(default_factory=list)
    others: list[Control] = field(default_factory=list)

    @property
    def said(self) -> str:
        """So that the preview's notes don't say it again."""
        return " ".join(control.why for control in self.doubts)

    @property
    def any_chosen(self) -> bool:
        return any(control.value for control in self.others)


def control_names(key: str) -> list[str]:
    return [f"{key}.{setting}" for setting in (*Input.READING, "columns")]


def posted(data: QueryDict, key: str, name: str) -> dict[str, Any]:
    """The values of the controls of the field `key`, as a caller writes them for the input `name`."""
    chosen: dict[str, Any] = {each: value for each in Input.READING if (value := data.get(f"{key}.{each}"))}
    chosen["columns"] = {}
    for pair in filter(None, data.getlist(f"{key}.columns")):
        with suppress(ValueError, TypeError):
            needed, present = json.loads(pair)
            chosen["columns"][str(needed)] = str(present)
    return as_given(name, chosen)


def controls_for(file: StoredFile, agent: AgentDefinition, item: Input, chosen: Mapping[str, Any]) -> Controls:
    reading = item.reading | dict(chosen)
    if not is_table(file):
        control = _control("encoding", item, chosen, None)
        if "encoding" not in reading and (guess := encoding_guess(file)):
            return Controls(encoding=replace(control, why=guess.message))
        return Controls(others=[control] if file.name.lower().endswith(TEXT_SUFFIXES) else [])
    table = _opened(file, reading | {"columns": {}})
    # If the settings don't fit the file, the controls are needed all the more.
    known = table or _opened(file, {})
    controls = {setting: _control(setting, item, chosen, known) for setting in _settings_for(known)}
    if table is None:
        return Controls(others=list(controls.values()))
    mapped = _opened(file, reading) or table
    doubts = list(_doubts(mapped, agent, item))
    asking = []
    for setting in dict.fromkeys(doubt.setting for doubt in doubts if doubt.setting in controls):
        its = [doubt for doubt in doubts if doubt.setting == setting]
        control = controls.pop(setting)
        offered = {option.value: option for doubt in its for option in doubt.options}
        options = (*offered.values(), *(option for option in control.options if option.value not in offered))
        asking.append(replace(control, why=" ".join(doubt.message for doubt in its), blank="Choose…", options=options))
    guess = table.info.encoding_guess
    encoding = replace(controls.pop("encoding"), why=guess.message) if guess and "encoding" in controls else None
    unsettled = [doubt.message for doubt in doubts if not doubt.setting]
    columns = list(_column_controls(table, agent, item, chosen.get("columns", {})))
    return Controls(asking, unsettled, encoding, columns, list(controls.values()))


def _opened(file: StoredFile, reading: Mapping[str, Any]) -> Table | None:
    try:
        return open_table(file, Reading.from_json(reading))
    except UserError:
        return None


def _settings_for(table: Table | None) -> list[str]:
    kind = table.info.kind if table else "csv"
    of_sheets = ("sheet", "hidden", "merged_numbers")
    unused = {"csv": of_sheets, "jsonl": (*of_sheets, "header_row")}.get(kind, ("encoding",))
    return [setting for setting in Input.READING if setting not in unused]


def _control(setting: str, item: Input, chosen: Mapping[str, Any], table: Table | None) -> Control:
    options = _OPTIONS.get(setting, ())
    if setting == "sheet" and table:
        every = [Option(ALL_SHEETS, "All that share a header")] if table.info.sheets[1:] else []
        options = (*(Option(name, name) for name in table.info.sheets), *every)
    value, labels = str(chosen.get(setting, "")), {option.value: option.label for option in options}
    if value and value not in labels:
        options = (Option(value, value), *options)
    agents = str(item.reading.get(setting, ""))
    blank = f"{labels.get(agents, agents)}, as the agent says" if agents else "Automatic"
    return Control(setting, Input.model_fields[setting].title or "", value, blank, options)


def _doubts(table: Table, agent: AgentDefinition, item: Input) -> Iterator[Doubt]:
    """The reader's, and those of the steps that have some about a table that reaches them."""
    found = [doubt for doubt in table.info.doubts if not doubt.only_matters_to_sums]
    reached = {item.name}
    for step in (agent.steps_by_id[each] for each in agent.graph.order):
        if any(each.name in reached for each in step.references()):
            reached.add(step.id)
            if its_doubts := runner_of(step).doubts:
                found += its_doubts(step, table)
    return iter(dict.fromkeys(found))


def _column_controls(
    table: Table, agent: AgentDefinition, item: Input, mapping: Mapping[str, str]
) -> Iterator[Control]:
    """One for each column that the agent needs and the file lacks. An option's value holds both names."""

    def file_of(template: str) -> Table | None:
        reference = sole_reference(template)
        return table if reference and reference.name == item.name else None

    uses = take_account(agent, file_of).uses
    missing = [use.name for use in uses if use.column is None and use.table.file_name == table.name]
    for needed in dict.fromkeys([*mapping, *missing]):
        options = tuple(Option(json.dumps([needed, label]), label) for label in table.labels)
        value = json.dumps([needed, mapping[needed]]) if mapping.get(needed) in table.labels else ""
        yield Control("columns", needed, value, "Choose a column…", options)
