"""JSON written compactly for machines, or indented for people. Either way, letters outside ASCII stay readable."""

import json
from typing import Any

# `json.dumps` with options builds an encoder on every call, and a batch makes several calls a row.
compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def indented_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def json_file(value: Any) -> bytes:
    """Half of a surrogate pair has no UTF-8, so it is written as an escape."""
    return f"{indented_json(value)}\n".encode(errors="backslashreplace")
