from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString

from evaluations import wording
from evaluations.matrix import Cell

register = template.Library()

for words in (
    wording.percent,
    wording.headline,
    wording.interval_words,
    wording.brought_words,
    wording.p_words,
    wording.place_of_row,
):
    register.filter(words)


@register.filter
def share_of(passed: int, total: int) -> str:
    return wording.percent(passed / total if total else None)


@register.filter
def matrix_cells(cells: list[Cell | None], result_url: str) -> SafeString:
    """A row of a confusion matrix. A template's loop is too slow for the 5,929 cells of 77 labels."""
    url = escape(result_url)

    def drawn(cell: Cell) -> str:
        title = escape(f"Expected {cell.expected}, got {cell.actual}")
        link = f'<a href="{url}&amp;mark={cell.mark}#rows" title="{title}">{cell.count:,}</a>'
        return f'<td class="shade-{cell.shade}">{link}</td>'

    return SafeString("".join([drawn(cell) if cell else "<td></td>" for cell in cells]))
