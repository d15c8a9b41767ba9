"""Reads a batch's examples, from its table and from what it was taught. They are checked like a model's answers."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from designer import limits
from designer.definition.checked_rows import Examples, TaughtRow
from designer.definition.columns import Column
from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.values import FileRef
from designer.errors import UserError
from designer.formats.tables import Table, column_labels, new_column_names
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
    fixed = [column for column in step.columns if not column.choices_vary]
    with _refusing(f"A row that “{step.label}” was taught"):
        for row in step.checked.taught:
            _lines(step, _given(fixed, step.checked, row), decimal_comma=False)
    if file := _only_file(step, ahead.files.find(ahead.value(step.checked.table))):
        table = ahead.files.open_table(file)
        limits.EXAMPLES.check(table.info.rows, table.name)
        places = _places(table.labels)
        known = [
            (column, places[folded(column.name)])
            for column in fixed
            if folded(column.name) in places and folded(f"{column.name}_2") not in places
        ]
        with closing(table.rows()) as rows:
            for number, cells in enumerate(rows, 1):
                with _refusing(_row_of(table, number)):
                    _answer([(column, cells[at]) for column, at in known], table.info.decimal_comma)


async def read_checked(step: BatchTransform, source: Source, labels: list[str], ctx: StepContext) -> list[Checked]:
    """`labels` name the columns that the model sees. No other cell of an example is read."""
    settings = step.checked
    file = _only_file(step, await ctx.files(file_value(ctx, settings.table))) if settings.table.strip() else None
    if not (file or settings.taught):
        return []
    if source.table is None:
        raise UserError(f"“{step.label}” goes through documents, and examples are for a table's rows. Remove them.")
    found: dict[tuple[str, ...], Checked] = {}
    if file:
        table = await ctx.open_table(file)
        limits.EXAMPLES.check(table.info.rows, table.name)
        decision = overlooked_decision(ctx.agent, settings.table, table)
        found, left_out = await asyncio.to_thread(_from_table, step, table, source.info.header, labels, decision)
        for sentence in left_out:
            ctx.notice(sentence)
    taught, doubts = await asyncio.to_thread(_taught, step, source, labels)
    for sentence in doubts:
        ctx.warn(sentence)
    if file and not (found or taught):
        ctx.warn(f"{file.name} has no row that can be an example, so “{step.label}” was shown none.")
    return list((found | {_identity(each.cells): each for each in taught}).values())


def _only_file(step: BatchTransform, files: list[FileRef]) -> FileRef | None:
    if files[1:]:
        raise UserError(f"“{step.label}” takes one table of examples, and was given {len(files):,}. Put them in one.")
    return files[0] if files else None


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
            with _refusing(_row_of(table, number)):
                lines = _lines(step, [given], table.info.decimal_comma)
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


def _taught(step: BatchTransform, source: Source, labels: list[str]) -> tuple[list[Checked], list[str]]:
    """The rows that still fit the step and its file, both of which may have changed, and a warning for the others."""
    from runs.steps.likeness import spelling, wording

    settings, found, reasons = step.checked, [], Counter[str]()
    sent, seen = _places(settings.sent), list(map(folded, labels))
    in_file = _places(column_labels(source.info.header))
    lost = [name for name in settings.sent if folded(name) not in in_file]
    for row in settings.taught:
        cells = [row.cells[sent[name]] if name in sent else "" for name in seen]
        try:
            lines = _lines(step, _given(step.columns, settings, row), decimal_comma=False)
        except Rejected as reason:  # choices that a file or a step lists can be others in each run
            reasons[str(reason)] += 1
            continue
        if not spelling(cells) or (lost and wording(row.cells).isdisjoint(spelling(cells))):
            reasons[f"Their words are under {listed(settings.sent)}, and the model sees {listed(labels)}."] += 1
        elif lines is None or not (any(lines) or (step.rows == "many" and _is_empty(row))):
            reasons[f"They hold no answer for {listed([column.name for column in step.columns])}."] += 1
        else:
            found.append(Checked(cells, lines))
    doubts = []
    if reasons:
        doubts.append(
            f"“{step.label}” left out {counted(reasons.total(), 'taught row')}. {' '.join(list(reasons)[:3])} "
            "Remove them in the step's settings, and teach it again."
        )
    if found and lost and not sent.keys() >= set(seen):
        doubts.append(
            f"“{step.label}” was taught with {listed(lost)}, which {source.name} lacks, so its taught rows were shown "
            "without. If the column has another name now, give it the old one."
        )
    return found, doubts


def _given(columns: Sequence[Column], settings: Examples, row: TaughtRow) -> list[list[tuple[Column, str]]]:
    """A person may have emptied a cell that the model has to fill. The rest of that answer still holds."""
    filled = _places(settings.filled)
    taught = [(column, filled[folded(column.name)]) for column in columns if folded(column.name) in filled]
    return [[(c, line[at]) for c, at in taught if line[at].strip() or c.may_be_empty] for line in row.answer]


def _is_empty(row: TaughtRow) -> bool:
    return not any(cell.strip() for line in row.answer for cell in line)


def _lines(step: BatchTransform, given: list[list[tuple[Column, str]]], decimal_comma: bool) -> list[Json] | None:
    """None if a value that is needed is missing."""
    if step.rows == "many":
        given = [line for line in given if any(text.strip() for _, text in line)]
    lines = [_answer(line, decimal_comma) for line in given]
    return None if any(not (text.strip() or c.may_be_empty) for line in given for c, text in line) else lines


def _answer(given: list[tuple[Column, str]], decimal_comma: bool) -> Json:
    return {column.name: _value(column, text, decimal_comma) for column, text in given}


@contextmanager
def _refusing(where: str) -> Iterator[None]:
    try:
        yield
    except Rejected as reason:
        raise UserError(f"{where} can't be an example: {reason} Correct it, or remove it.") from None


def _value(column: Column, text: str, decimal_comma: bool) -> Typed:
    cell = read_cell(column, text, decimal_comma)
    if not cell or column.type == "lookup":
        return cell or None
    return read_value(column, cell.replace(",", ".") if column.type in ("number", "integer") else cell)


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
