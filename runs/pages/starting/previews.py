"""What a form shows of a file that was dropped on it."""

from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from designer.errors import UserError
from designer.files.describe import describe, is_table
from designer.files.previews import settings_token
from designer.files.stored_tables import open_table
from designer.formats.tables import Reading
from designer.models import StoredFile
from designer.wording import counted

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 5, 30, 200


@dataclass(frozen=True)
class Preview:
    file: StoredFile
    summary: str = ""
    problem: str = ""
    labels: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    settings: str = ""  # for the address of the full preview


def preview(file: StoredFile, *, with_rows: bool, reading: Reading | None = None) -> Preview:
    """Opening a table checks the whole file, so a broken one is known before anything runs."""
    if not (with_rows and is_table(file)):
        facts = describe(file)
        return Preview(file, facts["summary"], facts.get("problem", ""))
    try:
        table = open_table(file, reading)
    except UserError as error:
        return Preview(file, problem=str(error))
    with closing(table.rows()) as rows:
        first = [[cell[:SHOWN_CHARACTERS] for cell in row[:SHOWN_COLUMNS]] for row in islice(rows, SHOWN_ROWS)]
    cut = [f"Only the first {SHOWN_COLUMNS} columns are shown here."] if table.labels[SHOWN_COLUMNS:] else []
    labels, notes = table.labels[:SHOWN_COLUMNS], table.info.notes + cut
    summary = f"{counted(table.info.rows, 'row')}, {counted(len(table.labels), 'column')}"
    return Preview(file, summary, labels=labels, rows=first, notes=notes, settings=settings_token(reading))
