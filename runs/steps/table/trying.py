"""What the formula editor shows: the names on offer, and a formula's result on the first rows of the samples."""

from contextlib import closing, suppress
from dataclasses import asdict
from datetime import date
from itertools import islice
from pathlib import Path

from designer import heavy
from designer.definition.account import Account
from designer.definition.references import REFERENCE, TODAY, Reference, sole_reference
from designer.definition.shapes import Known, Shape
from designer.definition.steps.table import TableStep
from designer.definition.steps.table_operations import Sql
from designer.errors import UserError
from designer.formats.sql.functions import OFFERED
from designer.formats.sql.mistakes import Mistake
from designer.formats.sql.reading import SOURCE, as_typed, read_formula, read_query
from designer.formats.sql.rewriting import Given
from designer.formats.tables import Table, TableInfo
from designer.formats.values import parse_number
from designer.wording import counted
from runs.steps.contract.runner import Typing
from runs.steps.table.database import NeedsOwnProcess
from runs.steps.table.plan import as_given
from runs.steps.table.preview import Made, Rows, preview

_ROWS_TRIED, _ROWS_MADE_UP, _MOST_TABLES = 200, 5, 20
_EXAMPLES = {
    "number": ("12.50", "300.00", "1250.75"),
    "integer": ("1", "3", "12"),
    "boolean": ("true", "false"),
    "date": ("2024-01-15", "2024-03-31"),
}


def try_formula(step: TableStep, typing: Typing, account: Account) -> dict[str, object]:
    if typing.operation not in map(str, range(len(step.operations))):
        return {}
    *earlier, last = step.operations[: int(typing.operation) + 1]
    setting = "query" if isinstance(last, Sql) else "formula"
    table = account.offers.get(("steps", step.id, "operations", len(earlier), setting), Shape())
    offers: dict[str, object] = {
        "columns": [as_typed(name) for name in dict.fromkeys(table.names)],
        "functions": [function._asdict() for function in OFFERED],
    }
    if not typing.text.strip() or setting not in type(last).model_fields:
        return offers
    try:
        read_query(typing.text, (SOURCE, *last.tables)) if isinstance(last, Sql) else read_formula(typing.text)
    except Mistake as mistake:
        return offers | {"mistake": str(mistake), "start": mistake.start, "end": mistake.end}
    step = step.model_copy(update={"operations": [*earlier, last.model_copy(update={setting: typing.text})]})
    return offers | _tried(step, account, typing.today)


def _tried(step: TableStep, account: Account, today: date) -> dict[str, object]:
    samples = _Samples(account)
    try:
        made = samples.made_by(step)
    except UserError as error:
        return {"caption": str(error)}
    given = {hit[0]: _sample_value(hit[0], account, today) for hit in REFERENCE.finditer(" ".join(samples.sql))}
    shown = None
    if made.is_modest:
        with suppress(NeedsOwnProcess):
            shown = preview(made, given, True)
    try:
        shown = shown or heavy.call(preview, made, given, False, what="Trying it")
    except UserError as error:
        return {"mistake": str(error)}
    caption = f"Tried on {samples.origins[0]}."
    if examples := [name for name in shown.header if name in samples.made_up]:
        caption += f" A run will fill in {', '.join(examples)}; these are examples."
    if unknown := [reference for reference, value in given.items() if value is None]:
        caption += f" {', '.join(unknown)} has no sample value, and counts as empty."
    return asdict(shown) | {"caption": caption}


class _Samples:
    """Follows a step's tables back to the sample files, and notes what it finds on the way."""

    def __init__(self, account: Account) -> None:
        self._account, self._agent = account, account.agent
        self.sql: list[str] = []  # of each table step
        self.origins: list[str] = []  # of each table's rows, in words
        self.made_up: list[str] = []  # the columns that got examples

    def made_by(self, step: TableStep) -> Made:
        is_unfinished = any(part.missing() for each in step.operations[:-1] for _, part in each.parts())
        if len(self.sql) > _MOST_TABLES or is_unfinished:
            raise UserError("Finish the operations before this one to see its result.")
        self.sql.append(" ".join(operation.sql for operation in step.operations))
        templates = [step.source, *(each for operation in step.operations for each in operation.other_tables.values())]
        return Made(step, {template: self._table(template) for template in templates})

    def _table(self, template: str) -> Rows | Made:
        name = reference.name if (reference := sole_reference(template)) else ""
        if isinstance(maker := self._agent.steps_by_id.get(name), TableStep):
            return self.made_by(maker)
        shape = self._account.table(template)
        if not shape.complete:
            raise UserError("Add a sample file to the input to see the result here.")
        if not (file := self._file_named(shape.file_name, template)):
            self.origins.append("example rows")
            return self._with_examples(shape, "the example rows", [], [[]] * _ROWS_MADE_UP)
        with closing(file.rows()) as rows:
            first = [list(map(str, row)) for row in islice(rows, _ROWS_TRIED)]
        self.origins.append(f"the first {counted(len(first), 'row')} of {file.name}")
        if shape.names != file.labels or any(column.is_made_by_a_step for column in shape.columns):
            return self._with_examples(shape, file.name, file.labels, first)
        item = self._agent.inputs_by_name.get(name)
        return Rows(file, first, item.reading if item else {})

    def _file_named(self, name: str, template: str) -> Table | None:
        sources = (template, *(str(Reference(item.name)) for item in self._agent.inputs))
        files = map(self._account.file_of, sources) if self._account.file_of else ()
        return next((file for file in files if file and file.name == name), None)

    def _with_examples(self, shape: Shape, name: str, labels: list[str], rows: list[list[str]]) -> Rows:
        places = {("file", label.strip().casefold()): at for at, label in enumerate(labels)}
        self.made_up += [column.name for column in shape.columns if column.origin not in places]
        cells = [
            [row[places[each.origin]] if each.origin in places else _example(each, at) for each in shape.columns]
            for at, row in enumerate(rows)
        ]
        return Rows(Table(Path(), name, TableInfo(shape.names, len(cells))), cells, {})


def _example(column: Known, row: int) -> str:
    values = column.choices or _EXAMPLES.get(column.type, ("",))
    return values[row % len(values)]


def _sample_value(template: str, account: Account, today: date) -> Given:
    reference = sole_reference(template)
    if not reference or reference.part:
        return None
    if not (item := account.agent.inputs_by_name.get(reference.name)):
        return today if reference.name == TODAY else None
    value = next(filter(None, item.sample), item.default)
    if item.type == "number":
        return parse_number(str(value))
    return as_given(template, value) if isinstance(value, str | bool) else None
