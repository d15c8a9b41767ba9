"""A formula or a query tried on a few rows, as the editor shows it while someone types."""

from dataclasses import dataclass, field, replace
from itertools import islice

from designer.definition.steps.table import TableStep
from designer.definition.steps.table_operations import Compute, Filter, Operation
from designer.errors import UserError
from designer.formats.sql.mistakes import Mistake
from designer.formats.sql.reading import read_formula
from designer.formats.sql.rewriting import Given
from designer.formats.tables import Table
from runs.steps.table.database import Database, open_database
from runs.steps.table.formulas import verdicts
from runs.steps.table.frame import Column, Frame, Remarks
from runs.steps.table.operations import apply
from runs.steps.table.work import loaded, naming

_ROWS_SHOWN, _COLUMNS_SHOWN, _CHARACTERS_SHOWN, _SECONDS = 5, 12, 80, 5


@dataclass(frozen=True)
class Rows:
    """The start of a table, and how its values are read."""

    table: Table
    rows: list[list[str]]
    settings: dict[str, str]


@dataclass(frozen=True)
class Made:
    """What a table step makes of such rows. `tables` holds what each of its settings stands for."""

    step: TableStep
    tables: "dict[str, Rows | Made]"

    @property
    def is_modest(self) -> bool:
        earlier = (each for each in self.tables.values() if isinstance(each, Made))
        return all(each.is_modest for each in (*self.step.operations, *earlier))


@dataclass(frozen=True)
class Preview:
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    mistake: str = ""
    start: int = 0
    end: int = 0


def preview(made: Made, given: dict[str, Given], in_worker: bool) -> Preview:
    """Of the step's last operation."""
    *earlier, last = made.step.operations
    with open_database(in_worker=in_worker, seconds=_SECONDS) as db:
        db.seal()
        try:
            frame = _frame(
                db, replace(made, step=made.step.model_copy(update={"operations": earlier})), made.step, given
            )
            shown = _tried(last, frame, _others(db, last, made, given), given)
        except Mistake as mistake:
            return Preview(mistake=str(mistake), start=mistake.start, end=mistake.end)
        except UserError as error:
            return Preview(mistake=str(error))
        shown = replace(shown, columns=shown.columns[:_COLUMNS_SHOWN]).with_rows(f"rowid < {_ROWS_SHOWN}")
        return Preview(
            shown.header, [[cell[:_CHARACTERS_SHOWN] for cell in row] for row in islice(shown.rows(), _ROWS_SHOWN)]
        )


def _tried(operation: Operation, frame: Frame, others: dict[str, Frame], given: dict[str, Given]) -> Frame:
    """A formula's result stands first, before the columns that it uses."""
    if isinstance(operation, Filter):
        results = verdicts(operation.formula, frame, given)
        result = frame.with_column(Column("Kept"), "if(result, 'Yes', 'No')", f"JOIN {results} ON row_at = r")
    else:
        if isinstance(operation, Compute) and not operation.name.strip():
            operation = operation.model_copy(update={"name": "Result"})
        result = apply(operation, frame, others, Remarks(), given)
    if not isinstance(operation, Compute | Filter):
        return result
    parsed = read_formula(operation.formula)
    used = dict.fromkeys(parsed.position(node, frame.header) for node in parsed.columns)
    return replace(result, columns=[result.columns[at] for at in (-1, *used)])


def _frame(db: Database, source: Rows | Made, reader: TableStep, given: dict[str, Given]) -> Frame:
    if isinstance(source, Rows):
        return loaded(db, source.table, reader, source.settings, source.rows)
    frame = _frame(db, source.tables[source.step.source], source.step, given)
    for number, operation in enumerate(source.step.operations, 1):
        with naming(number, operation):
            frame = apply(operation, frame, _others(db, operation, source, given), Remarks(), given)
    return frame


def _others(db: Database, operation: Operation, made: Made, given: dict[str, Given]) -> dict[str, Frame]:
    return {name: _frame(db, made.tables[each], made.step, given) for name, each in operation.other_tables.items()}
