"""The table of a review by row, as a file for someone at a terminal to edit."""

from pathlib import Path

from designer.formats.tables import csv_chunks
from runs.engine.answers import table_to_review
from runs.shapes import AskedQuestion
from runs.steps.question.reviewed import decision_column


def write_table_to_review(question: AskedQuestion, folder: Path) -> Path:
    """A file that is there already may hold edits, and stays. Other rows get another name, from the question's key."""
    path = folder / f"{question['step']}-{question['key'][:8]}.csv"
    if not path.exists():
        table = table_to_review(question)
        rows = ([*row, ""] for row in table.rows())
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(csv_chunks([*table.info.header, decision_column(table)], rows, table.info)))
    return path
