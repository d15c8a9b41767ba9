"""A tool node as the model sees it: its parameters before a call, and its result after."""

from designer.definition.base import Step
from designer.llm.portable_schemas import portable_schema
from designer.llm.tokens import estimate_tokens
from designer.llm.types import Json, Tool, strict_object
from designer.wording import clipped, counted
from runs.steps.agent.work import open_file_settings
from runs.steps.asking import prompt_room
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult
from runs.steps.contract.texts import text_of_file

_LONGEST_SETTING = 300
_FIRST_LINES = 1_000  # in characters


def describe_tool(tool: Step) -> Tool:
    schema = type(tool).model_json_schema()
    optional = tool.optional_arguments()
    parameters = {
        name: portable_schema(schema["properties"][name], schema.get("$defs", {})) for name in tool.missing() + optional
    }
    for name in open_file_settings(tool):
        one: Json = {"type": "string", "description": "The id of a file"}
        parameters[name] = one if name in tool.edited_as("source") else parameters[name] | {"items": one}
    for name in optional:
        parameters[name]["description"] = f"{parameters[name].get('description', '')} May be empty.".strip()
    fixed = clipped(tool.assignment, _LONGEST_SETTING)
    words = [tool.name and f"{tool.name}.", tool.purpose, fixed and f"It is set up for this: {fixed}"]
    return Tool(tool.id, " ".join(filter(None, words)), strict_object(parameters))


async def describe_result(ctx: StepContext, result: StepResult) -> str:
    lines = [result.text, *(f"Warning: {warning}" for warning in result.warnings)]
    lines += [f"Made the file {file.name} (id {file.id})." for file in result.files]
    if table := result.table:
        tokens = min(prompt_room(await ctx.model()) // 5, 8_000)
        text = await text_of_file(ctx, table.file, most=tokens * 8)
        heading = f"Its table has {counted(table.rows, 'row')} (id {table.file.id})."
        if estimate_tokens(text) <= tokens:
            lines.append(f"{heading}\n{text}")
        else:
            start = text[:_FIRST_LINES]
            lines.append(f"{heading} It is too long to show, so count nothing from it. It starts:\n{start}\n…")
    return "\n".join(filter(None, lines))
