"""What every evaluator has: where it looks, and how it says what it found."""

from typing import ClassVar, Literal, NamedTuple

from designer.definition.base import Part, setting
from designer.wording import clipped

FileType = Literal["csv", "xlsx", "jsonl"]
FILE_TYPES = {"csv": "CSV", "xlsx": "Excel", "jsonl": "JSON Lines"}


class Verdict(NamedTuple):
    status: str
    reason: str = ""


PASSED = Verdict("passed")


def quoted(text: str) -> str:
    return f"“{clipped(text, 80)}”" if text else "nothing"


class Evaluator(Part):
    """Its fields are its settings, in the set's file and on its form. It touches no database and no network."""

    title: ClassVar[str]
    purpose: ClassVar[str]
    icon: ClassVar[str]
    gives_labels: ClassVar[bool] = False  # whether a confusion matrix of its values makes sense

    type: str
    name: str = setting("", "Name", "Shown with its results.", advanced=True)
    columns: list[str] = setting([], "Columns", "Leave it empty to check the output's text instead.")
    key: str = setting("", "Key column", "Rows pair by this column. Without one, they pair by position.")
    output: str = setting("", "Output", advanced=True)
    file: str = setting("", "File", "A name, or a pattern such as *-billing.csv.", advanced=True)
    file_type: FileType | None = setting(None, "File type", advanced=True)
    line_by_line: bool | None = setting(None, "Line by line", advanced=True)
    field: str = setting("", "Field", "Check one of the step's named values in place of its text.", advanced=True)
    formerly: dict[str, str] = {}  # the names that expected files may still have for columns, each with its new one

    @property
    def label(self) -> str:
        return self.name or (f"{self.title}: {', '.join(self.columns)}" if self.columns else self.title)

    @property
    def subject(self) -> str:
        """The name under which a case gives what this evaluator expects."""
        return self.output

    @property
    def reads_table(self) -> bool:
        return bool(self.columns)

    @property
    def needs_expected(self) -> bool:
        return True

    def comparable(self, cell: str, decimal_comma: bool) -> str:
        """The cell as `check` gets it."""
        return cell

    def check(self, expected: str, actual: str) -> Verdict:
        raise NotImplementedError
