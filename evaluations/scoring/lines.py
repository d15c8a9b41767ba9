from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Origin(NamedTuple):
    """What produced a row. Tokens are its share of a request that answered `pack` rows."""

    trace: dict[str, Any] | None = None
    latency_ms: int | None = None
    pack: int | None = None
    tokens: int | None = None
    error: str | None = None


UNKNOWN = Origin()


@dataclass(slots=True)
class Line:
    """A row, a file or a text to be scored. Its `status` is empty until an evaluator has seen it."""

    case: str
    row: int | None = None
    key: str | None = None
    expected: dict[str, str] | None = None
    actual: dict[str, str] | None = None
    input: dict[str, str] = field(default_factory=dict)
    origin: Origin = UNKNOWN
    status: str = ""
    reason: str = ""
    decimal_commas: tuple[bool, bool] = (False, False)

    @property
    def words(self) -> str:
        """What a search looks in: the values that the grid shows, and none of their labels."""
        cells = [*(self.expected or {}).values(), *(self.actual or {}).values(), *self.input.values()]
        return "\n".join([self.case, self.key or "", *cells, self.reason])

    def to_json(self) -> dict[str, Any]:
        return {
            "case": self.case,
            "row": self.row,
            "key": self.key,
            "status": self.status,
            "expected": self.expected,
            "actual": self.actual,
            "reason": self.reason,
            "input": self.input,
            "latency_ms": self.origin.latency_ms,
            "pack": self.origin.pack,
            "tokens": self.origin.tokens,
            "trace": self.origin.trace,
        }


class Notes(dict[str, None]):
    """Sentences for the top of a result, each once and in order."""

    suggested_key = ""

    def add(self, note: str) -> None:
        self[note] = None
