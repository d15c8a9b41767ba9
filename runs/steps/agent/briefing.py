"""What the model is told before its first turn."""

from designer.definition.document import Output
from designer.definition.steps.agent import AgentStep
from designer.definition.values import Value, files_in
from designer.llm.tokens import estimate_request
from designer.llm.types import Json, Request
from runs.steps.agent.conversation import Conversation
from runs.steps.agent.fields import Fields
from runs.steps.agent.toolbox import Toolbox
from runs.steps.agent.work import Work, open_file_settings
from runs.steps.asking import prompt_room
from runs.steps.contract.context import StepContext
from runs.steps.contract.outputs import allows_files
from runs.steps.contract.texts import prompt_text

_HOW = {
    "text": "a written answer. Write it as your final reply",
    "file": "a file. Make it with a tool, such as save_file, then name it in your final reply",
    "table": "a table. Make it with a tool, such as save_table",
}
_MOST_FILES_NAMED = 10
_CITING = "Keep each <citation …> tag, copied exactly, after the statement that it supports. Write no new ones."


def how_to_deliver(outputs: list[Output]) -> str:
    lines = [
        f"You must deliver “{output.name}”{f' ({output.description})' * bool(output.description)} as "
        f"{_HOW[output.format]}."
        for output in outputs
    ]
    if not allows_files(outputs):
        lines.append("Do not call save_file.")
    return "\n".join([*lines, "If you can't, call report_warning and say why."]) if lines else ""


async def open_conversation(
    step: AgentStep, ctx: StepContext, work: Work, toolbox: Toolbox, fields: Fields
) -> Conversation:
    room = prompt_room(await ctx.model())
    tools = toolbox.offered
    may_cite = work.sources or any("sources" in tool.gives() for tool in toolbox.nodes.values())
    listed = "".join(f"\n- {line}" for line in _file_lines(work))
    rules = [how_to_deliver(work.outputs), listed and f"Files and their ids:{listed}", _CITING if may_cite else ""]
    system = "\n\n".join(filter(None, [*rules, fields.instruction]))
    messages: list[Json] = [{"role": "system", "content": system}]
    readable = _readable(ctx, work, toolbox)

    def left() -> int:
        # Some is held back for what follows: tools' results, or a correction.
        return room - room // (5 if toolbox.nodes else 20) - estimate_request(Request(messages, fields.schema, tools))

    instructions = await ctx.prompt(step.instructions, left(), readable)
    messages[0]["content"] = f"{instructions}\n\n{system}".strip()
    messages.append({"role": "user", "content": await ctx.prompt(step.prompt, left(), readable)})
    if ctx.feedback:
        messages += await _sent_back(ctx, left())
    return Conversation(messages if messages[0]["content"] else messages[1:], tools, fields.schema, room)


def _file_lines(work: Work) -> list[str]:
    """A long list of files goes by one name, which a model can pass without dropping any."""
    long = {name: ids for name, ids in work.groups.items() if len(ids) > _MOST_FILES_NAMED}
    grouped = {file_id for ids in long.values() for file_id in ids}
    files = [file for file in files_in(list(work.handles.values())) if file.id not in grouped]
    return [f"{file.name}: {file.id}" for file in files] + [
        f"all {len(ids):,} files of {name}, as one id: {name}" for name, ids in long.items()
    ]


def _readable(ctx: StepContext, work: Work, toolbox: Toolbox) -> set[str]:
    """The ids of the files that some tool can read, and which so need not fit the prompt."""
    found: set[str] = set()
    for tool in toolbox.nodes.values():
        if open_file_settings(tool):
            return set(work.handles)
        found |= {file.id for file in files_in([ctx.look_up(reference) for reference in tool.references()])}
        found |= {template for _, template in tool.templates()}  # a setting may be a file's id
    return found


async def _sent_back(ctx: StepContext, tokens: int) -> list[Json]:
    """The latest draft, and every comment so far."""
    *earlier, latest = ctx.feedback
    draft = latest.draft
    made = list(dict.fromkeys(files_in([*draft.files, draft.table])))
    pieces: list[Value] = ["A reviewer has sent this draft back."]
    for file in made:
        pieces += ["\n\n", file]
    pieces += [f"\n\nAn earlier comment, which still applies: {feedback.comment}" for feedback in earlier]
    pieces.append(f"\n\nThe reviewer's comment: {latest.comment}\n\nDo the work again in full, with that change.")
    pieces.append(" Nothing is kept from the draft, so save its files again." if made else "")
    said: Json = {"role": "assistant", "content": draft.text or "(no reply)"}
    tokens -= estimate_request(Request([said]))
    return [said, {"role": "user", "content": await prompt_text(ctx, pieces, tokens, {file.id for file in made})}]
