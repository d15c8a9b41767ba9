"""The agent document: the one JSON value that the canvas, the chat, the API and the command line all share."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from designer.definition.base import Format, Identifier, Part, Position, Problem, Step, setting
from designer.definition.graph import Graph
from designer.definition.reading import DateOrder, KeepOrSkip, total_row_setting
from designer.definition.references import Reference, references_in
from designer.definition.steps import any_step
from designer.definition.values import FILE_ID

if TYPE_CHECKING:
    AnyStep = Step
else:
    AnyStep = any_step()

FORMAT = 1

_DEFAULTS = {
    "text": (r".*", "one piece of text"),
    "number": (r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", "a number, such as 12.5"),
    "boolean": (r"true|false|yes|no|on|off|1|0", "true or false"),
    "file": (FILE_ID.pattern, "the id of one of your Documents"),
    "files": (FILE_ID.pattern, "a list of ids of your Documents"),
}


class Input(Part):
    READING: ClassVar[tuple[str, ...]] = (
        "sheet",
        "header_row",
        "encoding",
        "date_order",
        "total_row",
        "hidden",
        "merged_numbers",
    )

    name: Identifier
    type: Literal["text", "number", "boolean", "file", "files"] = setting("text", "Type")
    description: str = setting("", "Description", "Shown on the run form.")
    required: bool = setting(True, "Required")
    default: bool | int | float | str | list[str] | None = setting(None, "Default", "Used when none is given.")
    sample: list[str] = setting([], "Sample", "To try the agent with: file ids, or one value.", advanced=True)
    sheet: str = setting("", "Sheet", "Of a workbook: its name, or * for all that share a header.", advanced=True)
    header_row: int | None = setting(None, "Header row", "Counted from 1, or 0 for none.", advanced=True, ge=0)
    encoding: str = setting("", "Encoding", "Such as cp1252, if a file that isn't UTF-8 is misread.", advanced=True)
    date_order: DateOrder = setting("auto", "Date order", "How to read 01/02/2024.", advanced=True)
    total_row: KeepOrSkip = total_row_setting()
    hidden: KeepOrSkip = setting(
        "auto", "Hidden rows and columns", "Whether those of a sheet are left out.", advanced=True
    )
    merged_numbers: KeepOrSkip = setting(
        "auto", "Repeats of merged numbers", "Whether a number merged over rows is given only once.", advanced=True
    )

    @property
    def reading(self) -> dict[str, Any]:
        """Those of the settings for reading a file that are made."""
        return self.model_dump(include=set(self.READING), exclude_defaults=True)

    @staticmethod
    def encoding_problem(name: str) -> str | None:
        try:
            "a".encode(name).decode(name)
        except (LookupError, ValueError):
            return f"There is no encoding “{name[:80]}”. Write a name such as utf-8, cp1252 or gb18030."
        return None

    @property
    def holds_files(self) -> bool:
        return self.type in ("file", "files")

    @property
    def has_default(self) -> bool:
        return self.default not in (None, "", [])

    @property
    def must_be_given(self) -> bool:
        return self.required and not self.has_default

    def problems(self) -> Iterator[Problem]:
        listed = self.default if isinstance(self.default, list) else [self.default]
        given = [str(value).strip() for value in listed if value not in (None, "")]
        pattern, wanted = _DEFAULTS[self.type]
        fits = all(re.fullmatch(pattern, value, re.IGNORECASE | re.DOTALL) for value in given)
        if not fits or (len(given) > 1 and self.type != "files"):
            yield Problem(("default",), f"The default of “{self.name}” must be {wanted}. Change it, or clear it.")
        for name in self.reading if self.type != "file" else ():
            title = Input.model_fields[name].title
            yield Problem((name,), f"“{title}” is for an input of one file, which “{self.name}” is not. Clear it.")
        if self.encoding and (problem := self.encoding_problem(self.encoding)):
            yield Problem(("encoding",), problem)


class Edge(Part):
    source: str = Field(alias="from")
    to: str
    path: str | None = None


class Output(Part):
    name: str = setting("", "Output name", needed=True)
    format: Format = setting("text", "Format")
    description: str = setting("", "Description", "What it should hold. Its step is told this.")
    source: str = setting("", "Comes from step", needed=True, editor="step", alias="from")
    position: Position | None = None


class Budget(Part):
    max_tokens: int | None = setting(None, "Most tokens a run", gt=0)
    max_cost: float | None = setting(None, "Most cost a run", "In US dollars. It needs the model's price.", gt=0)


class AgentDefinition(Part):
    format: Literal[1]
    name: str = setting("", "Name", needed=True)
    description: str = setting("", "Description")
    inputs: list[Input] = []
    steps: list[AnyStep] = []
    edges: list[Edge] = []
    outputs: list[Output] = []
    budget: Budget = Budget()

    @cached_property
    def steps_by_id(self) -> dict[str, Step]:
        return {step.id: step for step in self.steps}

    @cached_property
    def inputs_by_name(self) -> dict[str, Input]:
        return {item.name: item for item in self.inputs}

    @cached_property
    def flow(self) -> list[Step]:
        """The steps that run by their edges, as opposed to tool nodes."""
        return [step for step in self.steps if not step.tool_of]

    @cached_property
    def edges_into(self) -> defaultdict[str, list[Edge]]:
        into: defaultdict[str, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            into[edge.to].append(edge)
        return into

    @cached_property
    def graph(self) -> Graph:
        return Graph({step: [edge.source for edge in self.edges_into[step]] for step in self.steps_by_id})

    @property
    def searches_all_documents(self) -> bool:
        given = {str(Reference(item.name)) for item in self.inputs if item.required}
        return any(step.searches_all_documents(given) for step in self.steps)

    @cached_property
    def only_examples(self) -> set[str]:
        """What serves as examples and nothing else. An evaluation leaves its answers in, so only those steps get it."""
        uses: defaultdict[str, list[bool]] = defaultdict(list)
        for step in self.steps:
            for place, text in step.templates():
                for reference in references_in(text):
                    uses[reference.name].append(place[0] in step.edited_as("examples"))
        return {name for name, as_examples in uses.items() if all(as_examples)}

    def tools_of(self, step_id: str) -> list[Step]:
        return [step for step in self.steps if step.tool_of == step_id]

    def outputs_from(self, step_id: str) -> list[Output]:
        return [output for output in self.outputs if output.source == step_id]

    def upstream(self, step_id: str) -> set[str]:
        """The steps that have settled before this one starts. A tool node shares those of its agent step."""
        step = self.steps_by_id.get(step_id)
        later = step.tool_of if step and step.tool_of else step_id
        return {earlier for earlier in self.steps_by_id if self.graph.leads_to(earlier, later)}
