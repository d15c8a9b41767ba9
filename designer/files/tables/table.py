from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from designer.files.tables import delimited, json_lines, workbook
from designer.files.tables.columns import column_labels
from designer.files.tables.info import Record, TableInfo


def read_records(path: Path, name: str, info: TableInfo) -> Generator[Record, None, None]:
    """Everything in the file as it stands: titles, the header, and rows of any width."""
    if info.kind == "xlsx":
        return workbook.records(path, name, info.sheet)
    if info.kind == "jsonl":
        return json_lines.records(path, name, info)
    return delimited.records(path, name, info)


@dataclass(frozen=True)
class Table:
    path: Path
    name: str
    info: TableInfo

    @cached_property
    def labels(self) -> list[str]:
        return column_labels(self.info.header)

    def rows(self) -> Generator[list[str], None, None]:
        """The rows in order, each as wide as the header. Every call reads the file anew."""
        if self.info.regular:
            yield from delimited.regular_rows(self.path, self.info)
            return
        width = len(self.info.header)
        with closing(read_records(self.path, self.name, self.info)) as records:
            for _, cells in islice(records, self.info.skip, None):
                if any(map(str.strip, cells)):
                    del cells[: self.info.margin]
                    yield cells if len(cells) == width else cells[:width] + [""] * (width - len(cells))
