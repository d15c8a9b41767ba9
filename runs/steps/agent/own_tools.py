"""The three tools that every agent step has."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, NamedTuple

from designer.definition.steps.write_file import SHEET_RULES, Sheets
from designer.definition.values import FileRef, TableRef
from designer.errors import UserError
from designer.formats.names import name_part
from designer.formats.tables import TableWriter
from designer.llm.replies import read_json
from designer.llm.types import Json, Tool, strict_object
from runs.steps.agent.work import Work
from runs.steps.contract.context import StepContext
from runs.steps.file_content import model_content
from runs.steps.typed_values import cell_text
from runs.steps.write_file import save

_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,8}$")
_TEXT: Json = {"type": "string"}
_TEXTS: Json = {"type": "array", "items": _TEXT}


class OwnTool(NamedTuple):
    tool: Tool
    # Gives what was made, and what to tell the model.
    carry_out: Callable[[StepContext, Work, Json], Awaitable[tuple[FileRef | TableRef | str, str]]]


async def _save_file(ctx: StepContext, work: Work, arguments: Json) -> tuple[FileRef, str]:
    name, content = _as_text(arguments, "name"), _as_text(arguments, "content")
    if not _EXTENSION.search(name.strip()):  # a title, which is not worth another turn
        name = f"{name_part(name) or 'document'}.docx"
    named = {alias: work.handles[file_id] for alias, file_id in work.aliases.items()}
    tables = work.handles | {alias: handle for alias, handle in named.items() if isinstance(handle, TableRef)}
    file = await save(ctx, name, await model_content(ctx, content, tables), work.sheets)
    return file, f"Saved {file.name} (id {file.id})."


async def _save_table(ctx: StepContext, work: Work, arguments: Json) -> tuple[TableRef, str]:
    header, rows = _read_table(_as_list(arguments, "columns"), _as_list(arguments, "rows"))
    with TableWriter(ctx.scratch_path(".csv"), header, new_from=0) as writer:
        for row in rows:
            writer.write(row)
        written = writer.finish()
    title = next((output.name for output in work.outputs if output.format == "table"), "")
    table = await ctx.save_table(written, f"{name_part(title) or 'table'}.csv")
    return table, f"Saved the table (id {table.file.id}). Rows: {table.rows:,}."


async def _report_warning(ctx: StepContext, work: Work, arguments: Json) -> tuple[str, str]:
    return _as_text(arguments, "message").strip(), "The user will see the warning. Now give your final reply."


OWN_TOOLS = {
    name: OwnTool(Tool(name, description, strict_object(parameters)), carry_out)
    for name, description, parameters, carry_out in (
        (
            "save_file",
            "Save a file for the user. The name ends in .docx, .xlsx, .csv, .md or .txt. The content is Markdown. "
            "To include an existing table, write its id in double braces on a line of its own: never retype it. "
            'A fenced block tagged chart draws one: {"type": "bar", "table": ID, "x": COLUMN, "y": [COLUMN]}, with '
            "bar, line or pie. There are no pictures.",
            {"name": _TEXT, "content": _TEXT},
            _save_file,
        ),
        (
            "save_table",
            "Save a table for the user. Each row is a list with one cell for each column.",
            {"columns": _TEXTS, "rows": {"type": "array", "items": _TEXTS}},
            _save_table,
        ),
        (
            "report_warning",
            "Only if you can't do what was asked: tell the user what is not delivered, and why. "
            "You can do nothing but write and call these tools, so never say that you sent or looked up anything else.",
            {"message": _TEXT},
            _report_warning,
        ),
    )
}


def own_tools(sheets: Sheets) -> list[Tool]:
    save_file, *others = (own.tool for own in OWN_TOOLS.values())
    return [replace(save_file, description=f"{save_file.description} In .xlsx, {SHEET_RULES[sheets]}."), *others]


def _as_text(arguments: Json, name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise UserError(f"The argument “{name}” must be some text, and not empty.")
    return value


def _as_list(arguments: Json, name: str) -> list[Any]:
    value = arguments.get(name, [] if name == "columns" else None)
    if isinstance(value, str):  # small models write the list as text
        try:
            value = read_json(value)
        except ValueError:
            value = [part.strip() for part in value.split(",")] if name == "columns" else None
    if not isinstance(value, list):
        raise UserError(f"The argument “{name}” must be a list.")
    return value


def _read_table(columns: list[Any], rows: list[Any]) -> tuple[list[str], list[list[str]]]:
    header = [_cell(column.get("name") if isinstance(column, dict) else column) for column in columns]
    header = header or list(dict.fromkeys(key for row in rows if isinstance(row, dict) for key in row))
    if not any(name.strip() for name in header):
        raise UserError("The argument “columns” must list the names of the columns.")
    folded = [name.strip().casefold() for name in header]
    table = []
    for number, row in enumerate(rows, 1):
        if isinstance(row, dict):
            given = {key.strip().casefold(): value for key, value in row.items()}
            if unknown := [key for key in row if key.strip().casefold() not in folded]:
                raise UserError(f"Row {number} has “{unknown[0]}”, which is not among the columns.")
            row = [given.get(name) for name in folded]
        cells = [_cell(value) for value in (row if isinstance(row, list) else [row])]
        if len(cells) > len(header):
            raise UserError(f"Row {number} has {len(cells)} cells, but there are {len(header)} columns.")
        table.append(cells + [""] * (len(header) - len(cells)))
    return header, table


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return cell_text([_cell(item) for item in value] if isinstance(value, list) else value)
