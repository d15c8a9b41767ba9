from collections.abc import Iterator
from typing import Literal

from designer.definition.base import Problem, Step, setting
from designer.definition.references import split

SUFFIXES = (".docx", ".xlsx", ".csv", ".md", ".txt")


def wrong_suffix(name: str) -> str | None:
    if name.strip().lower().endswith(SUFFIXES):
        return None
    return f"“{name}” is no kind of file that can be written. End the name in one of {', '.join(SUFFIXES)}."


class WriteFile(Step):
    title = "Write file"
    purpose = "Turn text and tables into a Word, Excel, CSV or text file."
    advice = (
        "In an .xlsx file, each table in the content becomes a sheet, named by the Markdown heading above it, and "
        "other text goes on a sheet named Notes. For several sheets, write a heading and then {{step}} on a line "
        "of its own for each table."
    )
    icon = "file-output"
    is_tool = True
    formats = frozenset({"file"})

    type: Literal["write_file"]
    file_name: str = setting("", "File name", "Ends in .docx, .xlsx, .csv, .md or .txt.", needed=True, references=True)
    content: str = setting(
        "", "Content", "Markdown. A referenced table becomes a real one.", needed=True, references=True, editor="prompt"
    )

    def gives(self) -> list[str]:
        return ["text", "file"]

    def problems(self) -> Iterator[Problem]:
        ending = split(self.file_name.strip())[-1:]
        if ending and isinstance(ending[0], str) and (message := wrong_suffix(self.file_name)):
            yield Problem(("file_name",), message)
