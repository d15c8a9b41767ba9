"""Runs one step or tool call and writes its trace events. A cached result is used if there is one."""

import asyncio
import errno
import logging
import sqlite3
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from designer.definition.base import Step
from designer.definition.traits import Reuse
from designer.definition.values import fingerprint, public
from designer.errors import UserError
from designer.operations.write_queue import sqlite_code
from runs.engine.context import RunContext
from runs.engine.outputs import unheeded_rejection
from runs.engine.state import RunState
from runs.journal.database import is_outage, query
from runs.journal.events import (
    Began,
    CheckFailed,
    StepFinished,
    StepResumed,
    StepStarted,
    StepWaiting,
    ToolFinished,
    ToolStarted,
    ToolWaiting,
)
from runs.journal.trace import read_last
from runs.steps.contract.calls import Calling
from runs.steps.contract.context import StepContext
from runs.steps.contract.conventions import conventions_of
from runs.steps.contract.outputs import mismatches
from runs.steps.contract.questions import SentBack, Waiting
from runs.steps.contract.results import Feedback, StepResult
from runs.steps.contract.runner import held_notice, runner_of
from runs.steps.contract.tools import filled_in

logger = logging.getLogger(__name__)


def explain(error: BaseException) -> str:
    """The error message for the user. An unexpected exception is also logged with its traceback."""
    if isinstance(error, UserError):
        return str(error)
    no_room = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if no_room or sqlite_code(error) == sqlite3.SQLITE_FULL:
        return "The disk is full, so nothing more could be saved. Free some space, then resume the run."
    if is_outage(error):
        return "The database could not be reached for two minutes. What was saved before is kept: resume the run."
    logger.error("A run failed unexpectedly", exc_info=error)
    return f"Branchline met an error of its own ({type(error).__name__}). Finished work is kept; the log has details."


def step_key(state: RunState, step: Step, feedback: list[Feedback]) -> str:
    """The step's cache key. It changes exactly when the step's result might."""
    agent = state.agent
    steps = [step, *agent.tools_of(step.id)]
    promised = [(output.name, output.format, output.description) for output in agent.outputs_from(step.id)]
    reviewed = state.scope.results.get(step.reviews)
    return fingerprint(
        [each.settings() for each in steps],
        state.scope.used_by(*steps),
        promised if step.follows_outputs else None,
        [item.comment for item in feedback],
        reviewed and [reviewed.text, reviewed.files, reviewed.table],
        *(conventions_of(agent, state.scope.look_up).items() if step.reads_values else ()),
        *(state.scope.everything(agent.upstream(each.id)) for each in steps if each.reads_any_value),
    )


async def perform_step(state: RunState, step: Step, feedback: list[Feedback]) -> StepResult:
    ctx = _context(state, step, step_key(state, step, feedback), feedback)
    return await _perform(state, step, ctx)


def _context(state: RunState, step: Step, key: str, feedback: list[Feedback], repeat: int = 0) -> RunContext:
    return RunContext(state, step, key, feedback, _ToolCalls(state, key), repeat)


class _Call(NamedTuple):
    parent: str  # the span in which the tool was called
    arguments: dict[str, Any]


class _ToolCalls:
    """The tool calls of one step.

    If a call's result may not be reused, its cache key includes a repeat count. Each repeat then really runs, while a
    resumed step counts from zero again and finds its cached results.
    """

    def __init__(self, state: RunState, caller_key: str) -> None:
        self._state, self._caller_key = state, caller_key
        self._answered: Counter[str] = Counter()

    def _context(self, step: Step) -> RunContext:
        key = step_key(self._state, step, [])
        repeat = self._answered[key]
        if not step.may_reuse(Reuse.AS_TOOL):
            key = fingerprint(key, self._caller_key, repeat)
        return _context(self._state, step, key, [], repeat)

    async def has_run(self, tool: Step, arguments: dict[str, Any]) -> bool:
        step, _ = filled_in(tool, arguments)
        ctx = self._context(step)
        return await self._state.journal.saved_result(ctx.key) is not None and await _is_in_trace(
            self._state, step, ctx
        )

    async def run(self, tool: Step, arguments: dict[str, Any], span: str) -> StepResult:
        step, allowed = filled_in(tool, arguments)
        result = await _perform(self._state, step, self._context(step), _Call(span, allowed))
        self._answered[step_key(self._state, step, [])] += 1
        return result


def _beginning(state: RunState, step: Step, span: str, call: _Call | None) -> Began:
    name, inputs = step.label, public(state.scope.used_by(step))
    if call:
        return ToolStarted(
            span=span, parent=call.parent, step_type=step.type, name=name, inputs=inputs, arguments=call.arguments
        )
    resumed = state.run.steps.get(step.id) in ("running", "waiting", "stopped", "failed")
    return (StepResumed if resumed else StepStarted)(span=span, step_type=step.type, name=name, inputs=inputs)


async def _perform(state: RunState, step: Step, ctx: RunContext, call: _Call | None = None) -> StepResult:
    parent = call.parent if call else None

    def finish(
        status: str, error: str | None = None, result: dict[str, Any] | None = None, reused: bool | None = None
    ) -> None:
        state.set_status(step.id, status)
        kind = ToolFinished if call else StepFinished
        ended = kind(span=ctx.span, parent=parent, status=status, error=error, result=result, reused=reused)
        state.journal.emit(ended.for_step(step.id))

    saved = await state.journal.saved_result(ctx.key)
    if saved is not None and await _is_in_trace(state, step, ctx):
        return StepResult.from_stored(saved)

    state.journal.emit(_beginning(state, step, ctx.span, call).for_step(step.id))
    state.set_status(step.id, "running")
    try:
        result = StepResult.from_stored(saved) if saved is not None else await _run_and_check(state, step, ctx)
    except Calling:
        raise  # it is still running
    except (Waiting, SentBack):
        state.set_status(step.id, "waiting")
        state.journal.emit((ToolWaiting if call else StepWaiting)(span=ctx.span, parent=parent).for_step(step.id))
        raise
    except asyncio.CancelledError:
        halt = state.gate.halt
        blamed = halt and halt.step in (step.id, *(tool.id for tool in state.agent.tools_of(step.id)))
        if halt and blamed:
            finish("failed", error=halt.reason)
        else:
            finish("stopped")
        raise
    except Exception as error:
        reason = explain(_first(error))
        finish("failed", error=reason)
        if call and not isinstance(_first(error), UserError):
            # The model did not cause this error and can't fix it, so the agent step must not continue.
            raise StepCrashed(reason) from None
        raise UserError(reason) from None
    state.journal.save_result(ctx.key, step.id, result.to_stored(), whole_step=True, unfinished=result.unfinished)
    finish("completed", result=result.to_public(), reused=saved is not None)
    await state.journal.flush()
    return result


async def _is_in_trace(state: RunState, step: Step, ctx: RunContext) -> bool:
    """Whether the trace's latest result is the cached one. It isn't after a correction has been undone."""
    if state.run.steps.get(step.id) != "completed":
        return False
    if step.tool_of:
        return True
    last = await query(lambda: read_last(state.run.events.filter(step=step.id), StepFinished))
    return last is None or last.span == ctx.span


class StepCrashed(Exception):
    """A tool failed for a reason that its agent can do nothing about."""


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return UserError(str(error)) if isinstance(error, StepCrashed) else error


async def _held_back(step: Step, ctx: StepContext) -> StepResult:
    return StepResult(text=f"“{step.label}” was not carried out.", excused=True)


async def _run_and_check(state: RunState, step: Step, ctx: RunContext) -> StepResult:
    runner = runner_of(step)
    may_send = step.has_effects or state.agent.steps_by_id[step.id].may_send  # only that one knows whom it calls
    if may_send and (no := unheeded_rejection(state.agent, state.scope.results, step.tool_of or step.id)):
        # Checked before the step runs, because a send can't be withheld afterwards as an output can.
        ctx.warn(f"“{step.label}” sent nothing, because the answer to “{no.label}” was to reject.")
        result = await _held_back(step, ctx)
    elif step.has_effects and state.holds_effects:
        if not runner.tells_if_held:
            ctx.notice(held_notice(step))
        result = await (runner.dry_run or _held_back)(step, ctx)
    else:
        result = await runner.run(step, ctx)
    if not result.excused and (wrong := mismatches(ctx.agent.outputs_from(step.id), result)):
        ctx.emit(CheckFailed(reasons=wrong))
        raise UserError(" ".join(wrong))
    return replace(result, warnings=list(dict.fromkeys([*result.warnings, *ctx.warnings])))
