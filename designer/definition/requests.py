"""Puts values into the parts of a web request, each escaped for its position.

A setting arrives as a list of pieces: the designer's own text, and a Filled for each reference. Only the designer's
text can give the request its structure.
"""

import html
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from designer.errors import UserError

JSON_TYPE, FORM_TYPE = "application/json", "application/x-www-form-urlencoded"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding")
_JSON_SCALAR = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|true|false", re.ASCII)
_JSON_MARK = re.compile(r'\\.|"', re.DOTALL)
_PAST_THE_HOST = re.compile(r"[^/?#]*//[^/?#]*[/?#]")
_SECRET_HEADER = re.compile(r"authorization|cookie|token|secret|password|api[-_]?key|subscription-key", re.IGNORECASE)


@dataclass(frozen=True)
class Filled:
    reference: str
    text: str
    data: Any  # as a JSON value


Pieces = list[str | Filled]
Fill = Callable[[str], Pieces]


@dataclass(frozen=True)
class Request:
    """Without its credential, so it may be shown."""

    method: str
    url: str
    headers: dict[str, str]
    body: str

    @property
    def line(self) -> str:
        return f"{self.method} {self.url}"

    def content(self) -> str:
        headers = (f"{name}: {'•••' if holds_secret(name) else value}" for name, value in self.headers.items())
        return "\n".join(headers) + (f"\n\n{self.body}" if self.body else "")


def is_header_name(name: str) -> bool:
    return bool(_HEADER_NAME.fullmatch(name))


def holds_secret(header: str) -> bool:
    return bool(_SECRET_HEADER.search(header))


def header_of(headers: Mapping[str, str], name: str) -> str:
    return next((value for key, value in headers.items() if key.lower() == name.lower()), "")


def build(method: str, url: str, headers: Mapping[str, str], body: Any, fill: Fill) -> Request:
    made = {name.strip(): header_value(fill(value)) for name, value in headers.items()}
    declared = header_of(made, "Content-Type")
    text, content_type = _body(body, declared.lower(), fill)
    if text and not declared:
        made["Content-Type"] = content_type
    return Request(method, address(fill(url.strip())), made, text)


def address(pieces: Pieces) -> str:
    """A value that comes first is the address, or its start. Any other can only be part of the path or the query."""
    url, past_the_host = "", False
    for at, piece in enumerate(pieces):
        if isinstance(piece, str):
            if at == 1 and isinstance(start := pieces[0], Filled):
                if piece[0] not in "/?#":
                    raise UserError(f"Put a / or a ? after {start.reference}, so that the host stays as it is.")
                url = url.removesuffix("/") if piece[0] == "/" else url
            url += piece
            past_the_host = isinstance(pieces[0], Filled) or bool(_PAST_THE_HOST.match(url))
        elif at == 0:
            if not (url := piece.text.strip()):
                raise UserError(f"{piece.reference} is empty, so there is no address to call.")
        elif not past_the_host:
            raise UserError(f"{piece.reference} can’t be part of the host. Put it in the path or the query.")
        elif "?" not in url and piece.text.strip() in ("", ".", ".."):
            what = f"“{piece.text}”" if piece.text.strip() else "empty"
            raise UserError(f"{piece.reference} is {what}, so the address would lead somewhere else.")
        else:
            url += quote(piece.text, safe="", errors="replace")
    return url


def header_value(pieces: Pieces) -> str:
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]+", " ", _joined(pieces, str)).strip()


def _joined(pieces: Pieces, encode: Callable[[str], str]) -> str:
    return "".join(piece if isinstance(piece, str) else encode(piece.text) for piece in pieces)


def _body(body: Any, declared: str, fill: Fill) -> tuple[str, str]:
    """The body's text, and the content type to use if the headers name none."""
    if isinstance(body, dict) and FORM_TYPE in declared:
        return urlencode(_data(body, fill), doseq=True, errors="replace"), FORM_TYPE
    if not isinstance(body, str):
        return _as_json(_data(body, fill)), JSON_TYPE
    match pieces := fill(body.strip()):
        case []:
            return "", ""
        case [Filled() as whole] if FORM_TYPE not in declared:
            if "json" in declared and isinstance(whole.data, str):
                return _checked_json(whole.text), JSON_TYPE
            if "json" in declared or (not declared and isinstance(whole.data, dict | list)):
                return _as_json(whole.data), JSON_TYPE
            return whole.text, "text/plain; charset=utf-8"
        case [first, *_] if "json" in declared or (not declared and isinstance(first, str) and first[0] in "{["):
            return _checked_json(_json_text(pieces)), JSON_TYPE
    if FORM_TYPE in declared:
        return _joined(pieces, lambda text: quote(text, safe="", errors="replace")), FORM_TYPE
    marked_up = "xml" in declared or "html" in declared
    return _joined(fill(body), html.escape if marked_up else str), "text/plain; charset=utf-8"


def _data(body: Any, fill: Fill) -> Any:
    match body:
        case dict():
            return {key: _data(item, fill) for key, item in body.items()}
        case list():
            return [_data(item, fill) for item in body]
        case str():
            pieces = fill(body)
            return pieces[0].data if len(pieces) == 1 and isinstance(pieces[0], Filled) else _joined(pieces, str)
    return body


def _json_text(pieces: Pieces) -> str:
    """Between quotes a value is text. Outside them it is one JSON value: a cell that is a number stays a number."""
    text, quoted = "", False
    for piece in pieces:
        if isinstance(piece, str):
            text += piece
            quoted ^= _JSON_MARK.findall(piece).count('"') % 2 == 1
        elif quoted:
            if (len(text) - len(text.rstrip("\\"))) % 2:
                raise UserError(f"Take away the backslash before {piece.reference} in the body, or double it.")
            text += _as_json(piece.text)[1:-1]
        elif isinstance(piece.data, str) and _JSON_SCALAR.fullmatch(piece.data.strip()):
            text += piece.data.strip()
        else:
            text += _as_json(None if piece.data == "" else piece.data)
    return text


def _as_json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False)


def _checked_json(text: str) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        fix = "Correct it, or add a Content-Type header that says what it is."
        raise UserError(f"The body is not valid JSON ({getattr(error, 'msg', error)}). {fix}") from None
    return text
