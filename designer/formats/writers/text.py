"""Markdown and text files. What was written stays as it is; tables and citations get a form that reads well."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from designer.formats import markdown
from designer.formats.charts.figures import Chart
from designer.formats.citations import Citation, replace_citations
from designer.formats.tables import Sheet
from designer.formats.writers.content import Content, number_citations, passages

_SAMPLE_ROWS, _WIDEST = 500, 40


def write_markdown(path: Path, content: Content) -> None:
    content, sources = number_citations(content)
    listed = "".join(f"\n- [{source.rank}] {markdown.escape(source.name)}" for source in sources)
    _write(path, passages(content), _markdown_table, listed and f"## Sources\n{listed}\n")


def write_text(path: Path, content: Content) -> None:
    content, sources = number_citations(content)
    listed = "".join(f"\n[{source.rank}] {source.name}" for source in sources)
    _write(path, passages(content, escaped=False), _aligned_table, listed and f"Sources{listed}\n")


def _write(
    path: Path, parts: list[str | Sheet | Chart], lines_of: Callable[[Sheet], Iterator[str]], sources: str
) -> None:
    if sources:
        parts = [*parts, sources]
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for index, part in enumerate(parts):
            file.write("\n" if index else "")
            if isinstance(part, Chart):
                file.writelines(f"{line}\n" for line in (part.title, "", *lines_of(part.as_sheet())))
            elif isinstance(part, Sheet):
                file.writelines(f"{line}\n" for line in lines_of(part))
            else:
                text = replace_citations(part, _number) if sources else part
                file.write(text if len(parts) == 1 else text.strip("\n") + "\n")


def _number(cited: Citation) -> str:
    return f"[{cited.rank}]"


def _markdown_table(table: Sheet) -> Iterator[str]:
    for number, row in enumerate(chain([table.header], table.rows)):
        yield f"| {' | '.join(map(markdown.escape, row))} |"
        if number == 0:
            yield "|" + " --- |" * len(row)


def _aligned_table(table: Sheet) -> Iterator[str]:
    rows = ([" ".join(cell.splitlines()) for cell in row] for row in chain([table.header], table.rows))
    sample = list(islice(rows, _SAMPLE_ROWS))
    widths = [min(_WIDEST, max(map(len, column))) for column in zip(*sample, strict=True)]
    sample.insert(1, ["-" * width for width in widths])
    for row in chain(sample, rows):
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
