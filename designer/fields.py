"""Model fields that hold any text a user or a model can produce, on SQLite and PostgreSQL alike."""

import json
import re
from typing import TYPE_CHECKING, Any

from django.db import models

from designer.json_text import compact_json

if TYPE_CHECKING:
    AnyField = models.Field[Any, Any]
else:
    AnyField = models.Field

_SURROGATE = re.compile("[\ud800-\udfff]")


def dump_json(value: Any) -> str:
    """Compact JSON that any database accepts: NUL and lone surrogates come out escaped."""
    text = compact_json(value)
    return text if text.isascii() else _SURROGATE.sub(lambda hit: f"\\u{ord(hit[0]):04x}", text)


def storable(text: str) -> str:
    """Text for a plain column, such as a name, with what PostgreSQL refuses replaced."""
    return _SURROGATE.sub("\ufffd", text.replace("\0", "\ufffd"))


class JSONText(AnyField):
    """JSON kept as text, because PostgreSQL's jsonb reorders keys and refuses NUL."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None and self.null else dump_json(value)
