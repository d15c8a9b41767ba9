"""Finding a `quote` column's value in its row or document, whether a model or a person wrote it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from designer.formats.documents.document import Document


def as_document(cells: list[str]) -> "Document":
    """A row, as a text to look for quotes in."""
    from designer.formats.documents.document import paged

    # The separator survives text normalisation, so no quote can span two cells.
    return paged("txt", [" ¦ ".join(cells)])


def page_of(document: "Document", quote: str) -> int | None:
    from designer.formats.documents import find_quote

    found = find_quote(document, quote)
    return found.page if found else None
