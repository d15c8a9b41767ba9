"""Reads a batch's examples, from its table and from what it was taught. They are checked like a model's answers."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from designer import limits
from designer.definition.checked_rows import Examples
from designer.definition.columns import Column
from designer.definition.references import references_in
from designer.definition.steps.batch_transform import BatchTransform
from designer.errors import UserError
from designer.formats.tables import Table, new_column_names
from designer.formats.tables.columns import folded
from designer.llm.types import Json
from designer.wording import clipped, counted, listed
from runs.steps.batch_transform.source import Source
from runs.steps.contract.context import StepContext
from runs.steps.contract.preflight import Ahead
from runs.steps.file_settings import file_value
from runs.steps.rejected_rows import overlooked_decision
from runs.steps.typed_values import Rejected, Typed, read_cell, read_value

_MOST_CHARACTERS = 2_000  # of a cell: the rest is neither compared nor shown


@dataclass
class Checked:
    """A row that a person vouches for."""

    cells: list[str]  # those that the model would see
    lines: list[Json]  # the answer, for each output row
    numbers: list[int] = field(default_factory=list)  # its rows in the table


def check_ahead(step: BatchTransform, ahead: Ahead) -> None:
    """Rejects a wrong value before an earlier step is paid for, as far as the columns are known by then."""
    for file in ahead.files.find(ahead.value(step.checked.table))[:1]:
        table = ahead.files.open_table(file)
        limits.EXAMPLES.check(table.info.rows, table.name)
        places = _places(table.labels)
        fixed = [
            (column, places[folded(column.name)])
            for column in step.columns
            if folded(column.name) in places and folded(f"{column.name}_2") not in places
            if not (column.listed_in or any(map(references_in, column.choices)))
        ]
        with closing(table.rows()) as rows:
            for number, row in enumerate(rows, 1):
                _answer([(column, row[at]) for column, at in fixed], _row_of(table, number), table.info.decimal_comma)


async def read_checked(step: BatchTransform, source: Source, labels: list[str], ctx: StepContext) -> list[Checked]:
    """`labels` name the columns that the model sees. No other cell of an example is read."""
    settings = step.checked
    files = await ctx.files(file_value(ctx, settings.table)) if settings.table.strip() else []
    if not (files or settings.taught):
        return []
    if source.table is None:
        raise UserError(f"“{step.label}” goes through documents, and examples are for a table's rows. Remove them.")
    found: dict[tuple[str, ...], Checked] = {}
    if files:
        table = await ctx.open_table(files[0])
        limits.EXAMPLES.check(table.info.rows, table.name)
        decision = overlooked_decision(ctx.agent, settings.table, table)
        found, left_out = await asyncio.to_thread(_from_table, step, table, source.info.header, labels, decision)
        for sentence in left_out:
            ctx.notice(sentence)
    taught = {_identity(each.cells): each for each in _taught(step, settings, labels)}
    if settings.taught and not taught:
        ctx.warn(
            f"The rows that “{step.label}” was taught were not used, because they have none of its present columns: "
            f"they hold {listed([*settings.sent, *settings.filled])}. Remove them, and teach it again."
        )
    elif files and not (found or taught):
        ctx.warn(f"{files[0].name} has no row that can be an example, so “{step.label}” was shown none.")
    return list((found | taught).values())


def _from_table(
    step: BatchTransform, table: Table, header: list[str], labels: list[str], decision: int | None
) -> tuple[dict[tuple[str, ...], Checked], list[str]]:
    """The usable rows, and a sentence on each kind that is left out."""
    places = _places(table.labels)
    names = [column.name for column in step.columns]
    # A batch's own file can serve, in which a new column that is named like an old one is NAME_2.
    names = [
        new if folded(new) in places else old for old, new in zip(names, new_column_names(header, names), strict=True)
    ]
    if missing := [name for name in (*labels, *names) if folded(name) not in places]:
        raise UserError(step.examples_lack(table.name, missing))
    answers = [places[folded(name)] for name in names]
    sent = [places[folded(label)] for label in labels]
    found: dict[tuple[str, ...], Checked] = {}
    empty = []
    with closing(table.rows()) as rows:
        for number, row in enumerate(rows, 1):
            if decision is not None and row[decision] == "reject":
                continue
            cells = ["" if at in answers else clipped(row[at], _MOST_CHARACTERS) for at in sent]
            given = [(column, row[at]) for column, at in zip(step.columns, answers, strict=True)]
            lines = _lines(step, [given], _row_of(table, number), table.info.decimal_comma)
            if lines is None or not any(map(str.strip, cells)):
                empty.append(number)
                continue
            example = found.setdefault(_identity(cells), Checked(cells, []))
            example.numbers.append(number)
            example.lines += [line for line in lines if line not in example.lines]
    torn = [key for key, each in found.items() if step.rows == "one" and _disagree(step.columns, each.lines)]
    reasons = {
        "a cell that is needed is empty": empty,
        "the same row has different answers": sorted(number for key in torn for number in found.pop(key).numbers),
    }
    return found, [_left_out(table.name, numbers, reason) for reason, numbers in reasons.items() if numbers]


def _taught(step: BatchTransform, settings: Examples, labels: list[str]) -> Iterator[Checked]:
    """The step may have changed since, so a taught row may lack some of its columns."""
    sent, filled = _places(settings.sent), _places(settings.filled)
    columns = [(column, filled[folded(column.name)]) for column in step.columns if folded(column.name) in filled]
    for number, row in enumerate(settings.taught if columns else [], 1):
        cells = [row.cells[sent[name]] if name in sent else "" for name in map(folded, labels)]
        # A person may have emptied a cell that the model has to fill. The rest of that answer still holds.
        given = [[(c, line[at]) for c, at in columns if line[at].strip() or _may_be_empty(c)] for line in row.answer]
        lines = _lines(step, given, f"Taught example {number:,} of “{step.label}”", decimal_comma=False)
        if lines is not None and any(map(str.strip, cells)) and (step.rows == "many" or any(lines)):
            yield Checked(cells, lines)


def _lines(
    step: BatchTransform, given: list[list[tuple[Column, str]]], where: str, decimal_comma: bool
) -> list[Json] | None:
    """None if a value that is needed is missing."""
    if step.rows == "many":
        given = [line for line in given if any(text.strip() for _, text in line)]
    lines = [_answer(line, where, decimal_comma) for line in given]
    return None if any(not (text.strip() or _may_be_empty(c)) for line in given for c, text in line) else lines


def _answer(given: list[tuple[Column, str]], where: str, decimal_comma: bool) -> Json:
    try:
        return {column.name: _value(column, text, decimal_comma) for column, text in given}
    except Rejected as reason:
        raise UserError(f"{where} can't be an example: {reason} Correct it, or remove it.") from None


def _value(column: Column, text: str, decimal_comma: bool) -> Typed:
    cell = read_cell(column, text, decimal_comma)
    if not cell or column.type == "lookup":
        return cell or None
    return read_value(column, cell.replace(",", ".") if column.type in ("number", "integer") else cell)


def _may_be_empty(column: Column) -> bool:
    return column.optional or column.type == "lookup"


def _disagree(columns: Sequence[Column], lines: list[Json]) -> bool:
    """Free text can be right in more ways than one."""
    fixed = [column.name for column in columns if column.type not in ("text", "quote")]
    return any(line[name] != lines[0][name] for line in lines for name in fixed)


def _places(names: Sequence[str]) -> dict[str, int]:
    return {folded(name): at for at, name in reversed(list(enumerate(names)))}


def _identity(cells: list[str]) -> tuple[str, ...]:
    return tuple(map(folded, cells))


def _row_of(table: Table, number: int) -> str:
    return f"Row {number:,} of {table.name}"


def _left_out(name: str, numbers: list[int], reason: str) -> str:
    rows = ", ".join(f"{number:,}" for number in numbers[:8]) + (" and more" if numbers[8:] else "")
    verb = "was" if len(numbers) == 1 else "were"
    return f"{counted(len(numbers), 'row')} of {name} {verb} left out of the examples, because {reason}: {rows}."
