"""Tracks an agent's columns, types and choices through its steps. The result is called the account.

Each step declares, through a Survey, which ones it uses and which it produces. Problems, cautions, renames and the
panel's pickers all read the account, so none of them knows any step type or table operation.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from designer.definition.base import Place, Problem
from designer.definition.references import TODAY, references_in, sole_reference
from designer.definition.shapes import Gives, Known, Shape
from designer.formats.tables import Table

if TYPE_CHECKING:
    from designer.definition.document import AgentDefinition

Operand = bool | int | float | str | None
# Finds the file that a setting refers to, if one is available: a sample, or a run's input.
FileOf = Callable[[str], Table | None]

_ROWS_LOOKED_AT = 5_000


@dataclass(frozen=True)
class Use:
    """A setting that names a column of `table`. With `is_key`, the name is a key of the object at `place`."""

    place: Place
    name: str
    table: Shape
    column: Known | None
    is_key: bool = False
    is_cell: bool = False  # the name is in a `{{row.NAME}}` of the text at `place`
    chart: int | None = None  # the name is in that one of the charts in the text at `place`
    in_table: str = ""  # the query at `place` names it as a column of this one of its tables


@dataclass(frozen=True)
class Test:
    """A setting that holds a fixed value, with which a column or a named value is compared."""

    place: Place
    subject: Known
    comparison: str  # a rule's or a filter's, or "among" where it is the value that should contain the subject
    value: Operand
    table: Shape | None = None  # the one that `subject` is a column of


@dataclass
class Account:
    agent: "AgentDefinition"
    file_of: FileOf | None = None
    gives: dict[str, Gives] = field(default_factory=dict)
    offers: dict[Place, Shape] = field(default_factory=dict)  # the table that each setting picks its columns from
    implied: dict[Place, str] = field(default_factory=dict)  # empty settings, each with the setting that it defaults to
    uses: list[Use] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    _files: dict[str, Shape] = field(default_factory=dict)

    def table(self, template: str) -> Shape:
        reference = sole_reference(template)
        gives = self.gives.get(reference.name) if reference and reference.part in ("", "table", "file") else None
        if gives and gives.table:
            return gives.table
        if template not in self._files:
            file = self.file_of(template) if self.file_of and template.strip() else None
            self._files[template] = _shape_of(file) if file else Shape()
        return self._files[template]

    def value(self, template: Operand) -> Known | None:
        """What a setting refers to, if it is a single reference to a typed value."""
        if not (isinstance(template, str) and (reference := sole_reference(template))):
            return None
        if item := self.agent.inputs_by_name.get(reference.name):
            return None if item.holds_files else Known(item.name, type=item.type)
        if reference.name == TODAY and TODAY not in self.agent.steps_by_id:
            return Known(TODAY, type="date")
        gives = self.gives.get(reference.name, Gives())
        return gives.values.get(reference.part) if reference.part else gives.answer


def _shape_of(file: Table) -> Shape:
    def cells(position: int) -> list[str]:
        with closing(file.rows()) as rows:
            return [row[position] for row in islice(rows, _ROWS_LOOKED_AT)]

    columns = (replace(_of_a_file(name), first_cells=partial(cells, at)) for at, name in enumerate(file.labels))
    return Shape(tuple(columns), True, file.name)


def _of_a_file(name: str) -> Known:
    return Known(name, ("file", name.strip().casefold()))


@dataclass(frozen=True)
class Survey:
    """How a step, or a part of one, reads the account and adds to it. Places are relative to that part."""

    account: Account
    place: Place

    def at(self, *place: str | int) -> "Survey":
        return replace(self, place=(*self.place, *place))

    def table(self, template: str) -> Shape:
        return self.account.table(template)

    def value(self, template: Operand) -> Known | None:
        return self.account.value(template)

    def is_several_files(self, template: str) -> bool:
        reference = sole_reference(template)
        item = self.account.agent.inputs_by_name.get(reference.name) if reference and not reference.part else None
        return bool(item and item.type == "files")

    def makes(self, name: str, type: str = "", choices: Sequence[str] = (), description: str = "") -> Known:
        """A column or a value that this part creates. Choices that hold a reference are not known yet."""
        fixed = () if any(map(references_in, choices)) else tuple(choices)
        return Known(name, self.place, type, fixed, description)

    def column(self, table: Shape, name: str, *place: str | int, is_key: bool = False) -> Known:
        """Record that the setting at `place` names a column of `table`, and return what is known of that column."""
        found = table.find(name)
        self.account.offers[(*self.place, *place)] = table
        if name.strip():
            column = found if found or table.complete else _of_a_file(name)
            self.account.uses.append(Use((*self.place, *place), name, table, column, is_key))
        return found or _of_a_file(name)

    def cell(self, table: Shape, name: str, *place: str | int) -> None:
        """Record that the text at `place` refers to this column of the row."""
        found = table.find(name)
        column = found if found or table.complete else _of_a_file(name)
        self.account.uses.append(Use((*self.place, *place), name, table, column, is_cell=True))

    def charted(self, table: Shape, name: str, chart: int, *place: str | int) -> None:
        """Says that this one of the charts in the text at `place` draws the column."""
        found = table.find(name)
        column = found if found or table.complete else _of_a_file(name)
        self.account.uses.append(Use((*self.place, *place), name, table, column, chart=chart))

    def queried(self, table: Shape, name: str, in_table: str, *place: str | int) -> None:
        """Record that the query at `place` names this column."""
        found = table.find(name)
        column = found if found or table.complete else _of_a_file(name)
        self.account.uses.append(Use((*self.place, *place), name, table, column, in_table=in_table))

    def columns(self, table: Shape, names: str | list[str], setting: str) -> list[Known]:
        if isinstance(names, str):
            return [self.column(table, names, setting)]
        self.account.offers[(*self.place, setting)] = table
        return [self.column(table, name, setting, index) for index, name in enumerate(names)]

    def compares(
        self, subject: Known, comparison: str, value: Operand, setting: str | int, of: Shape | None = None
    ) -> None:
        """Record that `subject` is compared with the `value` of `setting`."""
        if not (isinstance(value, str) and references_in(value)):
            self.account.tests.append(Test((*self.place, setting), subject, comparison, value, of))

    def implies(self, setting: str, source: str) -> None:
        """Record that `setting` is empty, and so names the same columns as `source`."""
        self.account.implied[(*self.place, setting)] = source

    def problem(self, message: str, *place: str | int) -> None:
        self.account.problems.append(Problem((*self.place, *place), message))


def take_account(
    agent: "AgentDefinition", file_of: FileOf | None = None, given: dict[str, Shape] | None = None
) -> Account:
    """`given` holds what is known of the input tables, by reference, when another agent passes them in."""
    account = Account(agent, file_of, _files=dict(given or {}))
    rank = {step_id: index for index, step_id in enumerate(agent.graph.order)}
    # A tool node has no edges, and may refer to whatever its agent step can.
    for step in sorted(agent.steps_by_id.values(), key=lambda step: (bool(step.tool_of), rank.get(step.id, 0))):
        account.gives[step.id] = step.survey(Survey(account, ("steps", step.id)))
    return account
