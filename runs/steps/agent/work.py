"""What an agent step has been given and has made so far, and the result that this adds up to."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from designer.definition.base import Format, Step
from designer.definition.document import Output
from designer.definition.references import Reference
from designer.definition.steps.agent import AgentStep
from designer.definition.steps.write_file import Sheets
from designer.definition.values import FileRef, TableRef, Value, files_in
from designer.errors import UserError
from runs.steps.agent.sources import Sources
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult
from runs.steps.typed_values import Typed, cell_text

_MOST_LISTED_DOCUMENTS = 50


@dataclass
class Work:
    outputs: list[Output]
    sheets: Sheets = "by_table"
    handles: dict[str, FileRef | TableRef] = field(default_factory=dict)  # what the model may point at, by file id
    aliases: dict[str, str] = field(default_factory=dict)  # file ids by the name of the input or step that gave them
    groups: dict[str, list[str]] = field(default_factory=dict)  # the same, for those that gave a list of files
    sources: Sources = field(default_factory=Sources)
    saved: list[FileRef] = field(default_factory=list)  # by `save_file`, in this try
    table: TableRef | None = None  # the latest, whoever made it
    tool_results: list[StepResult] = field(default_factory=list)
    tool_failures: dict[str, str] = field(default_factory=dict)  # by tool, until a later call of it works
    reported: list[str] = field(default_factory=list)  # by `report_warning`

    @classmethod
    async def begin(cls, step: AgentStep, ctx: StepContext) -> "Work":
        work = cls(ctx.agent.outputs_from(step.id), step.sheets)
        for reference in step.references():
            work.offer(ctx.look_up(reference), reference.name)
            if result := ctx.result_of(reference.name):
                work.sources.learn(result)
        tools = ctx.agent.tools_of(step.id)
        if any(map(open_file_settings, tools)):
            for item in ctx.agent.inputs:
                if item.name not in ctx.agent.only_examples:
                    work.offer(ctx.look_up(Reference(item.name)), item.name)
            if not work.handles and any(set(open_file_settings(tool)) & set(tool.missing()) for tool in tools):
                kept = (await ctx.kept_documents())[-_MOST_LISTED_DOCUMENTS:]
                # The model can copy what it is offered, so these are taken by id, which a run that others see refuses.
                with suppress(UserError):
                    work.offer(list(await ctx.files([file.id for file in kept])))
        return work

    def offer(self, value: Value, alias: str = "") -> None:
        for file in files_in(value):
            self.handles.setdefault(file.id, file)
        if isinstance(value, TableRef):
            self.handles[value.file.id] = value
        if alias and isinstance(value, FileRef | TableRef):
            self.aliases[alias] = files_in(value)[0].id
        elif alias and (files := files_in(value)):
            self.groups[alias] = [file.id for file in files]

    def add_tool_result(self, tool: Step, result: StepResult) -> None:
        self.tool_failures.pop(tool.id, None)
        if result not in self.tool_results:
            self.tool_results.append(result)
        self.table = result.table or self.table
        self.sources.learn(result)
        self.offer(list(result.files))
        self.offer(result.table, tool.id)

    def promises(self, format: Format) -> bool:
        return any(output.format == format for output in self.outputs)

    def result(self, reply: str | dict[str, Typed]) -> StepResult:
        """`reply` is the final message, or the values of the fields."""
        tools, table = self.tool_results, self.table
        made = [file for result in tools for file in result.files]
        if self.promises("file"):
            made = made or ([] if self.saved else files_in([result.table for result in tools])[-1:])
        elif self.promises("text"):  # what tools made was working material
            made = []
            if not self.promises("table") and any(result.table == table for result in tools):
                table = None
        values: dict[str, Any] = {}
        if isinstance(reply, str):
            text = self.sources.checked(reply, "reply")
        else:
            for name, value in reply.items():
                values[name] = self.sources.checked(value, f"field {name}") if isinstance(value, str) else value
            text = "\n".join(f"{name}: {cell_text(value)}".rstrip() for name, value in values.items())
        return StepResult(
            text=text,
            files=list(dict.fromkeys([*self.saved, *made])),
            table=table,
            data=self.sources.data() | values,
            warnings=[
                *self.reported,
                *(warning for result in tools for warning in result.warnings),
                *self.tool_failures.values(),
            ],
            failure_files=[file for result in tools for file in result.failure_files],
            unfinished=bool(self.tool_failures) or any(result.unfinished for result in tools),
            excused=bool(self.reported),
        )


def open_file_settings(tool: Step) -> list[str]:
    """The tool's parameters that take files."""
    return [
        name for name in tool.missing() + tool.optional_arguments() if name in tool.edited_as("source", "documents")
    ]
