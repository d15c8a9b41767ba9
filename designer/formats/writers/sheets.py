"""Excel and CSV files, from the tables that the content holds."""

import csv
import io
import re
from pathlib import Path

from markdown_it.tree import SyntaxTreeNode

from designer.errors import UserError
from designer.formats.charts.block import NO_CHARTS_IN_CSV
from designer.formats.charts.figures import Chart
from designer.formats.tables import Sheet, TableInfo, TableWriter, WrittenTable, column_labels
from designer.formats.writers.content import Content, blocks, number_citations, passages, rows_of, text_of
from designer.formats.writers.workbook import Page, Words, write_pages

_FENCED = re.compile(r"\s*```\w*\r?\n(.*?)\r?\n```\s*", re.DOTALL)


def write_excel(path: Path, content: Content, *, by_heading: bool = False) -> int:
    """`by_heading` starts a sheet at each `#` heading, if there is one. Otherwise each table and chart has its own.

    Gives the number of sheets if the first is laid out as a report, and 0 if it is a plain table.
    """
    items = _items(content)
    has_headings = any(isinstance(item, Words) and item.level == 1 for item in items)
    pages = _by_heading(items) if by_heading and has_headings else _by_table(items, content)
    write_pages(path, pages)
    return 0 if [type(item) for item in pages[0].items] == [Sheet] else len(pages)


def _by_heading(items: list[Words | Sheet | Chart]) -> list[Page]:
    first = items[0]
    pages = [] if isinstance(first, Words) and first.level == 1 else [Page(_name_of(first))]
    for item in items:
        if isinstance(item, Words) and item.level == 1:
            pages.append(Page(item.text))
        else:
            pages[-1].items.append(item)
    return pages


def _by_table(items: list[Words | Sheet | Chart], content: Content) -> list[Page]:
    """A sheet is named by the heading above its table, and any other text goes on a last one."""
    pages, notes = _pages_and_notes(items)
    if not pages:
        try:
            table, _ = _delimited(content)
            if len(table.header) > 1 and table.rows:
                return [Page(table.name, [table])]
        except UserError:
            pass  # prose, which goes among the notes
    if notes:
        pages.append(Page("Notes", [Sheet("Notes", ["Notes"], [[note] for note in notes], {"Notes": "text"})]))
    return pages


def write_csv(path: Path, content: Content) -> tuple[WrittenTable, dict[str, str], list[str]]:
    """The one table, its known column types, and the text around it, which a CSV file has no place for."""
    if any(isinstance(piece, Chart) for piece in content):
        raise UserError(NO_CHARTS_IN_CSV)
    pages, notes = _pages_and_notes(_items(content))
    tables = [item for page in pages for item in page.items if isinstance(item, Sheet)]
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


def _items(content: Content) -> list[Words | Sheet | Chart]:
    content, sources = number_citations(content)
    items = [_item(block) if isinstance(block, SyntaxTreeNode) else block for block in blocks(content)]
    return [*items, *(Words(f"[{source.rank}] {source.name}") for source in sources)]


def _item(block: SyntaxTreeNode) -> Words | Sheet:
    if block.type == "table":
        header, *rows = ([text_of(cell) for cell in row] for row in rows_of(block))
        return Sheet("Table", header, rows)
    text = text_of(block)
    return Words(text, int(block.tag[1]) if block.type == "heading" and text else 0)


def _pages_and_notes(items: list[Words | Sheet | Chart]) -> tuple[list[Page], list[str]]:
    pages: list[Page] = []
    notes: list[str] = []
    after_heading = False
    for item in items:
        if isinstance(item, Words):
            notes += [item.text] if item.text else []
        else:
            pages.append(Page(notes.pop() if after_heading else _name_of(item), [item]))
        after_heading = isinstance(item, Words) and item.level > 0
    return pages, notes


def _name_of(item: Words | Sheet | Chart) -> str:
    return item.name if isinstance(item, Sheet) else item.title if isinstance(item, Chart) else "Notes"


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
