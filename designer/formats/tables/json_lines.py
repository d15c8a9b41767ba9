"""JSON Lines: one object a line. Its keys are the columns, in the order first seen."""

import json
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from designer import limits
from designer.errors import UserError
from designer.formats.tables.encodings import read_lines
from designer.formats.tables.info import Record, TableInfo


class _Literal(str):
    """A number as it was written, so that 3.10 and a 19-digit id keep their characters."""


_DECODER = json.JSONDecoder(parse_int=_Literal, parse_float=_Literal, parse_constant=_Literal, strict=False)


def find_keys(path: Path, name: str, info: TableInfo) -> list[str]:
    keys: dict[str, None] = {}
    for _, item in _objects(path, name, info):
        if not item.keys() <= keys.keys():
            keys |= dict.fromkeys(item)
            limits.COLUMNS.check(len(keys), name)
    return list(keys)


def records(path: Path, name: str, info: TableInfo) -> Generator[Record, None, None]:
    longest = limits.CELL_CHARACTERS.value
    for number, item in _objects(path, name, info):
        cells = [item.get(key, "") for key in info.header]
        if max(map(len, cells), default=0) > longest:
            raise limits.CELL_CHARACTERS.exceeded(f"A value of {name}, line {number:,},")
        yield number, cells


def _objects(path: Path, name: str, info: TableInfo) -> Iterator[tuple[int, dict[str, str]]]:
    for number, line in enumerate(read_lines(path, name, info), 1):
        if not line.strip():
            continue
        try:
            item = _DECODER.decode(line)
            cells = {_cell(key): _cell(value) for key, value in item.items()} if isinstance(item, dict) else None
        except (ValueError, RecursionError):
            cells = None
        if cells is None:
            raise UserError(
                f'{name}, line {number:,} isn\'t one whole JSON object. Write each like {{"id": 1, "text": "…"}}.'
            )
        yield number, cells


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else _as_json(value)
    return text.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair


def _as_json(value: Any) -> str:
    match value:
        case _Literal():
            return value
        case list():
            return "[" + ", ".join(map(_as_json, value)) + "]"
        case dict():
            return "{" + ", ".join(f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
