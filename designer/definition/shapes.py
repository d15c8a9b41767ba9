"""What can be known of a table or a value before a run: names, types and choices."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from designer import limits
from designer.errors import UserError
from designer.formats.tables.columns import find_column, new_column_names
from designer.wording import listed


@dataclass(frozen=True)
class Known:
    """A column or a named value. Its `origin` identifies it, even after it is renamed."""

    name: str
    origin: tuple[str | int, ...] = ()  # the part of a step that makes it, or a file and its column
    type: str = ""  # a ColumnType, or empty if it may hold anything
    choices: tuple[str, ...] = ()  # all its possible values, if they are known
    description: str = ""
    wanted_name: str = ""  # if an older column had that name already
    first_cells: Callable[[], list[str]] = field(default=list, compare=False)  # if it is a file's, and that is at hand

    @property
    def is_made_by_a_step(self) -> bool:
        return self.origin[:1] == ("steps",)

    @property
    def words_held(self) -> str:
        """If it certainly holds no number, a description of what it holds instead."""
        if self.choices and not any(character.isdigit() for character in "".join(self.choices)):
            return f"one of {listed(self.choices)}"
        return "true or false" if self.type == "boolean" else ""


@dataclass(frozen=True)
class Shape:
    """A table's columns. Unless it is `complete`, it may have others too."""

    columns: tuple[Known, ...] = ()
    complete: bool = False
    file_name: str = ""  # the file whose header it started from

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, name: str) -> Known | None:
        """Matches a name as a run does."""
        try:
            return self.columns[find_column(self.names, name, "")] if name.strip() else None
        except UserError:
            return None

    def plus(self, columns: Iterable[Known], *, complete: bool = True) -> "Shape":
        """The shape with more columns, named NAME_2 on a clash. `complete` says that no unknown ones come with them."""
        added = [column for column in columns if column.name.strip()]
        if len(self.columns) + len(added) > limits.COLUMNS.value:
            return Shape()
        names = new_column_names(self.names, [column.name for column in added])
        renamed = [replace(column, name=name) for column, name in zip(added, names, strict=True)]
        return Shape((*self.columns, *renamed), self.complete and complete, self.file_name)

    @classmethod
    def of(cls, columns: Iterable[Known]) -> "Shape":
        """A table that has these columns and no others."""
        return cls(complete=True).plus(columns)


@dataclass(frozen=True)
class Gives:
    """What references to a step stand for: its table, the bare step if that is one value, and `{{step.NAME}}`."""

    table: Shape | None = None
    answer: Known | None = None
    values: Mapping[str, Known] = field(default_factory=dict)


def count(name: str) -> Known:
    return Known(name, type="integer")
