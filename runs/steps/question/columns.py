"""What a reviewer may put into each column of a table."""

import asyncio
import re

from designer.definition.account import take_account
from designer.definition.columns import ChoicesFrom, Column
from designer.definition.references import Reference, sole_reference, split
from designer.definition.shapes import Known
from designer.definition.steps.batch_transform import DOCUMENT_COLUMN
from designer.definition.steps.question import QuestionStep
from designer.definition.values import Value
from designer.formats.tables import Table, find_column
from runs.shapes import ReviewColumn
from runs.steps.column_references import choices_in
from runs.steps.contract.context import StepContext
from runs.steps.contract.texts import plain_text
from runs.steps.listed_choices import TooManyChoices, listed_choices
from runs.steps.typed_values import Rejected, read_cell

_CHECKED = ("number", "integer", "boolean", "date", "quote")


async def review_columns(step: QuestionStep, table: Table, ctx: StepContext) -> list[ReviewColumn]:
    shape = take_account(ctx.agent).table(step.source)
    named = {find_column(table.info.header, name, table.name) for name in step.editable}
    rows = await asyncio.to_thread(list, table.rows())
    columns: list[ReviewColumn] = []
    for at, label in enumerate(table.labels):
        known = shape.find(label) or Known(label)
        kind = table.info.types.get(label) or known.type or table.info.stored_types.get(label, "")
        cells = [row[at] for row in rows]
        kind = kind or ("number" if _are_amounts(cells, table) else "")
        choices = list(known.choices) or await _choices_found_in_the_run(known, ctx)
        if choices:
            kind = "multi_choice" if kind == "multi_choice" else "choice"
        elif kind not in _CHECKED or not _are_plain(kind, cells, table):
            kind = "text"
        if known.origin == ("documents",) or (label == DOCUMENT_COLUMN and not known.is_made_by_a_step):
            kind = "document"
        is_page = any(each["type"] == "quote" and label == f"{each['name']}_page" for each in columns)
        is_evidence = kind in ("document", "quote") or is_page
        editable = at in named if named else not is_evidence
        columns.append({"name": label, "type": kind, "choices": choices, "editable": editable})
    return columns


def _are_amounts(cells: list[str], table: Table) -> bool:
    """Whole numbers alone may be codes, among which 12A would be a fair correction."""
    mark = "," if table.info.decimal_comma else r"\."
    filled = [re.fullmatch(rf"-?(?:0|[1-9]\d*)({mark}\d+)?", cell) for cell in cells if cell]
    return all(filled) and any(each and each[1] for each in filled)


def _are_plain(kind: str, cells: list[str], table: Table) -> bool:
    """Among cells such as 50% or 31/03/2026, a check for plain values would refuse the right way to write one."""
    column = Column.model_validate({"name": "", "type": kind})
    try:
        for cell in set(cells):
            read_cell(column, cell, table.info.decimal_comma)
    except Rejected:
        return False
    return True


async def _choices_found_in_the_run(known: Known, ctx: StepContext) -> list[str]:
    """Those that the step which made the column had, where they came from a table or a reference."""
    match known.origin:
        case ("steps", str(step_id), "columns", int(index)) if fills := ctx.agent.steps_by_id[step_id].fills:
            column: Column = fills.columns[index]
        case _:
            return []
    origin = ChoicesFrom(table=column.table, column=column.column) if column.type == "lookup" else column.listed_in
    files = await ctx.files(_looked_up(origin.table, ctx)) if origin else []
    try:
        listed = await listed_choices(origin, files[0], ctx) if origin and files else {}
    except TooManyChoices:  # a long master list, which no menu could show
        return []
    written = column.choices if column.has_choices else []
    others = [choice.strip() for each in written for choice in choices_in(each, _looked_up(each, ctx))]
    return list(dict.fromkeys(filter(None, [*listed, *others])))


def _looked_up(template: str, ctx: StepContext) -> Value:
    """`ctx.value` looks up only the step's own settings, and this is another step's."""
    if reference := sole_reference(template):
        result = None if reference.part else ctx.result_of(reference.name)
        return result.files[0] if result and result.files and not result.table else ctx.look_up(reference)
    return "".join(plain_text(ctx.look_up(each)) if isinstance(each, Reference) else each for each in split(template))
