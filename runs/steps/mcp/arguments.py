"""From a step's settings to the arguments that the tool's schema asks for. A cell is text, whatever it holds."""

import asyncio
import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry

from designer.definition.references import sole_reference, split
from designer.definition.steps.mcp import Mcp
from designer.definition.values import FileRef, TableRef, Value, public
from designer.errors import UserError
from designer.limits import REQUEST_BYTES
from designer.outside.mcp.values import Json, McpTool, Parameter, parameters_of
from designer.wording import clipped, listed
from runs.steps.contract.context import StepContext
from runs.steps.contract.scalars import read_boolean, read_number
from runs.steps.contract.texts import plain_text, whole_text

_ANYTHING = Parameter("", {}, False)


def check_names(tool: McpTool, names: Collection[str], *, complete: bool) -> None:
    if unknown := [name for name in names if not tool.takes(name)]:
        takes = f"It takes {listed(list(tool.parameters), 30)}." if tool.parameters else "It takes none."
        raise UserError(f"The tool “{tool.name}” has no argument {listed(unknown)}. It may have changed. {takes}")
    missing = [name for name, each in tool.parameters.items() if each.required and name not in names]
    if missing and complete:
        raise UserError(f"The tool “{tool.name}” needs {listed(missing)}. Fill that in.")


async def arguments_for(step: Mcp, tool: McpTool, ctx: StepContext) -> Json:
    arguments = step.chosen | await _members(step.arguments, tool.input_schema, ctx)
    check_names(tool, arguments, complete=True)
    encoded = json.dumps(arguments, ensure_ascii=False).encode(errors="replace")
    REQUEST_BYTES.check(len(encoded), "The call")
    plain: Json = json.loads(encoded)
    _check_schema(tool, plain)
    return plain


async def _members(written: Json, schema: Json, ctx: StepContext) -> Json:
    """An optional one that comes out empty is left out."""
    parameters, members = parameters_of(schema), {}
    for name, each in written.items():
        parameter = parameters.get(name)
        try:
            value = await _resolved(each, parameter or _ANYTHING, ctx)
        except UserError as error:
            raise UserError(f"The argument “{name}”: {error}") from None
        if value not in (None, "") or not parameter or parameter.required:
            members[name] = value
    return members


async def _resolved(written: Any, parameter: Parameter, ctx: StepContext) -> Any:
    """Only what the designer wrote comes here, so every reference in it is looked up."""
    if isinstance(written, dict):
        return await _members(written, parameter.shape, ctx)
    if isinstance(written, list):
        return [await _resolved(each, parameter.item, ctx) for each in written]
    if not isinstance(written, str):
        return await _fitted(written, parameter, ctx)
    if reference := sole_reference(written):
        return await _fitted(ctx.look_up(reference), parameter, ctx)
    if parameter.is_json:
        return await _filled_json(written, parameter, ctx)
    pieces = [piece if isinstance(piece, str) else ctx.look_up(piece) for piece in split(written)]
    return await _fitted(await whole_text(ctx, pieces), parameter, ctx)


async def _filled_json(written: str, parameter: Parameter, ctx: StepContext) -> Any:
    """JSON as it was typed. It is read before its references are filled in, so no value can add a key or an item."""
    if not written.strip():
        return None
    try:
        shape = json.loads(written)
    except (ValueError, RecursionError):
        example = '["a", "{{row.name}}"]' if "array" in parameter.types else '{"name": "{{row.name}}"}'
        raise UserError(f"It must be JSON, with any reference inside quotes, as in {example}.") from None
    if not isinstance(shape, dict | list):
        raise UserError("It must be a JSON list or object.")
    return await _resolved(shape, parameter, ctx)


async def _fitted(value: Value, parameter: Parameter, ctx: StepContext) -> Any:
    types = parameter.types
    if isinstance(value, TableRef) and "array" in types:
        REQUEST_BYTES.check(value.file.size, value.file.name)
        table = await ctx.open_table(value.file)
        return await asyncio.to_thread(lambda: [dict(zip(table.labels, row, strict=True)) for row in table.rows()])
    if isinstance(value, FileRef | TableRef) or ("string" in types and len(types) == 1):
        return value if isinstance(value, str) else await whole_text(ctx, [value])
    if isinstance(value, list):
        return [await _fitted(each, parameter.item, ctx) for each in value]
    if not isinstance(value, str) or not types or "string" in types:
        return public(value)
    if not value.strip():
        return None
    if types & {"array", "object"}:
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    if types & {"number", "integer"}:
        return read_number(value)
    return read_boolean(value) if "boolean" in types else plain_text(value)


def _check_schema(tool: McpTool, arguments: Json) -> None:
    """So that a call which could only be refused is not counted as sent."""
    error = None
    with suppress(Exception):  # a schema that we can't follow is left to its server
        # With its own registry, it fetches no address that a `$ref` names.
        validator = validator_for(tool.input_schema, Draft202012Validator)(tool.input_schema, registry=Registry())
        error = best_match(validator.iter_errors(arguments))
    if error:
        where = ".".join(map(str, error.absolute_path))
        subject = f"The argument “{where}” doesn’t" if where else "The arguments don’t"
        raise UserError(f"{subject} fit the tool “{tool.name}”: {clipped(error.message, 300)}.")
