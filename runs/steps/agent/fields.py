"""An agent step's typed fields."""

import asyncio
from dataclasses import dataclass

from designer.definition.columns import Column
from designer.definition.steps.agent import AgentStep
from designer.definition.values import files_in
from designer.errors import UserError
from designer.formats.documents.document import unpaged
from designer.formats.tables import find_column
from designer.llm.types import Json, Reply
from runs.steps.asking import json_of, prompt_room
from runs.steps.column_references import resolved_columns
from runs.steps.contract.context import StepContext
from runs.steps.file_settings import file_value
from runs.steps.typed_values import Typed, describe, object_schema, read_object

_MOST_NAMES_SHOWN = 200


@dataclass(frozen=True)
class Fields:
    columns: list[Column]

    @classmethod
    async def of(cls, step: AgentStep, ctx: StepContext) -> "Fields":
        fields = await resolved_columns(step.fields, ctx)
        return cls([await _with_candidates(step, ctx, f) if f.type == "lookup" else f for f in fields])

    @property
    def schema(self) -> Json | None:
        return object_schema(self.columns) if self.columns else None

    @property
    def instruction(self) -> str:
        if not self.columns:
            return ""
        as_choice = {"type": "choice", "optional": True}  # so that a lookup's candidates are listed
        shown = [field.model_copy(update=as_choice) if field.type == "lookup" else field for field in self.columns]
        return f"Give your final reply as one JSON object with these fields:\n{describe(shown)}"

    def read(self, reply: Reply, given_text: str) -> dict[str, Typed]:
        """Raises Rejected."""
        quoted = any(field.type == "quote" for field in self.columns)
        return read_object(self.columns, json_of(reply), unpaged("txt", given_text) if quoted else None)


async def _with_candidates(step: AgentStep, ctx: StepContext, field: Column) -> Column:
    files = await ctx.files(file_value(ctx, field.table))
    if not files:
        raise UserError(f"The master list of the field “{field.name}” is missing. Give the run that table.")
    table = await ctx.open_table(files[0])
    column = find_column(table.info.header, field.column, table.name)
    names = await asyncio.to_thread(lambda: list(dict.fromkeys(row[column] for row in table.rows() if row[column])))
    if len(names) > _MOST_NAMES_SHOWN:
        from runs.steps.master_list import MasterList

        given = {file.id for file in files_in(ctx.pieces(step.prompt))}
        prompt = await ctx.prompt(step.prompt, prompt_room(await ctx.model()), given)
        names = await asyncio.to_thread(lambda: MasterList(names).mentioned_in(prompt).candidates)
        ctx.note(
            f"“{field.name}” is chosen among the names in {table.name} that the prompt most nearly mentions.",
            candidates=names,
        )
    return field.model_copy(update={"choices": names})
