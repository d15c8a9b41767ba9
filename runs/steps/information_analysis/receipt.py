"""The account of what was read, and what was not."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from designer.formats.documents import page_ranges
from runs.steps.information_analysis.reading import Reading
from runs.steps.sources import Source


@dataclass(frozen=True)
class Account:
    source: Source
    unread: list[int]
    failures: list[str]  # about pages that had text, and that the model could not read

    @property
    def pages_read(self) -> int:
        return len(self.source.document.pages) - len(self.unread)

    def coverage(self, rank: int) -> dict[str, Any]:
        pages = len(self.source.document.pages)
        return {"rank": rank, "pages": pages, "pages_read": self.pages_read, "unreadable_pages": self.unread}

    def remarks(self, rank: int) -> dict[str, Any]:
        pages = self.source.document.pages
        scanned = [page.number for page in pages if page.scanned]
        seen = self.source.seen_pages
        remarks = [
            seen and f"The model read {page_ranges(seen)} by sight, and may have misread some of it.",
            scanned and f"Pictures on {page_ranges(scanned)} were read by Tesseract, which may misread letters.",
            *self.source.document.omission_sentences(self.source.name, minor=True),
        ]
        problems = [self.source.problem, *self.failures]
        return {
            "rank": rank,
            "problems": list(filter(None, problems)),
            "remarks": list(filter(None, remarks)),
            "not_read": [{"page": page.number, **asdict(each)} for page in pages for each in page.omissions],
        }


def accounts(sources: list[Source], reading: Reading) -> list[Account]:
    failed: dict[int, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for chunk, reason in reading.failed:
        failed[id(chunk.source)][reason].update(chunk.pages)
    return [_account(source, failed[id(source)]) for source in sources]


def _account(source: Source, failed: dict[str, set[int]]) -> Account:
    failures = [
        f"{page_ranges(pages).capitalize()} of {source.name} could not be read in full: {reason}."
        for reason, pages in failed.items()
    ]
    return Account(source, sorted(set(source.document.unread_pages).union(*failed.values())), failures)
