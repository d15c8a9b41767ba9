"""Running one step or tool call: its saved result first, else its runner, with the trace around it."""

import asyncio
import errno
import logging
from dataclasses import replace
from typing import Any

from designer.definition.base import Step
from designer.definition.values import fingerprint, public
from designer.errors import UserError
from runs.engine.context import RunContext
from runs.engine.state import RunState
from runs.journal.database import query
from runs.journal.events import NewEvent
from runs.steps import runner_of
from runs.steps.contract.conventions import conventions_of
from runs.steps.contract.outputs import mismatches
from runs.steps.contract.questions import SentBack, Waiting
from runs.steps.contract.results import Feedback, StepResult
from runs.steps.contract.tools import filled_in

logger = logging.getLogger(__name__)


def explain(error: BaseException) -> str:
    """Why something failed, for the user. What we did not foresee is logged with its traceback."""
    if isinstance(error, UserError):
        return str(error)
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "disk is full" in str(error):
        return "The disk is full, so nothing more could be saved. Free some space, then resume the run."
    logger.error("A run failed unexpectedly", exc_info=error)
    return f"Branchline met an error of its own ({type(error).__name__}). Finished work is kept; the log has details."


def step_key(state: RunState, step: Step, feedback: list[Feedback]) -> str:
    """Changes exactly when the step's result might."""
    agent = state.agent
    steps = [step, *agent.tools_of(step.id)]
    promised = [(output.name, output.format, output.description) for output in agent.outputs_from(step.id)]
    reviewed = state.scope.results.get(getattr(step, "review", ""))
    return fingerprint(
        [each.settings() for each in steps],
        state.scope.used_by(*steps),
        promised if step.type == "agent" else None,
        [item.comment for item in feedback],
        reviewed and [reviewed.text, reviewed.files, reviewed.table],
        *(
            conventions_of(agent, state.scope.look_up).items()
            if getattr(runner_of(step), "READS_VALUES", False)
            else ()
        ),
    )


async def perform_step(state: RunState, step: Step, feedback: list[Feedback]) -> StepResult:
    ctx = RunContext(state, step, step_key(state, step, feedback), feedback)
    return await _perform(state, step, ctx, "step", {"parent": None})


async def tool_has_run(state: RunState, tool: Step, arguments: dict[str, Any]) -> bool:
    """If so, `perform_tool` gives its saved result and adds nothing to the trace."""
    key = step_key(state, filled_in(tool, arguments)[0], [])
    return state.run.steps.get(tool.id) == "completed" and await state.journal.saved_result(key) is not None


async def perform_tool(state: RunState, tool: Step, arguments: dict[str, Any], caller: RunContext) -> StepResult:
    step, allowed = filled_in(tool, arguments)
    ctx = RunContext(state, step, step_key(state, step, []), [])
    return await _perform(state, step, ctx, "tool", {"parent": caller.span, "arguments": allowed})


async def _perform(state: RunState, step: Step, ctx: RunContext, kind: str, details: dict[str, Any]) -> StepResult:
    def emit(what: str, **data: Any) -> None:
        event = {"span": ctx.span, "parent": details["parent"], **data}
        state.journal.emit(NewEvent(f"{kind}.{what}", event, step.id))

    def finish(status: str, **data: Any) -> None:
        state.set_status(step.id, status)
        emit("waiting" if status == "waiting" else "finished", status=status, **data)

    saved = await state.journal.saved_result(ctx.key)
    before = state.run.steps.get(step.id)
    if saved is not None and before == "completed" and (kind == "tool" or await _finished_last(state, step, ctx)):
        return StepResult.from_stored(saved)

    inputs = public(state.scope.used_by(step))
    resumed = kind == "step" and before in ("running", "waiting", "stopped", "failed")
    emit("resumed" if resumed else "started", step_type=step.type, name=step.label, inputs=inputs, **details)
    state.set_status(step.id, "running")
    try:
        result = StepResult.from_stored(saved) if saved is not None else await _run_and_check(step, ctx)
    except (Waiting, SentBack):
        finish("waiting")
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
        if kind == "tool" and not isinstance(_first(error), UserError):
            # No fault of the model's, so the agent step must not go on as if it could put it right.
            raise StepCrashed(reason) from None
        raise UserError(reason) from None
    state.journal.save_result(ctx.key, step.id, result.to_stored(), whole_step=True, unfinished=result.unfinished)
    finish("completed", result=result.to_public(), reused=saved is not None)
    await state.journal.flush()
    return result


async def _finished_last(state: RunState, step: Step, ctx: RunContext) -> bool:
    """Not so where a correction was undone: an older result counts again, and the trace must say so."""
    finished = state.run.events.filter(type="step.finished", step=step.id).order_by("-seq")
    last = await query(finished.values_list("data", flat=True).first)
    return last is None or last["span"] == ctx.span


class StepCrashed(Exception):
    """A tool failed for a reason that its agent can do nothing about."""


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return UserError(str(error)) if isinstance(error, StepCrashed) else error


async def _run_and_check(step: Step, ctx: RunContext) -> StepResult:
    result: StepResult = await runner_of(step).run(step, ctx)
    if not result.excused and (wrong := mismatches(ctx.agent.outputs_from(step.id), result)):
        ctx.emit("check.failed", reasons=wrong)
        raise UserError(" ".join(wrong))
    return replace(result, warnings=list(dict.fromkeys([*result.warnings, *ctx.warnings])))
