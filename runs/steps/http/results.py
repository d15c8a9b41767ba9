"""From a reply to a step's values, file and table, or to a row's new cells.

A receipt's value holds what `keep` took from the reply, so a reply that was recorded gives the same result again.
"""

import asyncio
import codecs
import json
import math
import mimetypes
import re
from dataclasses import replace
from email.message import Message
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from designer.definition.steps.http import Http
from designer.definition.values import Figure, FileRef, Value
from designer.errors import UserError
from designer.formats.names import safe_name
from designer.limits import CELL_CHARACTERS, NESTING
from designer.outside.http import Answer
from designer.wording import clipped, filesize
from runs.steps.contract.context import StepContext
from runs.steps.contract.effects import Receipt
from runs.steps.contract.outputs import allows_files
from runs.steps.contract.results import StepResult
from runs.steps.for_each import RowOutcome, outcome_of
from runs.steps.json_values import cell, depth, first_table, table_of

_ABSENT = object()
_NEXT_PAGE = re.compile(r';\s*rel="?next\b', re.IGNORECASE)


def _headers(answer: Answer) -> Message:
    message = Message()
    for name in ("Content-Type", "Content-Disposition"):
        if name in answer.headers:
            message[name] = answer.headers[name]
    return message


def text_of(answer: Answer) -> str | None:
    """None for what is no text, such as a PDF."""
    if answer.body.startswith(b"%PDF"):
        return None
    try:
        encoding = codecs.lookup(_headers(answer).get_content_charset() or "utf-8").name
        text = answer.body.decode(encoding).removeprefix("\ufeff")
    except (LookupError, ValueError):
        return None
    return None if "\0" in text else text


async def keep(answer: Answer, url: str, step: Http, ctx: StepContext) -> Value:
    text = text_of(answer)
    kept: dict[str, Value] = {"status": answer.status}
    if text is not None and len(text) <= CELL_CHARACTERS.value:
        kept["text"] = text
    # A row's or a tool's short text needs no file beside it.
    if answer.body and ("text" not in kept or not (step.goes_through or step.tool_of)):
        name = PurePosixPath(_file_name(answer, url, step))
        # Rows often fetch files of one name, and a row's cell must say which is its own.
        own = f"{name.stem} (row {ctx.row.number}){name.suffix}" if ctx.row else name.name
        kept["file"] = await ctx.save_file(answer.body, own)
    if _NEXT_PAGE.search(answer.headers.get("Link", "")):
        ctx.notice(f"“{step.label}” fetched one page, and the server says that there are more.")
    return kept


def _file_name(answer: Answer, url: str, step: Http) -> str:
    headers = _headers(answer)
    name = safe_name(headers.get_filename() or unquote(PurePosixPath(urlsplit(url).path).name) or step.id)
    mime_type = headers.get_content_type()
    ending = ".json" if mime_type.endswith("json") else mimetypes.guess_extension(mime_type) or ""
    return name if mimetypes.guess_type(name)[0] else name + ending


def row_outcome(step: Http, receipt: Receipt) -> RowOutcome:
    if not isinstance(kept := receipt.value, dict):
        return outcome_of(receipt, [])
    file, text = kept.get("file"), kept.get("text")
    files = [file] if isinstance(file, FileRef) else []
    cells = [str(kept["status"]), files[0].name if files else str(text or "")]
    problem = str(kept.get("problem", ""))
    if step.pick and not problem:
        try:
            if files:
                raise UserError("The reply is no JSON that fits in a cell, so nothing could be picked from it.")
            document = _parsed(str(text or ""))
            found = {name: _at(document, pointer) for name, pointer in step.pick.items()}
            cells += ["" if value is _ABSENT else cell(value) for value in found.values()]
            _check_found(step, found)
        except UserError as error:
            problem = _after_sending(step) + str(error)
    return replace(outcome_of(receipt, cells, problem), files=files)


async def step_result(step: Http, ctx: StepContext, receipt: Receipt) -> StepResult:
    kept = receipt.value
    assert isinstance(kept, dict)
    if problem := kept.get("problem"):
        raise UserError(f"{problem} As it was answered, this run does not send it again.")
    file = kept["file"] if isinstance(kept.get("file"), FileRef) else None
    assert file is None or isinstance(file, FileRef)
    content = str(kept["text"]) if "text" in kept or not file else await ctx.read_bytes(file)
    try:
        picked, rows = await asyncio.to_thread(_read, step, content)
        table = await table_of(rows, step, ctx)
    except UserError as error:
        raise UserError(_after_sending(step) + str(error)) from None
    data: dict[str, Value] = {"status": kept["status"], **picked}
    files = [file] if file and allows_files(ctx.agent.outputs_from(step.id)) else []
    data |= {"file": file} if file and not files else {}  # later steps may still refer to it
    if file and "text" not in kept:
        return StepResult(f"Fetched {file.name} ({filesize(file.size)}).", file, files, table, data)
    return StepResult((str(kept["text"]).strip() and str(kept["text"])) or receipt.message, None, files, table, data)


def _read(step: Http, content: str | bytes) -> tuple[dict[str, Value], list[dict[str, Any]] | None]:
    """The picked values, and the first list of objects among them or else the reply, if it is one."""
    try:
        document = _parsed(content)
    except UserError:
        if step.pick:
            raise
        return {}, None
    picked = {name: _at(document, pointer) for name, pointer in step.pick.items()}
    _check_found(step, picked)
    for name, value in picked.items():
        NESTING.check(depth(value), f"The value “{name}”")
    return picked, first_table([*picked.values(), document])


def _after_sending(step: Http) -> str:
    return "It was sent and accepted. " if step.has_effects else ""


def _parsed(content: str | bytes) -> Any:
    def number(written: str) -> Any:
        return Figure(written) if math.isfinite(float(written)) else written

    try:
        return json.loads(content, parse_float=number, parse_constant=str)
    except (ValueError, RecursionError):
        start = clipped(" ".join(content[:200].split()), 80) if isinstance(content, str) else ""
        seen = f" It starts: {start}" if start else ""
        raise UserError(f"The reply is not JSON, so nothing could be picked from it.{seen}") from None


def _at(document: Any, pointer: str) -> Any:
    for written in pointer.split("/")[1:]:
        key = written.replace("~1", "/").replace("~0", "~")
        if isinstance(document, dict):
            document = document.get(key, _ABSENT)
        elif isinstance(document, list) and key.isdecimal() and int(key) < len(document):
            document = document[int(key)]
        else:
            return _ABSENT
    return document


def _check_found(step: Http, found: dict[str, Any]) -> None:
    if absent := [f"{step.pick[name]} (for “{name}”)" for name, value in found.items() if value is _ABSENT]:
        raise UserError(f"The reply has nothing at {', '.join(absent)}.")
