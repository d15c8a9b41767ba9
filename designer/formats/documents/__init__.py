"""The text of a document, page by page, and finding a quote in it. No Django here."""

from designer.formats.documents.document import Document, NothingRead, Omission, Page, page_ranges
from designer.formats.documents.quotes import Found, find_quote
from designer.formats.documents.readers import extract, file_type_of, page_picture, reader_key

__all__ = [
    "Document",
    "Found",
    "NothingRead",
    "Omission",
    "Page",
    "extract",
    "file_type_of",
    "find_quote",
    "page_picture",
    "page_ranges",
    "reader_key",
]
