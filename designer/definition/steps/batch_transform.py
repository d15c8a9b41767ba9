from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pydantic import PositiveInt

from designer.definition.account import Survey
from designer.definition.base import ModelStep, Part, Problem, setting
from designer.definition.checked_rows import Examples
from designer.definition.columns import LEARNED, MODEL, Column, repeated_names
from designer.definition.references import references_in
from designer.definition.shapes import Gives, Known, Shape, count
from designer.definition.traits import Fills
from designer.wording import listed

_OTHER_FORMATS = (".docx", ".json", ".jsonl", ".md", ".pdf", ".tsv", ".txt", ".xls")


DOCUMENT_COLUMN = "document"
LEARNS_NO_DOCUMENTS = "Learning is for the rows of a table, not for documents. Turn it off."
SOURCES = Column(name="sources", description="The web pages that the model was shown", optional=True)
ANSWERED_BY = Column(name="answered_by", type="choice", choices=[MODEL, LEARNED], optional=True)


class Learn(Part):
    agreement: float = setting(0.95, "Agreement", "The share of rows that must be as the model would answer.")

    def problems(self) -> Iterator[Problem]:
        if not 0.5 <= self.agreement < 1:
            yield Problem(("agreement",), "The agreement is a share from 0.5 up to, but not, 1. For 95%, write 0.95.")


def companion(column: Column, documents: bool) -> Column | None:
    """The column that code adds beside one that was asked for."""
    if column.type == "lookup":
        return Column(name=f"{column.name}_match", type="choice", choices=["exact", "likely", "none"])
    if column.type == "quote" and documents:
        return Column(name=f"{column.name}_page", type="integer", optional=True)
    return None


class BatchTransform(ModelStep):
    title = "Batch transform"
    purpose = "Fill new columns for every row of a table, or for every document."
    advice = (
        "It keeps every original column and adds its `columns`; from documents it makes one row each, named in "
        "the column `document`. Use `choice` for labels, `quote` for exact wording, and describe each column. A "
        "`boolean` is true or false. For labels that a file or an earlier step lists, use `choices_from`, and add "
        "`other` under `choices`. To discover labels, have an agent step read a sample and call save_table. "
        "Set `learn` only if the user asks for it."
    )
    icon = "table-properties"
    is_tool = True
    formats = frozenset({"file", "table"})

    type: Literal["batch_transform"]
    source: str | list[str] = setting(
        "", "Source file", "A CSV or Excel file, a table, or documents.", needed=True, references=True, editor="source"
    )
    thinking: Literal["off", "low", "high"] = setting(
        "off", "Thinking", "How long the model may reason first. More is slower, and costs more.", advanced=True
    )
    task: str = setting("", "Task", "What to do with each row.", needed=True, references=True, editor="prompt")
    columns: list[Column] = setting([], "Output columns", "The new columns to fill.", needed=True, editor="columns")
    examples: str | Examples = setting(
        "",
        "Examples",
        "A table of checked rows, with the columns sent and the new ones. The nearest few go with each row.",
        references=True,
        editor="examples",
    )
    web_search: bool = setting(False, "Web grounding", "Search the web for each row, and list the sources used.")
    learn: Learn | None = setting(
        None,
        "Learn from the model",
        "For thousands of rows with choice or yes/no columns. The model answers some, and the rest are learned from "
        "those once a random audit proves that enough of the file agrees with the model.",
        editor="learn",
    )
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

    @property
    def assignment(self) -> str:
        return self.task

    @property
    def has_rows(self) -> bool:
        return True

    @property
    def checked(self) -> Examples:
        return Examples(table=self.examples) if isinstance(self.examples, str) else self.examples

    @property
    def fills(self) -> Fills:
        background = [self.context, *(column.table for column in self.columns)]
        background += [column.listed_in.table for column in self.columns if column.listed_in]
        return Fills(self.source, self.columns, self.use_columns, background, self.checked)

    def gives(self) -> list[str]:
        return ["text", "file", "table", "rows", "failed", "parts", *["learned"] * bool(self.learn)]

    @property
    def why_not_learn(self) -> str:
        if others := [column.name for column in self.columns if column.type not in ("choice", "boolean")]:
            return f"Only choice and yes/no columns can be learned. Move {listed(others)} to another batch"
        if self.rows == "many":
            return "Learning needs one output row for each input row. Change “Output rows”"
        return "What a web search finds can't be learned. Turn off web grounding" if self.web_search else ""

    def survey(self, survey: Survey) -> Gives:
        documents = self._reads_documents(survey)
        source = Shape.of([Known(DOCUMENT_COLUMN, ("documents",))]) if documents else survey.table("".join(self.source))
        asked = [column.survey(survey.at("columns", index)) for index, column in enumerate(self.columns)]
        if not documents:
            survey.columns(source, self.use_columns, "use_columns")
            for index, column in enumerate(self.columns):
                if column.type == "lookup":
                    survey.column(source, column.match, "columns", index, "match")
        self._survey_examples(survey, source, asked, documents=documents)
        if documents and self.learn:
            survey.problem(LEARNS_NO_DOCUMENTS, "learn")
        table = self._with_new_columns(source, asked, survey, documents=documents)
        # Where a new column is named like an old one, `split_by` means the new one.
        own = [column for column in asked if column.name.strip()]
        hidden = {column.origin for column in own} | {old.origin for c in own if (old := source.find(c.name))}
        others = [column for column in table.columns if column.origin not in hidden]
        survey.column(replace(table, columns=(*others, *own)), self.split_by, "split_by")
        return Gives(table, values={"rows": count("rows"), "failed": count("failed")})

    def _survey_examples(self, survey: Survey, source: Shape, asked: list[Known], *, documents: bool) -> None:
        checked = self.checked
        if documents and (checked.table or checked.taught):
            survey.problem("Examples are for the rows of a table, not for documents. Remove them.", "examples")
            return
        checked.survey(survey.at("examples"), source, asked)
        table = survey.table(checked.table)
        needed = [*(self.fills.seen or source.names), *(column.name for column in asked)]
        if table.complete and (missing := [name for name in needed if name.strip() and not table.find(name)]):
            survey.problem(self.examples_lack(table.file_name or checked.table, missing), "examples")

    @staticmethod
    def examples_lack(table: str, missing: list[str]) -> str:
        return (
            f"The examples in {table} have no column {listed(missing)}. They need each new column, and each that the "
            "model sees. Add it there, or leave it out with “Columns to send”."
        )

    def _reads_documents(self, survey: Survey) -> bool:
        if isinstance(self.source, str):
            return survey.is_several_files(self.source)
        return len(self.source) > 1 or any(map(references_in, self.source))

    def _with_new_columns(self, source: Shape, asked: list[Known], survey: Survey, *, documents: bool) -> Shape:
        """The designer's columns are named first, so a name clash renames a column that code adds."""
        added = [
            extra.survey(survey.at("columns", index, "beside"))
            for index, column in enumerate(self.columns)
            if column.name.strip() and (extra := companion(column, documents))
        ]
        added += [SOURCES.survey(survey.at("web_search"))] if self.web_search else []
        added += [ANSWERED_BY.survey(survey.at("learn"))] if self.learn else []
        # A tool node's agent may still bring the columns.
        table = source.plus([*asked, *added], complete=bool(self.columns))
        wanted = {column.origin: column.name for column in asked}
        columns = [
            new if wanted.get(new.origin, new.name) == new.name else replace(new, wanted_name=wanted[new.origin])
            for new in table.columns
        ]
        return replace(table, columns=tuple(columns))

    def asks(self) -> list[str]:
        return [
            self.task,
            self.context,
            *(text for column in self.columns for text in (column.name, column.description)),
        ]

    def problems(self) -> Iterator[Problem]:
        yield from repeated_names(self.columns, "columns")
        if self.learn and self.why_not_learn:
            yield Problem(("learn",), f"{self.why_not_learn}, or turn learning off.")
        if self.file_name.strip().lower().endswith(_OTHER_FORMATS):
            yield Problem(("file_name",), "A batch writes .csv or .xlsx. For another format, add a Write file step.")
