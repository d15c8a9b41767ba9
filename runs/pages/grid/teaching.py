"""Teach with these corrections: a batch's corrected rows become examples of its step, in the agent's draft."""

from collections.abc import Container
from copy import deepcopy
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction

from designer import limits
from designer.definition.base import Step
from designer.definition.checked_rows import MOST_TAUGHT, Examples, TaughtRow
from designer.definition.columns import Column
from designer.definition.traits import Fills
from designer.editor.drafts import steps_of, typed
from designer.editor.following import follow
from designer.editor.renaming import rename, renames_between
from designer.errors import Conflict, UserError
from designer.formats.tables import new_column_names
from designer.formats.tables.columns import folded
from designer.json_text import json_file
from designer.models import Agent
from designer.models.agents import AgentJson
from designer.wording import clipped, listed
from runs.engine.row_book import corrections_of
from runs.pages.grid.batches import Batch
from runs.steps.contract.rows import with_corrections
from runs.steps.typed_values import Rejected, read_cell

_MOST_CHARACTERS = 2_000  # of a cell
_MOST_OFFERED = 500  # at once: a form may have only so many fields


@dataclass(frozen=True)
class Offered:
    number: int
    example: TaughtRow
    is_new: bool
    remark: str = ""

    @property
    def shown_answer(self) -> list[str]:
        return [" | ".join(cells) for cells in zip(*self.example.answer, strict=True)]


@dataclass(frozen=True)
class Lesson:
    """The corrected rows, in the draft's present names."""

    step: Step
    known: Examples  # what it has so far
    sent: list[str]
    filled: list[str]
    rows: list[Offered]
    more: int

    @property
    def new(self) -> list[Offered]:
        return [row for row in self.rows if row.is_new]

    @property
    def has_remarks(self) -> bool:
        return any(row.remark for row in self.rows)


def readers_of(agent: Agent, user: User) -> list[str]:
    shares = agent.shares.select_related("user")
    people = {agent.owner, *(share.user for share in shares)} - {user}
    return ["everyone"] if None in people else sorted(person.get_username() for person in people if person)


def lesson_of(batch: Batch, agent: Agent) -> Lesson:
    if not batch.can_teach:
        raise UserError("Only the latest rows of a table can be taught, to a step that has columns of its own.")
    numbers, corrected = _corrected_rows(batch)
    step, fills, corrected = _in_the_draft(batch, corrected, agent.draft)
    columns = {folded(column.name): column for column in fills.columns}
    seen = set(map(folded, fills.seen or corrected.sent))
    sent = [name for name in corrected.sent if folded(name) in seen]
    filled = [name for name in corrected.filled if folded(name) in columns]
    if not (sent and filled):
        raise Conflict(
            f"In the draft, “{step.label}” no longer {'fills' if sent else 'sees'} "
            f"{listed(corrected.filled if sent else corrected.sent)}. Run the agent as it is now, and correct that run."
        )
    known = fills.examples or Examples()
    answers = {_identity(row): row.answer for row in _under(known, sent, filled)}
    rows: dict[tuple[str, ...], Offered] = {}
    unusable = []
    for number, row in zip(numbers, _under(corrected, sent, filled), strict=True):
        if reason := _why_not(row, [columns[folded(name)] for name in filled], batch.started.many):
            unusable.append(Offered(number, row, False, reason))
        elif first := rows.get(_identity(row)):
            differs = "has another answer" if first.example.answer != row.answer else "is taught once"
            unusable.append(Offered(number, row, False, f"Row {first.number:,} is the same, and {differs}"))
        elif (earlier := answers.get(_identity(row))) == row.answer:
            rows[_identity(row)] = Offered(number, row, False, "Taught already")
        else:
            rows[_identity(row)] = Offered(number, row, True, "Replaces what was taught" if earlier else "")
    offered = sorted([*rows.values(), *unusable], key=lambda row: (not row.is_new, row.number))
    more = sum(row.is_new for row in offered[_MOST_OFFERED:])
    return Lesson(step, known, sent, filled, offered[:_MOST_OFFERED], more)


@transaction.atomic
def teach(batch: Batch, numbers: Container[int | None], user: User) -> int:
    """Adds those of these rows that are new, and counts them. An open editor merges this like another tab's change."""
    if not numbers:
        raise UserError("No row is ticked. Tick the rows to teach.")
    agent = Agent.objects.select_for_update().get(pk=batch.run.agent_id)
    lesson = lesson_of(batch, agent)
    if not (rows := [row.example for row in lesson.new if row.number in numbers]):
        return 0
    known, new = lesson.known, Examples(sent=lesson.sent, filled=lesson.filled, taught=rows)
    replaced = set(map(_identity, rows))
    stays = [_identity(row) not in replaced for row in _under(known, new.sent, new.filled)]
    known = known.model_copy(update={"taught": [row for row, kept in zip(known.taught, stays, strict=True) if kept]})
    sent, filled = (
        (_joined(known.sent, new.sent), _joined(known.filled, new.filled)) if known.taught else (new.sent, new.filled)
    )
    if len(taught := _under(known, sent, filled) + _under(new, sent, filled)) > MOST_TAUGHT:
        raise UserError(
            f"A step can be taught {MOST_TAUGHT:,} rows, and this would make {len(taught):,}. Download the corrected "
            "rows, and give the step that table as its examples."
        )
    examples = Examples(table=known.table, sent=sent, filled=filled, taught=taught)
    draft = _with_examples(agent.draft, lesson.step, examples)
    # As it is exported, so that it can be imported again.
    limits.AGENT_BYTES.check(len(json_file(draft)), "With these rows, the agent")
    agent.draft = draft  # so that a file's id in a cell doesn't count as a file that this person added
    agent.save_draft(draft, agent.draft_version, user)
    return len(rows)


def _corrected_rows(batch: Batch) -> tuple[list[int], Examples]:
    """As the grid shows them, with the corrections that are not in the file yet. Only the cells that the model saw."""
    assert batch.step.fills
    filled = [column.name for column in batch.step.fills.columns]
    written = [column.name for column in batch.columns]
    places = [written.index(name) for name in new_column_names(batch.started.header, filled)]
    pending = corrections_of(batch.run, batch.span, pending=True)
    numbers, rows = [], []
    for record in batch.rows.filter(number__in=batch.corrections.values("number")).order_by("number"):
        lines = with_corrections(batch.lines_of(record), pending.get(record.number, {}), batch.columns)
        answer = [[_with_a_point(line[at], batch.columns[at]) for at in places] for line in lines]
        numbers.append(record.number)
        rows.append(TaughtRow(cells=[clipped(record.cells[at], _MOST_CHARACTERS) for at in batch.sent], answer=answer))
    return numbers, Examples(sent=[batch.labels[at] for at in batch.sent], filled=filled, taught=rows)


def _with_a_point(cell: str, column: Column) -> str:
    return cell.replace(",", ".") if column.type == "number" else cell


def _in_the_draft(batch: Batch, examples: Examples, draft: AgentJson) -> tuple[Step, Fills, Examples]:
    """Finds the step, and has the examples follow what was renamed since the run, as if they had been there."""
    before = batch.run.revision.definition
    names = renames_between(before, draft)
    # A step with no edges has no place to be known by. It is the same if no other of its type went or came.
    was, now = (
        {key for key, each in steps_of(side).items() if each.get("type") == batch.step.type} for side in (before, draft)
    )
    if was - now == {batch.step.id} and len(came := now - steps_of(before).keys()) == 1:
        names.setdefault(batch.step.id, came.pop())
    step = typed(steps_of(draft).get(names.get(batch.step.id, batch.step.id), {}))
    if not (step and step.type == batch.step.type and step.fills):
        raise Conflict(
            f"The agent's draft has no step “{batch.step.label}” any more, or its settings are malformed. "
            "Put it right in the editor, or restore an earlier version from History."
        )
    both = (_with_examples(document, step, examples) for document in (rename(before, names), draft))
    followed = steps_of(follow(*both).document)[step.id]  # type: ignore[arg-type]
    return step, step.fills, Examples(**followed[step.edited_as("examples")[0]])


def _with_examples(document: AgentJson, step: Step, examples: Examples) -> AgentJson:
    copy = deepcopy(document)
    steps_of(copy)[step.id][step.edited_as("examples")[0]] = examples.model_dump(exclude_defaults=True)
    return copy


def _under(examples: Examples, sent: list[str], filled: list[str]) -> list[TaughtRow]:
    """Its rows under these columns, with an empty cell for each that it lacks."""

    def moved(cells: list[str], old: list[str], new: list[str]) -> list[str]:
        named = dict(zip(map(folded, old), cells, strict=False))
        return [named.get(folded(name), "") for name in new]

    return [
        TaughtRow(
            cells=moved(row.cells, examples.sent, sent),
            answer=[moved(line, examples.filled, filled) for line in row.answer],
        )
        for row in examples.taught
    ]


def _joined(old: list[str], new: list[str]) -> list[str]:
    return list({folded(name): name for name in (*old, *new)}.values())


def _identity(row: TaughtRow) -> tuple[str, ...]:
    return tuple(map(folded, row.cells))


def _why_not(row: TaughtRow, columns: list[Column], many: bool) -> str:
    if not any(map(str.strip, row.cells)):
        return "The row is empty"
    may_be_empty = many or any(column.may_be_empty for column in columns)
    if not (may_be_empty or any(cell.strip() for line in row.answer for cell in line)):
        return "The answer is empty, which the model may not give"
    try:
        for line in row.answer:
            for column, cell in zip(columns, line, strict=True):
                if not column.choices_vary:
                    read_cell(column, cell)
    except Rejected as reason:
        return str(reason)
    return ""
