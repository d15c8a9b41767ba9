"""What a pass over a sheet's rows finds out about its cells."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from designer.formats.tables.books.book import Marks
from designer.formats.tables.columns import listed
from designer.formats.tables.info import Record
from designer.formats.tables.layout import is_year
from designer.formats.tables.reading import Doubt, Option
from designer.formats.tables.stored_cells import StoredCell
from designer.wording import counted


@dataclass
class Tally:
    """What the cells of a sheet's rows are, by their column in the sheet."""

    marks: Marks
    kinds: Counter[tuple[int, str]] = field(default_factory=Counter)
    first_uncalculated: str = ""
    hidden_rows: list[int] = field(default_factory=list)
    repeated: set[int] = field(default_factory=set)  # columns in which a merged number covers several rows

    def counting(self, records: Iterable[Record]) -> Iterator[Record]:
        above: list[str] = []
        for number, cells in records:
            for at, cell in enumerate(cells):
                if isinstance(cell, StoredCell):
                    self.kinds[at, cell.kind] += 1
                    if cell.kind == "number" and at < len(above) and cell is above[at] and not is_year(cell):
                        self.repeated.add(at)
                    elif cell.kind == "uncalculated" and not self.first_uncalculated:
                        from openpyxl.utils import get_column_letter

                        self.first_uncalculated = f"{get_column_letter(at + 1)}{number}"
                elif cell:
                    self.kinds[at, "text"] += 1
            if cells and number in self.marks.hidden_rows:
                self.hidden_rows.append(number)
            above = cells or above
            yield number, cells

    def types(self, labels: dict[int, str]) -> dict[str, str]:
        kinds = Counter(at for at, kind in self.kinds if kind != "uncalculated")
        alone = [(at, kind) for at, kind in self.kinds if kinds[at] == 1 and at in labels]
        return {labels[at]: kind for at, kind in alone if kind in ("number", "date", "time")}

    def uncalculated_doubts(self) -> list[Doubt]:
        count = sum(count for (_, kind), count in self.kinds.items() if kind == "uncalculated")
        saw = f"There is no saved result for {counted(count, 'formula')}, starting at {self.first_uncalculated}."
        chose = "Such cells were read as empty. Open the file in a spreadsheet, recalculate it and save it."
        return [Doubt("uncalculated", saw, chose)] if count else []

    def hidden_doubts(self, labels: dict[int, str]) -> list[Doubt]:
        rows, used = self.hidden_rows, {at for at, _ in self.kinds}
        columns = [label for at, label in labels.items() if at in self.marks.hidden_columns and at in used]
        places = ", ".join(map(str, rows[:3])) + ", …" * bool(rows[3:])
        parts = [f"{counted(len(rows), 'row')} (number{'s' * bool(rows[1:])} {places})"] if rows else []
        parts += [f"{counted(len(columns), 'column')} ({listed(columns)})"] if columns else []
        saw = f"The sheet hides {' and '.join(parts)}."
        options = (Option("keep", "Read what is hidden"), Option("skip", "Leave it out"))
        return [Doubt("hidden", saw, "What is hidden was read with the rest.", "hidden", options)] if parts else []

    def merged_doubts(self, labels: dict[int, str]) -> list[Doubt]:
        columns = [label for at, label in labels.items() if at in self.repeated]
        saw = f"Numbers in {listed(columns)} are merged over several rows."
        chose = "Each of those rows got the number, so a sum takes it in more than once."
        options = (Option("keep", "Repeat it in each row"), Option("skip", "Keep it in the first row only"))
        return [Doubt("merged_numbers", saw, chose, "merged_numbers", options)] if columns else []
