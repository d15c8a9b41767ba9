"""An agent step's typed fields."""

from dataclasses import dataclass

from designer.definition.columns import Column
from designer.definition.steps.agent import AgentStep
from designer.errors import UserError
from designer.files.documents.document import unpaged
from designer.files.tables import find_column
from designer.llm.types import Json, Reply
from runs.engine.context import StepContext
from runs.steps.asking import json_of
from runs.steps.typed_values import Typed, cell_text, describe, object_schema, read_object

_LONGEST_MASTER_LIST = 2_000


@dataclass(frozen=True)
class Fields:
    columns: list[Column]

    @classmethod
    async def of(cls, step: AgentStep, ctx: StepContext) -> "Fields":
        return cls([await _with_candidates(ctx, field) if field.type == "lookup" else field for field in step.fields])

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

    def read(self, reply: Reply, given_text: str) -> tuple[str, dict[str, Typed]]:
        """The fields as lines of text, and by name. Raises Rejected."""
        quoted = any(field.type == "quote" for field in self.columns)
        values = read_object(self.columns, json_of(reply), unpaged("txt", given_text) if quoted else None)
        return "\n".join(f"{name}: {cell_text(value)}".rstrip() for name, value in values.items()), values


async def _with_candidates(ctx: StepContext, field: Column) -> Column:
    files = await ctx.files(ctx.value(field.table))
    if not files:
        raise UserError(f"The master list of the field “{field.name}” is missing. Give the run that table.")
    table = await ctx.open_table(files[0])
    if table.info.rows > _LONGEST_MASTER_LIST:
        raise UserError(
            f"An agent step shows the model a whole master list, of {_LONGEST_MASTER_LIST:,} rows at most, and "
            f"{table.name} has {table.info.rows:,}. Use a lookup column in a Batch transform."
        )
    column = find_column(table.info.header, field.column, table.name)
    return field.model_copy(update={"choices": list(dict.fromkeys(row[column] for row in table.rows() if row[column]))})
