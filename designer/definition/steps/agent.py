from collections.abc import Iterator
from typing import Literal

from designer.definition.account import Survey
from designer.definition.base import ModelStep, Problem, setting
from designer.definition.columns import Column, repeated_names
from designer.definition.shapes import Gives
from designer.definition.steps.write_file import Sheets, sheets_setting

_BUILT_IN_PARTS = ["text", "file", "table"]


class AgentStep(ModelStep):
    title = "Agent"
    purpose = "Ask the model to write, judge or decide, with tools if you attach them."
    advice = (
        "It can save Word, Excel, CSV and text files by itself when a File output comes from it. Its `fields` are "
        "typed values, read as {{step.FIELD}}; none may be named text, file or table."
    )
    icon = "bot"
    group = "model"
    calls_tools = True
    own_tools = ("save_file", "save_table", "report_warning")
    redoes_drafts = True
    follows_outputs = True
    formats = frozenset({"text", "file", "table"})

    type: Literal["agent"]
    prompt: str = setting("", "Prompt", "What to do in this run.", needed=True, references=True, editor="prompt")
    instructions: str = setting("", "Instructions", "Its role and standing rules.", references=True, editor="prompt")
    fields: list[Column] = setting([], "Fields", "Typed values for later steps to use.", editor="columns")
    max_turns: int = setting(10, "Most turns", "The step fails if it needs more replies.", advanced=True, ge=1, le=200)
    sheets: Sheets = sheets_setting()

    @property
    def field_names(self) -> list[str]:
        return [field.name for field in self.fields]

    def gives(self) -> list[str]:
        return _BUILT_IN_PARTS + self.field_names

    def survey(self, survey: Survey) -> Gives:
        fields = [field.survey(survey.at("fields", index)) for index, field in enumerate(self.fields)]
        return Gives(values={field.name: field for field in fields})

    def problems(self) -> Iterator[Problem]:
        yield from repeated_names(self.fields, "fields")
        for index, field in enumerate(self.fields):
            if field.name in _BUILT_IN_PARTS:
                message = f"“{field.name}” already means the step's own {field.name}. Give the field another name."
                yield Problem(("fields", index, "name"), message)
