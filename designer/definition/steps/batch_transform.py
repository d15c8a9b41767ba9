from collections.abc import Iterator
from typing import Literal

from pydantic import PositiveInt

from designer.definition.base import ModelStep, Problem, setting
from designer.definition.columns import Column, repeated_names

_OTHER_FORMATS = (".docx", ".json", ".jsonl", ".md", ".pdf", ".tsv", ".txt", ".xls")


class BatchTransform(ModelStep):
    title = "Batch transform"
    purpose = "Fill new columns for every row of a table, or for every document."
    icon = "table-properties"
    is_tool = True
    formats = frozenset({"file", "table"})

    type: Literal["batch_transform"]
    source: str | list[str] = setting(
        "", "Source file", "A CSV or Excel file, a table, or documents.", needed=True, references=True, editor="source"
    )
    task: str = setting("", "Task", "What to do with each row.", needed=True, references=True, editor="prompt")
    columns: list[Column] = setting([], "Output columns", "The new columns to fill.", needed=True, editor="columns")
    web_search: bool = setting(False, "Web grounding", "Search the web for each row, and list the sources used.")
    use_columns: list[str] = setting(
        [], "Columns to send", "The model sees only these. Empty sends all.", advanced=True, editor="column_names"
    )
    context: str = setting(
        "", "Context", "Background that applies to every row.", references=True, advanced=True, editor="prompt"
    )
    rows: Literal["one", "many"] = setting(
        "one", "Output rows", "Whether each input row gives one row, or any number.", advanced=True
    )
    split_by: str = setting("", "Split by", "Also write one file for each value of this column.", advanced=True)
    rows_per_request: Literal["auto"] | PositiveInt = setting(
        "auto", "Rows a request", "A number, or auto to fit the model.", advanced=True
    )
    file_name: str = setting("", "File name", "Empty names it after the source.", references=True, advanced=True)
    escape_formulas: bool = setting(
        True, "Guard against formulas", "Put ' before a cell that a spreadsheet would run.", advanced=True
    )

    def gives(self) -> list[str]:
        return ["text", "file", "table", "rows", "failed", "parts"]

    def problems(self) -> Iterator[Problem]:
        yield from repeated_names(self.columns, "columns")
        if self.file_name.strip().lower().endswith(_OTHER_FORMATS):
            yield Problem(("file_name",), "A batch writes .csv or .xlsx. For another format, add a Write file step.")
