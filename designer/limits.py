"""How much Branchline accepts. `BRANCHLINE_MAX_<NAME>` changes a limit, for example `BRANCHLINE_MAX_ROWS`."""

import os
from dataclasses import dataclass

from designer.errors import UserError


class OverLimit(UserError):
    pass


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        written = os.environ.get(self.variable, "").strip()
        if written and not written.isdecimal():
            raise UserError(f"{self.variable} must be a whole number of {self.unit}, not “{written}”.")
        return int(written or self.default)

    def exceeded(self, subject: str) -> UserError:
        return OverLimit(
            f"{subject} is over the limit of {self.value:,} {self.unit}. Make it smaller, or raise {self.variable}."
        )

    def check(self, amount: int, subject: str) -> None:
        if amount > self.value:
            raise self.exceeded(subject)


FILE_BYTES = Limit("BRANCHLINE_MAX_FILE_BYTES", 2**30, "bytes")
ROWS = Limit("BRANCHLINE_MAX_ROWS", 5_000_000, "rows")
COLUMNS = Limit("BRANCHLINE_MAX_COLUMNS", 2_000, "columns")
CELL_CHARACTERS = Limit("BRANCHLINE_MAX_CELL_CHARACTERS", 2**20, "characters in a cell")
ROW_CHARACTERS = Limit("BRANCHLINE_MAX_ROW_CHARACTERS", 2**24, "characters in a row")
EXAMPLES = Limit("BRANCHLINE_MAX_EXAMPLES", 20_000, "examples")
PARTS = Limit("BRANCHLINE_MAX_PARTS", 10_000, "files")
PAGES = Limit("BRANCHLINE_MAX_PAGES", 10_000, "pages")
UNPACKED_BYTES = Limit("BRANCHLINE_MAX_UNPACKED_BYTES", 2**30, "bytes when unpacked")
ARCHIVE_FILES = Limit("BRANCHLINE_MAX_ARCHIVE_FILES", 10_000, "files when unpacked")
ARCHIVE_DEPTH = Limit("BRANCHLINE_MAX_ARCHIVE_DEPTH", 3, "archives inside one another")
MARKUP_NODES = Limit("BRANCHLINE_MAX_MARKUP_NODES", 1_500_000, "tags and attributes in one part")
PICTURE_BYTES = Limit("BRANCHLINE_MAX_PICTURE_BYTES", 100 * 2**20, "bytes")
MAIL_BYTES = Limit("BRANCHLINE_MAX_MAIL_BYTES", 100 * 2**20, "bytes in an e-mail")
PIXELS = Limit("BRANCHLINE_MAX_PIXELS", 64_000_000, "pixels")
AGENT_BYTES = Limit("BRANCHLINE_MAX_AGENT_BYTES", 2 * 2**20, "bytes")
STEPS = Limit("BRANCHLINE_MAX_STEPS", 500, "steps")
NESTING = Limit("BRANCHLINE_MAX_NESTING", 32, "levels of nesting")
TASK_MEGABYTES = Limit("BRANCHLINE_MAX_TASK_MEGABYTES", 2_048, "MB of memory")
TASK_SECONDS = Limit("BRANCHLINE_MAX_TASK_SECONDS", 900, "seconds without progress")
REQUEST_BYTES = Limit("BRANCHLINE_MAX_REQUEST_BYTES", 50 * 2**20, "bytes in a request")
SENT_MAIL_BYTES = Limit("BRANCHLINE_MAX_SENT_MAIL_BYTES", 18 * 2**20, "bytes in an e-mail that is sent")
REPLY_BYTES = Limit("BRANCHLINE_MAX_REPLY_BYTES", 50 * 2**20, "bytes in a reply")
REPLY_SECONDS = Limit("BRANCHLINE_MAX_REPLY_SECONDS", 60, "seconds for a reply")
CALLS = Limit("BRANCHLINE_MAX_CALLS", 10_000, "runs of another agent")
CALLS_AT_ONCE = Limit("BRANCHLINE_MAX_CALLS_AT_ONCE", 4, "called runs at once")
CALL_DEPTH = Limit("BRANCHLINE_MAX_CALL_DEPTH", 5, "agents inside one another")
TEXTS_BY_MEANING = Limit("BRANCHLINE_MAX_TEXTS_BY_MEANING", 50_000, "texts compared by meaning")
REVIEW_ROWS = Limit("BRANCHLINE_MAX_REVIEW_ROWS", 10_000, "rows in a review")
REVIEW_BYTES = Limit("BRANCHLINE_MAX_REVIEW_BYTES", 20 * 2**20, "bytes in a review")
QUERY_SECONDS = Limit("BRANCHLINE_MAX_QUERY_SECONDS", 120, "seconds")
SPILL_MEGABYTES = Limit("BRANCHLINE_MAX_SPILL_MEGABYTES", 20_000, "MB of temporary files")
