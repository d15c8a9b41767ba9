"""The `agent` step: a conversation in which the model may call tools, until it gives what was promised.

Each reply is saved under the conversation that led to it. After a restart the same conversation is built again from
saved replies and results, and the model is asked only from the point where something differs.
"""

from dataclasses import asdict, replace
from typing import Any

from designer.definition.steps.agent import AgentStep
from designer.definition.values import fingerprint
from designer.errors import UserError
from designer.llm.types import Reply, Request, ToolCall
from runs.journal.events import CheckFailed
from runs.steps.agent.briefing import how_to_deliver, open_conversation
from runs.steps.agent.conversation import Conversation
from runs.steps.agent.fields import Fields
from runs.steps.agent.later_steps import table_lacking
from runs.steps.agent.toolbox import Toolbox
from runs.steps.agent.work import Work
from runs.steps.asking import MOST_UNUSABLE_REPLIES, whole_text_of
from runs.steps.contract.context import StepContext
from runs.steps.contract.outputs import mismatches
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.typed_values import Rejected

_MOST_RETRIES = 2


async def run(step: AgentStep, ctx: StepContext) -> StepResult:
    work = await Work.begin(step, ctx)
    toolbox = await Toolbox.of(step, ctx, work)
    fields = await Fields.of(step, ctx)
    conversation = await open_conversation(step, ctx, work, toolbox, fields)
    turns: dict[str, Any] = {}
    retries = unusable = 0
    wrong = lacking = ""

    def failure(*reasons: str) -> UserError:
        # Replaying these turns would only fail again, so a resume must ask anew. Tools keep their results.
        for key, saved in turns.items():
            ctx.remember(saved, key, unfinished=True)
        causes = work.tool_failures.values() or [toolbox.last_error]
        return UserError(" ".join(filter(None, [*reasons, *causes])))

    for number in range(1, step.max_turns + 1):
        key = fingerprint(conversation.messages)
        request = conversation.request(ctx.warn)
        replayed = await ctx.recall(key)
        turns[key] = replayed or await _ask(ctx, request, number, key)
        reply = Reply(**turns[key] | {"tool_calls": tuple(ToolCall(**call) for call in turns[key]["tool_calls"])})
        conversation.add_reply(reply)
        if reply.tool_calls:
            for index, call in enumerate(reply.tool_calls, 1):
                title = f"Turn {number}: {call.name}" + (f" ({index})" if index > 1 else "")
                call_key = fingerprint(key, index, asdict(call))  # a turn that is asked anew makes other calls
                said = await toolbox.call(call, title=title, key=call_key, cut_off=reply.finish == "length")
                conversation.add_result(call, said)
            continue

        try:
            result = _final_result(reply, work, fields, conversation)
        except Rejected as rejected:
            wrong, unusable = str(rejected), unusable + 1
            if not replayed:
                ctx.note(f"The reply could not be used. {wrong}")
            if unusable == MOST_UNUSABLE_REPLIES:
                raise failure(f"The model gave no usable answer in {unusable} tries. {wrong}") from None
            conversation.add_correction(f"{wrong} Reply again.")
            continue

        reasons = [] if result.excused else mismatches(work.outputs, result)
        # Asked for once, since the later step may do without it, and says best what is wrong if it can't.
        may_ask = not (reasons or lacking or result.excused) and number + 2 <= step.max_turns
        if may_ask and (lacking := table_lacking(step, ctx.agent, result.table)):
            if not replayed:
                ctx.emit(CheckFailed(reasons=[lacking]))
            conversation.add_correction(f"{lacking} Save it with save_table, then reply again.", needs_tool=True)
            continue
        if not reasons:
            return _finished(ctx, work, result)
        wrong, retries = " ".join(reasons), retries + 1
        if not replayed:
            ctx.emit(CheckFailed(reasons=reasons))
        if retries > _MOST_RETRIES:
            raise failure(wrong)
        discarded = f" Not kept: {', '.join(file.name for file in work.saved)}." if work.saved else ""
        work.saved.clear()
        needs_tool = (work.promises("file") and not result.files) or (work.promises("table") and not result.table)
        correction = f"{wrong}{discarded} Try again.\n{how_to_deliver(work.outputs)}"
        conversation.add_correction(correction, needs_tool=needs_tool)

    if work.reported and not step.fields:  # it has said what it can't do, which is an ending too
        return _finished(ctx, work, work.result(""))
    used = "its only turn" if step.max_turns == 1 else f"{step.max_turns} turns"
    fix = "Make the prompt clearer, or raise Most turns (max_turns)."
    raise failure(f"“{step.label}” did not finish in {used}.", fix, wrong)


async def _ask(ctx: StepContext, request: Request, number: int, key: str) -> Any:
    with ctx.stage(f"Turn {number}") as turn:
        saved = asdict(await turn.ask(request))
        ctx.remember(saved, key)
        return saved


def _final_result(reply: Reply, work: Work, fields: Fields, conversation: Conversation) -> StepResult:
    if fields.columns:
        return work.result(fields.read(reply, conversation.given_text))
    result = work.result(whole_text_of(reply))
    if not (result.text or result.files or result.table or result.excused or work.outputs):
        raise Rejected("The reply is empty.")
    return result


def _finished(ctx: StepContext, work: Work, result: StepResult) -> StepResult:
    work.sources.report_dropped(ctx)
    unnamed = [file.name for file in result.files if file.name not in result.text]
    if unnamed and work.promises("file"):
        return replace(result, text=f"{result.text}\n\nSaved {', '.join(unnamed)}.".strip())
    return result


RUNNER = Runner(AgentStep, run)
