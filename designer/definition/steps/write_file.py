import re
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from pydantic import field_validator

from designer.definition.account import Survey
from designer.definition.base import Problem, setting
from designer.definition.for_each import ROW_PARTS, ForEachStep
from designer.definition.hints import Hint
from designer.definition.references import sole_reference, split
from designer.definition.shapes import Gives, Known
from designer.errors import UserError
from designer.formats.charts.block import EXAMPLE, NO_CHARTS_IN_CSV, ChartBlock, split_charts, with_references

SUFFIXES = (".docx", ".xlsx", ".csv", ".md", ".txt")
Sheets: TypeAlias = Literal["by_table", "by_heading"]
SHEET_RULES = {
    "by_table": "each table becomes a sheet, named by the heading above it",
    "by_heading": "each # heading starts a sheet, and all below it goes there",
}
_SHEET_HEADING = re.compile(r"^# (?P<name>.+)\s*+(?P<table>\{\{|\||```)?", re.MULTILINE)


def sheets_setting() -> Any:
    about = "Whether each # heading starts a sheet, or each table has its own."
    return setting("by_table", "Sheets of a workbook", about, advanced=True)


def wrong_suffix(name: str, *, with_template: bool = False) -> str | None:
    if name.strip().lower().endswith(".docx" if with_template else SUFFIXES):
        return None
    if with_template:
        return f"A Word template makes a Word file. End “{name}” in .docx."
    return f"“{name}” is no kind of file that can be written. End the name in one of {', '.join(SUFFIXES)}."


class WriteFile(ForEachStep):
    title = "Write file"
    purpose = "Turn text, tables and charts into a Word, Excel, CSV or text file."
    advice = (
        "Write {{step}} on a line of its own for its table. In an .xlsx file with sheets by_heading, "
        f"{SHEET_RULES['by_heading']}: text, ## headings, tables and charts. With by_table, "
        f"{SHEET_RULES['by_table']}. A fenced block tagged chart holds {EXAMPLE}; type is bar, line or pie, and the "
        "table must be grouped first. For a pivot, leave y out to draw all its columns. "
        "A template is the user's own Word file, usually a file input, with {{name}} "
        "places for the row's columns, inputs and earlier steps; you can't write one. With for_each it "
        "writes a file a row, which later steps get as {{step.parts}}."
    )
    icon = "file-output"
    is_tool = True
    formats = frozenset({"file"})
    starts_with = {"sheets": "by_heading"}

    type: Literal["write_file"]
    file_name: str = setting("", "File name", "Ends in .docx, .xlsx, .csv, .md or .txt.", needed=True, references=True)
    content: str = setting(
        "",
        "Content",
        "Markdown. A referenced table becomes a real one. With a template, it may be left empty.",
        needed=True,
        references=True,
        editor="content",
    )
    template: str = setting(
        "", "Word template", "A .docx file with places such as {{name}}.", references=True, editor="template"
    )
    sheets: Sheets = sheets_setting()

    _charts_refer = field_validator("content")(with_references)

    @property
    def has_template(self) -> bool:
        return bool(self.template.strip())

    @property
    def reads_any_value(self) -> bool:
        return self.has_template

    def missing(self) -> list[str]:
        return [name for name in super().missing() if not (name == "content" and self.has_template)]

    def optional_arguments(self) -> list[str]:
        return ["content"] if self.has_template and not self.content.strip() else []

    def gives(self) -> list[str]:
        return [*ROW_PARTS, "parts"] if self.goes_through else ["text", "file"]

    def survey(self, survey: Survey) -> Gives:
        try:
            charts = [piece for piece in split_charts(self.content) if isinstance(piece, ChartBlock)]
        except UserError as error:
            survey.problem(str(error), "content")
            charts = []
        if charts and self.file_name.strip().lower().endswith(".csv"):
            survey.problem(NO_CHARTS_IN_CSV, "content")
        for number, chart in enumerate(charts):
            for message in _chart_problems(chart, number, survey):
                survey.problem(message, "content")
        return self.survey_rows(survey, [Known("file")]) if self.goes_through else Gives()

    def cautions(self) -> Iterator[Problem]:
        yield from super().cautions()
        is_unset = self.file_name.strip().lower().endswith(".xlsx") and "sheets" not in self.model_fields_set
        headings = list(_SHEET_HEADING.finditer(self.content)) if is_unset else []
        lost = next((each["name"] for each in headings if not each["table"]), None)
        if lost and len(headings) > 1:
            yield Hint(
                ("sheets",),
                f"There will be no sheet “{lost.strip()}”, because each table gets a sheet of its own. For a sheet at "
                "each # heading, set “Sheets of a workbook” to by_heading.",
            )

    def problems(self) -> Iterator[Problem]:
        ending = split(self.file_name.strip())[-1:]
        message = wrong_suffix(self.file_name, with_template=self.has_template)
        if ending and isinstance(ending[0], str) and message:
            yield Problem(("file_name",), message)


def _chart_problems(chart: ChartBlock, number: int, survey: Survey) -> Iterator[str]:
    reference = sole_reference(chart.table)
    step = survey.account.agent.steps_by_id.get(reference.name) if reference else None
    if not reference or survey.value(chart.table) or (step and not step.possible_formats() & {"table", "file"}):
        yield f"A chart draws a table, and {chart.table} is not one. Name a file input or a step that gives a table."
        return
    table = survey.table(chart.table)
    for name in (chart.x, *chart.y):
        survey.charted(table, name, number, "content")
        if (column := table.find(name)) and name in chart.y and column.words_held:
            yield f"A chart needs numbers, but “{name}” is {column.words_held}. Count the rows in a Table step first."
