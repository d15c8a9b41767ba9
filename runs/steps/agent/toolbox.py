"""Carrying out the model's tool calls. What the model can put right is told to it, and fails nothing."""

from contextlib import suppress
from typing import Any

from designer.definition.base import Step
from designer.definition.steps.agent import AgentStep
from designer.definition.values import FileRef, TableRef, decode, encode, files_in
from designer.errors import UserError
from designer.llm.replies import read_json
from designer.llm.types import Json, Tool, ToolCall
from runs.steps.agent.own_tools import OWN_TOOLS, own_tools
from runs.steps.agent.tool_nodes import describe_result, describe_tool
from runs.steps.agent.work import Work, open_file_settings
from runs.steps.contract.context import StepContext
from runs.steps.contract.runner import runner_of
from runs.steps.contract.tools import Offer, filled_in


class Toolbox:
    def __init__(self, ctx: StepContext, work: Work) -> None:
        self._ctx, self._work = ctx, work
        self.nodes: dict[str, Step] = {}  # by the name that the model calls
        self.offered: tuple[Tool, ...] = ()
        self.last_error = ""
        self._offers: dict[str, Offer] = {}

    @classmethod
    async def of(cls, step: AgentStep, ctx: StepContext, work: Work) -> "Toolbox":
        toolbox = cls(ctx, work)
        for node in ctx.agent.tools_of(step.id):
            offers = await tools(node, ctx) if (tools := runner_of(node).tools) else None
            toolbox._offers |= {offer.tool.name: offer for offer in offers or ()}
            for tool in [describe_tool(node)] if offers is None else [offer.tool for offer in offers]:
                if tool.name in toolbox.nodes or tool.name in OWN_TOOLS:
                    raise UserError(f"Two tools are named “{tool.name}”. Give “{node.label}” another reference name.")
                toolbox.nodes[tool.name] = node
                toolbox.offered += (tool,)
        toolbox.offered += tuple(own_tools(step.sheets))
        return toolbox

    async def call(self, call: ToolCall, *, title: str, key: str, cut_off: bool) -> str:
        """What to tell the model. `key` names this one call across restarts, and `title` names it in the trace."""
        arguments: Json | UserError
        try:
            arguments = self._arguments(call, cut_off)
        except UserError as error:
            arguments = error
        if call.name in self.nodes and isinstance(arguments, dict):
            await self._show_if_repeated(self.nodes[call.name], arguments, title, key)
            outcome = await self._run_node(self.nodes[call.name], arguments, key)
        else:
            if (outcome := await self._ctx.recall(key)) is None:
                outcome = await self._run_own(call, arguments, title, key)
            if "made" in outcome:
                self._keep(decode(outcome["made"]))
        self.last_error = f"Its last call of {call.name} failed: {outcome['error']}" if "error" in outcome else ""
        return f"Error: {outcome['error']}" if "error" in outcome else str(outcome["said"])

    def _arguments(self, call: ToolCall, cut_off: bool) -> Json:
        names = [tool.name for tool in self.offered]
        if call.name not in names:
            raise UserError(f"There is no tool “{call.name}”. The tools are: {', '.join(names)}.")
        arguments = None
        with suppress(ValueError):
            arguments = read_json(call.arguments.strip() or "{}")
        if not isinstance(arguments, dict):
            if cut_off:
                raise UserError("The arguments were cut off at the length limit. Call it again with less.")
            raise UserError("The arguments are not a valid JSON object. Call it again.")
        if offer := self._offers.get(call.name):
            return filled_in(self.nodes[call.name], offer.settings(arguments))[1]
        if tool := self.nodes.get(call.name):
            arguments = {name: value for name, value in arguments.items() if value}  # empty means not given
            for name in arguments.keys() & open_file_settings(tool):
                given = arguments[name]
                ids = [id for item in (given if isinstance(given, list) else [given]) for id in self._file_ids(item)]
                arguments[name] = ids[0] if name in tool.edited_as("source") and len(ids) == 1 else ids
            filled_in(tool, arguments)  # so that a slip of the model's is not taken for a failure of the tool
        if isinstance(content := arguments.get("content"), str):
            arguments["content"] = self._work.sources.checked(content, f"file {arguments.get('name')}")
        return arguments

    def _file_ids(self, given: Any) -> list[Any]:
        """Models often give a file's name for its id."""
        if not isinstance(given, str):
            return [given]
        work, name = self._work, given.strip("{} ")
        named = [file.id for file in files_in(list(work.handles.values())) if file.name == name]
        return named if len(named) == 1 else work.groups.get(name) or [work.aliases.get(name, name)]

    async def _show_if_repeated(self, tool: Step, arguments: Json, title: str, key: str) -> None:
        """A call that the model makes again belongs in the trace. One that a resume only replays does not."""
        ctx = self._ctx
        if await ctx.recall(key, "made") is None:
            ctx.remember(True, key, "made")
            if await ctx.tool_has_run(tool, arguments):
                with ctx.stage(title, tool=tool.id, arguments=arguments) as stage:
                    stage.note("The same call was made before, so its result was reused.")

    async def _run_node(self, tool: Step, arguments: Json, key: str) -> Json:
        """The engine saves a result. A failure is saved here, until a resume asks for another try."""
        ctx = self._ctx
        if (error := await ctx.recall(key)) is None:
            try:
                result = await ctx.run_tool(tool, arguments)
            except UserError as failure:
                error = str(failure)
                ctx.remember(error, key, unfinished=True)
            else:
                self._work.add_tool_result(tool, result)
                return {"said": await describe_result(ctx, result)}
        self._work.tool_failures[tool.id] = f"The tool “{tool.label}” failed: {error}"
        return {"error": error}

    async def _run_own(self, call: ToolCall, arguments: Json | UserError, title: str, key: str) -> Json:
        """One of the step's own tools, or a call that can't be carried out: either way, a stage of the trace."""
        outcome: Json
        shown = call.arguments if isinstance(arguments, UserError) else arguments
        try:
            with self._ctx.stage(title, tool=call.name, arguments=shown) as stage:
                if isinstance(arguments, UserError):
                    raise arguments
                made, said = await OWN_TOOLS[call.name].carry_out(stage, self._work, arguments)
                outcome = {"made": encode(made), "said": said}
                stage.note(said)
        except UserError as error:
            outcome = {"error": str(error)}
            stage.note(f"The model was told: {error}")
        self._ctx.remember(outcome, key)
        return outcome

    def _keep(self, made: FileRef | TableRef | str) -> None:
        work = self._work
        work.offer(made)
        match made:
            case FileRef():
                work.saved = [*(file for file in work.saved if file.name != made.name), made]
            case TableRef():
                work.table = made
            case str():
                work.reported.append(made)
