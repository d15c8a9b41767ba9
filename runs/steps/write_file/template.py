"""The values for a Word template's places, and the check that each has one."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it.tree import SyntaxTreeNode

from designer.definition.account import take_account
from designer.definition.references import ROW, Reference
from designer.definition.shapes import Known, Shape
from designer.definition.steps.write_file import WriteFile
from designer.definition.template_places import Names
from designer.definition.values import FileRef, TableRef, Value, files_in
from designer.errors import UserError
from designer.formats.tables import Table, find_column
from designer.formats.writers.content import Content, blocks, text_of
from designer.formats.writers.template import Rows, WordTemplate, check_size, fill_template, read_template
from designer.formats.writers.word import cited_by_name
from designer.wording import counted, listed
from runs.steps.contract.context import StepContext
from runs.steps.contract.preflight import Ahead
from runs.steps.contract.texts import plain_text
from runs.steps.file_content import embedded, is_prose
from runs.steps.file_settings import file_value

_MOST_TOLD = 5
_MOST_LOOPED_ROWS = 500_000


def check_ahead(step: WriteFile, ahead: Ahead) -> None:
    if not ahead.knows(step.template):
        return
    file = _the_one(step, ahead.files.find(ahead.value(step.template)))
    template = read_template(ahead.files.read_bytes(file), file.name)
    names = Names.of(take_account(ahead.agent, ahead.table), step)
    unfilled = list(names.unfilled(template.tags))
    for place in template.tags.places:
        is_an_input = place.name in ahead.agent.inputs_by_name and not (place.table or names.column(place.name))
        written = str(Reference(place.name))
        if is_an_input and place not in template.tags.optional and ahead.value(written) in (None, "", []):
            unfilled.append(f"{written} has no value. Fill in that input, or put the place inside an if.")
    _refuse(template, unfilled)


def _the_one(step: WriteFile, files: list[FileRef]) -> FileRef:
    if len(files) != 1:
        raise UserError(f"“{step.label}” needs one Word file as its template, and has {counted(len(files), 'file')}.")
    check_size(files[0].size, files[0].name)
    return files[0]


def _refuse(template: WordTemplate, unfilled: list[str]) -> None:
    if unfilled:
        more = f" There are {len(unfilled) - _MOST_TOLD:,} more." if unfilled[_MOST_TOLD:] else ""
        raise UserError(f"The template {template.name} can't be filled. {' '.join(unfilled[:_MOST_TOLD])}{more}")


@dataclass
class Filler:
    """Reads the template and the tables of its loops once, for any number of files."""

    template: WordTemplate
    names: Names
    tables: list[Rows] = field(default_factory=list)
    blanks: dict[str, list[str]] = field(default_factory=dict)  # the places that stayed empty, by file

    @classmethod
    async def of(cls, step: WriteFile, ctx: StepContext, rows: Table | None = None) -> "Filler":
        file = _the_one(step, await ctx.files(file_value(ctx, step.template)))
        template = await asyncio.to_thread(read_template, await ctx.read_bytes(file), file.name)
        row = Shape.of(map(Known, rows.labels)) if rows else None
        filler = cls(template, Names(take_account(ctx.agent), step, row))
        _refuse(template, list(filler.names.unfilled(template.tags)))
        filler.tables = [await filler._rows(ctx, name) for name in template.tags.tables]
        while saved := await ctx.recall("blank", len(filler.blanks) + 1):
            filler.blanks[saved[0]] = saved[1]
        return filler

    @property
    def columns(self) -> list[str]:
        """Those of the row that the template names."""
        found = (self.names.column(place.name) for place in self.template.tags.places if not place.table)
        return list(filter(None, found))

    async def _rows(self, ctx: StepContext, name: str) -> Rows:
        reference = Reference(*name.split(".", 1))
        value = ctx.look_up(reference)
        if not files_in(value) and (result := ctx.result_of(reference.name)):
            value = list(result.files) or value
        if value is None:  # its step was skipped, or its input left out
            return Rows([])
        if len(files := files_in(value)) != 1:
            _refuse(self.template, [f"A loop goes through “{name}”, which is not one table."])
        table = await ctx.open_table(files[0])
        if table.info.rows > _MOST_LOOPED_ROWS:
            _refuse(self.template, [f"A loop can go through {_MOST_LOOPED_ROWS:,} rows. Filter “{name}” first."])
        places = enumerate(self.template.tags.places)
        at = {n: find_column(table.info.header, place.name, table.name) for n, place in places if place.table == name}
        return Rows(await asyncio.to_thread(lambda: [{n: row[at[n]] for n in at} for row in table.rows()]))

    async def fill(self, ctx: StepContext, path: Path, name: str, content: Content) -> None:
        """`content` goes in its place, or at the end if it has none."""
        tags, ending = self.template.tags, content
        values: dict[int, str | Content] = {}
        blank = []
        for number, place in enumerate(tags.places):
            if place.table:
                continue
            if self.names.is_content(place.name):
                values[number], ending = content or "", []
            elif column := self.names.column(place.name):
                values[number] = plain_text(ctx.look_up(Reference(ROW, column)))
            else:
                values[number] = await _shown(ctx, Reference(*place.name.split(".", 1)), place in tags.optional)
            if place not in tags.optional and not str(values[number]).strip():
                blank.append(place.name)
        await asyncio.to_thread(fill_template, path, self.template, values, self.tables, ending)
        if blank and name not in self.blanks:
            self.blanks[name] = blank
            # A resumed step does not fill this file again, and must still warn of it.
            ctx.remember([name, blank], "blank", len(self.blanks))

    def warn_of_blanks(self, ctx: StepContext) -> None:
        for place in dict.fromkeys(place for places in self.blanks.values() for place in places):
            files = [name for name, places in self.blanks.items() if place in places]
            ctx.warn(
                f"{Reference(place)} had no value, so it is blank in {listed(files, _MOST_TOLD)}. "
                f"If it may be, write it in the template as {{% if {place} %}}{Reference(place)}{{% endif %}}."
            )


async def _shown(ctx: StepContext, reference: Reference, is_tested: bool) -> str | Content:
    """Text takes the look of its place. Tables, and prose of more than a paragraph, become paragraphs of their own."""
    value: Value = ctx.look_up(reference)
    if is_tested and isinstance(value, TableRef) and not value.rows:
        return ""
    if files_in(value):
        return await embedded(ctx, value)
    text = plain_text(value)
    if not (is_prose(ctx, reference) and any(map(str.isalnum, text))):
        return text
    match blocks([cited_by_name(text)]):
        case [SyntaxTreeNode(type="paragraph") as paragraph]:
            return text_of(paragraph)
    return [text]
