"""Reading a curl line, as API manuals and browsers give it, into an HTTP step's settings. Nothing is run."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from designer.definition.requests import FORM_TYPE, JSON_TYPE, OWN_HEADERS, header_of, holds_secret
from designer.errors import UserError

_SHORT = {"X": "request", "H": "header", "d": "data", "u": "user", "b": "cookie", "A": "user-agent", "e": "referer"}
_SHORT |= {"F": "form", "T": "upload-file", "o": "output", "m": "max-time", "w": "write-out", "G": "get", "I": "head"}
_SHORT |= {"s": "silent", "S": "show-error", "L": "location", "v": "verbose", "i": "include", "f": "fail"}
_SHORT |= {"g": "globoff", "O": "remote-name", "k": "insecure"}
_DATA = ("data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json")
_WITH_A_VALUE: tuple[str, ...] = (*_DATA, "request", "header", "user", "cookie", "user-agent", "referer", "url")
_WITH_A_VALUE += ("oauth2-bearer", "form", "upload-file", "output", "max-time", "write-out", "connect-timeout", "retry")
_HARMLESS: tuple[str, ...] = ("silent", "show-error", "location", "verbose", "include", "fail", "globoff")
_HARMLESS += ("remote-name", "compressed")
_HARMLESS += ("output", "max-time", "write-out", "connect-timeout", "retry", "fail-with-body", "http1.1", "http2")


@dataclass(frozen=True)
class Pasted:
    settings: dict[str, Any]
    left_out: list[str]  # what held a secret


def read_curl(line: str) -> Pasted:
    url, method, as_query = "", "", False
    headers: dict[str, str] = {}
    data: list[str] = []
    left_out = []
    for option, value in _options(_words(line)):
        if option == "url":
            if url:
                raise UserError("That curl line has more than one address. Paste one request, with nothing after it.")
            url = value if "://" in value else f"https://{value}"
        elif option in ("request", "head"):
            method = value.upper() or "HEAD"
        elif option == "get":
            as_query = True
        elif option in ("user", "oauth2-bearer", "cookie"):
            left_out.append({"user": "the user name and password", "cookie": "the cookies"}.get(option, "the token"))
        elif option in ("header", "user-agent", "referer"):
            name, _, text = value.partition(":") if option == "header" else (option.title(), "", value)
            if holds_secret(name):
                left_out.append(f"the header {name.strip()}")
            elif name.strip().lower() not in OWN_HEADERS:
                headers[name.strip()] = text.strip()
        elif option in _DATA:
            data.append(_datum(option, value))
            headers |= {"Content-Type": JSON_TYPE} if option == "json" else {}
        elif option not in _HARMLESS:
            raise UserError(f"An HTTP step has nothing like curl’s --{option}. Take it out, and paste the line again.")
    if not url:
        raise UserError("That curl line has no address.")
    url, logins = re.subn(r"(?<=://)[^/?#]*@", "", url, count=1)
    left_out += ["the user name and password"] * logins
    body = "&".join(data)
    if as_query and body:
        url, body = f"{url}{'&' if '?' in url else '?'}{body}", ""
    if body and not header_of(headers, "Content-Type") and not _is_json(body):
        headers["Content-Type"] = FORM_TYPE
    return Pasted(
        {"url": url, "method": method or ("POST" if body else "GET"), "headers": headers, "body": body}, left_out
    )


def _words(line: str) -> list[str]:
    joined = re.sub(r"[\\^`][ \t]*\r?\n", " ", line.strip().removeprefix("$ "))
    if re.search(r"(?<!\S)\$'", joined):
        raise UserError("That curl line quotes text as $'…'. Use plain quotes, and paste it again.")
    try:
        words = shlex.split(joined)
    except ValueError:
        raise UserError("That curl line has a quote that is never closed. Copy all of it.") from None
    if words[:1] not in (["curl"], ["curl.exe"]):
        raise UserError("That is no curl line.")
    return words[1 : words.index("|")] if "|" in words else words[1:]


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each by its long name. Short ones may be run together, as in -sSXPOST."""
    rest = iter(words)
    for word in rest:
        if word.startswith("--"):
            yield word[2:], next(rest, "") if word[2:] in _WITH_A_VALUE else ""
        elif word.startswith("-"):
            for at, letter in enumerate(word[1:], 2):
                if letter not in _SHORT:
                    raise UserError(f"An HTTP step has nothing like curl’s -{letter}. Take it out, and paste it again.")
                if _SHORT[letter] in _WITH_A_VALUE:
                    yield _SHORT[letter], word[at:] or next(rest, "")
                    break
                yield _SHORT[letter], ""
        else:
            yield "url", word


def _datum(option: str, value: str) -> str:
    if value.startswith("@") and option != "data-raw":
        raise UserError("That curl line sends a file. Take that out, paste it again, and refer to the file in Body.")
    if option != "data-urlencode":
        return value
    name, equals, text = value.partition("=")
    return f"{name}{equals if name else ''}{quote(text, safe='')}" if equals else quote(value, safe="")


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
