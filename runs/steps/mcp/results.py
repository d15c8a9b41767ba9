"""From a tool's reply to a step's result, or to a row's new cells, by way of what its receipt keeps."""

import json
import mimetypes
from dataclasses import replace
from typing import Any

from designer.definition.base import Step
from designer.definition.steps.mcp import Mcp
from designer.definition.values import Value, files_in
from designer.errors import UserError
from designer.formats.names import safe_name, unused_name
from designer.limits import CELL_CHARACTERS, NESTING
from designer.outside.mcp.values import McpTool, Reply
from designer.wording import clipped, listed
from runs.steps.contract.context import StepContext
from runs.steps.contract.effects import Receipt
from runs.steps.contract.outputs import allows_files
from runs.steps.contract.results import StepResult
from runs.steps.for_each import RowOutcome, outcome_of
from runs.steps.json_values import cell, depth, first_table, table_of

# Pages and the engine give these names a meaning, which a server's values must not borrow by chance.
_OUR_NAMES = ("sources", "passages", "evidence", "coverage", "reading", "path", "parts", "file", "failed", "rows")


async def keep(reply: Reply, step: Mcp, ctx: StepContext, tag: str) -> dict[str, Value]:
    """`tag` starts the name of each file, so that those of different rows differ."""
    taken: set[str] = set()
    if reply.is_error:
        return {
            "problem": f"The tool “{step.tool}” failed: {clipped(reply.text.strip(), 1_000) or 'it gave no reason.'}"
        }
    if depth(reply.structured) > NESTING.value:
        return {"problem": str(NESTING.exceeded("The tool’s reply"))}

    async def save(content: bytes, name: str) -> Value:
        taken.add((name := unused_name(safe_name(tag + safe_name(name)), taken)).casefold())
        return await ctx.save_file(content, name)

    files = []
    for file in reply.files:
        name = file.name or step.tool
        ending = "" if mimetypes.guess_type(name)[0] else mimetypes.guess_extension(file.mime_type.partition(";")[0])
        files.append(await save(file.content, name + (ending or "")))
    text = reply.text or ("" if reply.structured is None else json.dumps(reply.structured, ensure_ascii=False))
    if len(text) > CELL_CHARACTERS.value:
        files.append(await save(text.encode(errors="replace"), f"{step.tool}.txt"))
        text = f"The reply has {len(text):,} characters, so it is in {files_in(files)[-1].name}."
    return {"text": text, "structured": reply.structured, "files": files, "unread": [*reply.unread]}


def value_names(step: Mcp, tool: McpTool) -> list[str]:
    return step.values or [name for name in tool.values if name != "response"]


def wanted_values(step: Mcp, steps: list[Step]) -> list[str]:
    """Those that it keeps, and those that other steps refer to."""
    found = (each for other in steps for each in other.references())
    named = (each.part.partition(".")[0] for each in found if each.name == step.id and each.part)
    return [*step.values, *(name for name in dict.fromkeys(named) if name not in step.gives() and step.gives_more)]


def check_values(wanted: list[str], given: list[str], tool: str) -> None:
    if absent := [name for name in wanted if name not in given]:
        has = f"It gives {listed(given, 30)}." if given else "It gives no structured values: use its text."
        raise UserError(f"The tool “{tool}” gives no value {listed(absent)}. It may have changed. {has}")


def _values(kept: dict[str, Any], tool: McpTool, wanted: list[str]) -> dict[str, Any]:
    values = kept["structured"] if isinstance(kept["structured"], dict) else {}
    optional = [
        name for name, each in tool.values.items() if not each.required and isinstance(kept["structured"], dict)
    ]
    check_values(wanted, [*values, *optional], tool.name)
    return values


def _unread(kept: dict[str, Any]) -> str:
    return f"The server did not hand over {listed(kept['unread'], 5)}." if kept["unread"] else ""


def _after_sending(step: Mcp, error: UserError) -> str:
    return f"The call was carried out. {error}" if step.has_effects else str(error)


def row_outcome(step: Mcp, tool: McpTool, receipt: Receipt) -> RowOutcome:
    kept: Any = receipt.value
    if not kept or "problem" in kept:
        return outcome_of(receipt, [], kept["problem"] if kept else "")
    names, files = value_names(step, tool), files_in(kept["files"])
    cells = ["\n".join(filter(None, [kept["text"], *(file.name for file in files)]))]
    try:
        values = _values(kept, tool, names)
        more = [cell(values.get(name)) for name in names]
        CELL_CHARACTERS.check(max(map(len, more), default=0), "A value of the reply")
        outcome = outcome_of(receipt, cells + more, _unread(kept))
    except UserError as error:
        outcome = outcome_of(receipt, cells, _after_sending(step, error))
    return replace(outcome, files=files)


async def step_result(step: Mcp, tool: McpTool, ctx: StepContext, receipt: Receipt) -> StepResult:
    kept: Any = receipt.value
    if problem := kept.get("problem"):
        raise UserError(
            f"{problem} As it was answered, this run does not send it again." if step.has_effects else problem
        )
    wanted, files = wanted_values(step, ctx.agent.steps), files_in(kept["files"])
    try:
        values = _values(kept, tool, wanted)
        table = await table_of(first_table([kept["structured"], *values.values()]), step, ctx)
    except UserError as error:
        raise UserError(_after_sending(step, error)) from None
    if unread := _unread(kept):
        ctx.warn(unread)
    data = {name: each for name, each in values.items() if name in wanted or not (step.values or name in _OUR_NAMES)}
    data |= {"file": files[0], "parts": files} if files else {}
    delivered = files if allows_files(ctx.agent.outputs_from(step.id)) else []
    said = f"The tool gave {listed([file.name for file in files])}." if files else "The tool gave nothing back."
    text = kept["text"] if kept["text"].strip() else said
    return StepResult(text, files=delivered, table=None if step.tool_of else table, data=data)
