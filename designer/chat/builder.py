"""Answer one message: let the model edit a copy of the draft, check it, and have its problems repaired."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from django.contrib.auth.models import User
from django.db import connection

from designer.chat.context import Context
from designer.chat.edits import apply_edit, read_arguments
from designer.chat.instructions import step_type
from designer.chat.other_agents import describe_agents
from designer.chat.samples import describe_samples, with_samples
from designer.chat.setup import chat_model, refuse_small
from designer.chat.tools import READ_STEP, READ_STEP_TYPE, nested_settings
from designer.chat.work import Work
from designer.definition.account import FileOf
from designer.definition.base import Problem
from designer.definition.checked_rows import without_taught
from designer.definition.checker import Findings, examine
from designer.definition.steps import STEP_TYPES
from designer.editor.callees import callees_of
from designer.editor.drafts import steps_of, text
from designer.editor.samples import opened_samples
from designer.errors import UserError
from designer.fields import dump_json, storable
from designer.llm.client import Client, connect
from designer.llm.history import sendable
from designer.llm.target import Target, number_from_environment
from designer.llm.types import Json, Reply, RequestFailed, ToolCall
from designer.models.agents import AgentJson

MOST_REPLIES = 50
MOST_REPAIRS = 3
_MOST_REPEATS = 3
_PROBLEMS_TOLD = 20
_PATIENCE, _LOCAL_PATIENCE = 120, 900
_CALL_AS_TEXT = re.compile(r'<tool_call>|"(name|tool|function)"\s*:\s*"(set_\w+|connect|remove)"|\bset_step\s*\(')
_OTHER_MODEL = "Try again, or choose a more capable model on the Settings page."


def answer(work: Work, message: str, user: User, history: Sequence[Json] = (), attached: Sequence[str] = ()) -> None:
    """Blocks until `work` is finished, stopped or has an error. It changes no agent."""
    start = work.document
    try:
        target = chat_model()
        work.model = target.model
        samples = describe_samples(start, list(attached), user, work.note)
        context = Context(target.model, start, samples, list(history), message, work.note, agents=describe_agents(user))
        patience = number_from_environment("BRANCHLINE_CHAT_TIMEOUT")
        patience = patience or (_LOCAL_PATIENCE if target.is_local else _PATIENCE)
        check = partial(_examined, opened_samples(start, user), user)
        if not connection.in_atomic_block:
            connection.close()  # a pooled one is not held for as long as a model takes
        asyncio.run(_watched(_converse(target, context, work, check), work, patience))
    except UserError as error:
        work.error = storable(f"{error} The draft is unchanged.")
    work.add("text", work.typing)
    work.document = with_samples(start, work.document, list(attached))


async def _watched(conversation: Coroutine[Any, Any, None], work: Work, patience: int) -> None:
    task, work.heard_at = asyncio.create_task(conversation), monotonic()
    while not task.done() and not work.stop.is_set() and monotonic() - work.heard_at < patience:
        await asyncio.wait([task], timeout=0.1)
    stalled = task.cancel() and not work.stop.is_set()
    with suppress(asyncio.CancelledError):
        await task
    if stalled:
        fix = work.last_fault or "Try again, or give a slow model longer with BRANCHLINE_CHAT_TIMEOUT."
        raise UserError(f"The model gave no answer for {patience} s. {fix}")


def _examined(file_of: FileOf, user: User, document: AgentJson) -> Findings:
    """On a thread of its own, because a called agent is looked up in the database."""
    try:
        return examine(document, file_of, callees_of(None, user))
    finally:
        connection.close()


async def _converse(target: Target, context: Context, work: Work, check: Callable[[AgentJson], Findings]) -> None:
    start = work.document
    context.request(start)  # what can't fit is refused before a model is started
    found = await asyncio.to_thread(check, start)
    # The model may leave these to the user: the problems that the draft had already, and any caution.
    optional = {problem.message for problem in found.problems}
    old_cautions = {caution.message for caution in found.cautions}
    repairs, reported = 0, None
    calls: list[list[tuple[str, str]]] = []
    async with connect(target, work) as client:
        refuse_small(client.model)
        for _ in range(MOST_REPLIES):
            reply = await _ask(client, context, work)
            calls.append([(call.name, call.arguments) for call in reply.tool_calls])
            if reply.tool_calls:
                if calls[-_MOST_REPEATS - 1 :].count(calls[-1]) > _MOST_REPEATS:
                    raise UserError(f"The model kept repeating itself and did not finish. {_OTHER_MODEL}")
                work.add("text", reply.text)
                context.rounds.append(
                    [sendable(reply, "Done."), *(_carry_out(call, reply, work) for call in reply.tool_calls)]
                )
                work.activity = "Editing…"
                continue
            _close(reply, work, edited=work.document != start)
            if work.document == start:
                return
            found = await asyncio.to_thread(check, work.document)
            cautions = [caution for caution in found.cautions if caution.message not in old_cautions]
            problems: list[Problem] = [*found.problems, *cautions]
            optional |= {caution.message for caution in cautions}
            declined = work.document is reported and all(problem.message in optional for problem in problems)
            if not problems or declined or repairs == MOST_REPAIRS:
                return
            repairs, reported = repairs + 1, work.document
            for problem in problems[:_PROBLEMS_TOLD]:
                work.add("problem", problem.message)
            listed = "\n".join(f"- {problem.where}: {problem.message}" for problem in problems[:_PROBLEMS_TOLD])
            told = (
                f"The checker found problems:\n{listed}\nRepair them with the tools, then sum up all your changes for "
                "the user. If one lies outside what the user asked for, leave it and say so."
            )
            context.rounds.append([sendable(reply, "Done."), {"role": "user", "content": storable(told)}])
            work.activity = f"Repairing, round {repairs} of {MOST_REPAIRS}…"
    raise UserError(f"The model did not finish within {MOST_REPLIES} replies. Ask for less at a time.")


async def _ask(client: Client, context: Context, work: Work) -> Reply:
    while True:
        try:
            return await client.ask(context.request(work.document), work)
        except RequestFailed as error:
            if error.kind != "too_long" or not context.shrink(work.document):
                raise


def _close(reply: Reply, work: Work, *, edited: bool) -> None:
    """Takes a reply with no tool call, unless it shows that the model is not up to the job."""
    work.typing = ""
    if reply.finish == "refusal":
        raise UserError(f"The model refused: {reply.text.strip() or 'it gave no reason.'} Try other words.")
    if _CALL_AS_TEXT.search(reply.text):
        raise UserError(f"The model wrote its edits as text: it can't use tools, which the chat needs. {_OTHER_MODEL}")
    if not edited and not reply.text.strip():
        raise UserError(f"The model's reply was empty. {_OTHER_MODEL}")
    work.add("text", reply.text)
    if reply.finish == "length":
        raise UserError("The model's reply was cut off at its length limit. Ask for less at a time.")
    kinds = {kind for kind, _ in work.log}
    if "refused" in kinds and "edit" not in kinds and not reply.text.strip().endswith("?"):
        raise UserError(f"None of the model's edits could be used. {_OTHER_MODEL}")


def _carry_out(call: ToolCall, reply: Reply, work: Work) -> Json:
    try:
        arguments = read_arguments(call.arguments)
        if call.name == READ_STEP.name:
            step = steps_of(work.document).get(text(arguments.get("id")), "There is no such step.")
            result = dump_json(without_taught(step))
        elif call.name == READ_STEP_TYPE.name:
            name = text(arguments.get("type"))
            result = f"{step_type(name)}\n{nested_settings(name)}" if name in STEP_TYPES else "There is no such type."
        else:
            edit = apply_edit(work.document, call.name, arguments)
            work.document = edit.document
            work.add("edit", edit.words)
            result = f"{edit.words} {edit.advice}".strip()
    except UserError as error:
        work.add("refused", str(error))
        cut_off = " Your reply was cut off at its length limit: make fewer calls at once." * (reply.finish == "length")
        result = f"Error, so nothing was changed. {error}{cut_off}"
    return {"role": "tool", "tool_call_id": call.id, "content": storable(result)}
