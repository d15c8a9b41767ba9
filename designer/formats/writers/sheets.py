"""Excel and CSV files, from the tables that the content holds."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path

from designer.errors import UserError
from designer.formats.tables import Sheet, TableInfo, TableWriter, WrittenTable, column_labels, write_workbook
from designer.formats.writers.content import Content, blocks, number_citations, passages, rows_of, text_of

_FENCED = re.compile(r"\s*```\w*\r?\n(.*?)\r?\n```\s*", re.DOTALL)


def write_excel(path: Path, content: Content) -> None:
    """A sheet for each table, named by the heading above it, and one for any other text."""
    tables, notes = _tables_and_notes(content)
    if not tables:
        try:
            table, _ = _delimited(content)
            if len(table.header) > 1 and table.rows:
                tables, notes = [table], []
        except UserError:
            pass  # prose, which goes among the notes
    if notes:
        tables.append(Sheet("Notes", ["Notes"], [[note] for note in notes], {"Notes": "text"}))
    write_workbook(path, tables)


def write_csv(path: Path, content: Content) -> tuple[WrittenTable, dict[str, str], list[str]]:
    """The one table, its known column types, and the text around it, which a CSV file has no place for."""
    tables, notes = _tables_and_notes(content)
    if len(tables) > 1:
        raise UserError(f"A CSV file holds one table, but the content has {len(tables)}. Use .xlsx for them.")
    if tables:
        table, delimiter = tables[0], ";" if tables[0].decimal_comma else ","
    else:
        (table, delimiter), notes = _delimited(content), []
    like = TableInfo([], 0, delimiter=delimiter, bom=True, decimal_comma=table.decimal_comma)
    is_referenced = any(isinstance(piece, Sheet) for piece in content)
    # Of a referenced table, the columns that have a type are those that a step made.
    made = {at for at, label in enumerate(column_labels(table.header)) if not is_referenced or label in table.types}
    with TableWriter(path, table.header, like=like, new_columns=made) as writer:
        for row in table.rows:
            writer.write(row)
        return writer.finish(), dict(table.types), notes


def _tables_and_notes(content: Content) -> tuple[list[Sheet], list[str]]:
    content, sources = number_citations(content)
    tables: list[Sheet] = []
    notes: list[str] = []
    after_heading = False
    for block in blocks(content):
        if isinstance(block, Sheet):
            table = block
        elif block.type == "table":
            header, *rows = ([text_of(cell) for cell in row] for row in rows_of(block))
            table = Sheet("Table", header, rows)
        else:
            text = text_of(block)
            after_heading = block.type == "heading" and bool(text)
            notes += [text] if text else []
            continue
        tables.append(replace(table, name=notes.pop()) if after_heading else table)
        after_heading = False
    return tables, notes + [f"[{source.rank}] {source.name}" for source in sources]


def _delimited(content: Content) -> tuple[Sheet, str]:
    """Content that is CSV already, as a model often writes it, and its separator."""
    text = "".join(part for part in passages(content, escaped=False) if isinstance(part, str)).strip("\r\n")
    text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    delimiter = max(",;\t", key=re.sub(r'"[^"]*"', "", text.partition("\n")[0]).count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    fix = "Write the content as a Markdown table."
    try:
        header, *rows = [row for row in reader if row] or [[""]]
    except csv.Error:
        raise UserError(f"Line {reader.line_num} of the content can't be read as CSV. {fix}") from None
    for number, row in enumerate(rows, 1):
        if len(row) > len(header):
            raise UserError(f"Row {number} of the content has {len(row)} cells under {len(header)} columns. {fix}")
    return Sheet("Table", header, [row + [""] * (len(header) - len(row)) for row in rows]), delimiter
