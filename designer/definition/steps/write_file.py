from typing import Literal

from designer.definition.base import Step, setting


class WriteFile(Step):
    title = "Write file"
    purpose = "Turn text and tables into a Word, Excel, CSV or text file."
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
