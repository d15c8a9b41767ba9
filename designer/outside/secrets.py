"""A credential while it is in use: where it may go, how it gets there, and keeping it out of what comes back."""

import base64
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from html.entities import codepoint2name
from typing import TYPE_CHECKING, Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from designer.errors import UserError
from designer.outside.guard import host_and_port, is_listed

if TYPE_CHECKING:
    from designer.outside.http import Call

Kind = Literal["bearer", "header", "basic", "address"]
_USUAL_PORTS = {"http": 80, "https": 443}
_SHORTEST_IN_A_WORD = 8
_SHORTEST_ALONE = 4  # less is a filler, such as the password X beside a key that goes as the user name
_SHORTEST_PART = 16  # of a secret address. Less is an ordinary word


@dataclass(frozen=True)
class Secret:
    name: str
    kind: Kind
    hosts: list[str]
    label: str  # the header's name, or the user name
    value: str = field(repr=False)

    def check(self, url: str) -> None:
        """Raises UserError unless it may be sent to this address."""
        from designer.outside.http import web_address

        target = web_address(url)
        host, port = target.raw_host.decode().rstrip("."), target.port or _USUAL_PORTS[target.scheme]
        usual = None if target.port is None else port
        if not any(host_and_port(entry) in ((host, port), (host, usual)) for entry in self.hosts):
            raise UserError(
                f"The credential “{self.name}” may be sent only to {', '.join(self.hosts)}, not to "
                f"{target.netloc.decode()}. Change the address, or ask the credential’s owner."
            )
        if target.scheme != "https" and not is_listed(host, port):
            raise UserError(f"The credential “{self.name}” is not sent unencrypted. Start the address with https://.")
        if self.kind == "address" and target.path != "/":
            raise UserError(
                f"The credential “{self.name}” is the whole address, so this path would not be called. "
                f"Write just {target.scheme}://{target.netloc.decode()}, and any query after it."
            )

    def added_to(self, call: "Call") -> "Call":
        self.check(call.url)
        if self.kind == "address":
            saved = urlsplit(self.value)
            query = "&".join(filter(None, [saved.query, urlsplit(call.url).query]))
            return replace(call, url=saved._replace(query=query).geturl())
        name, value = self.header()
        others = {key: each for key, each in call.headers.items() if key.lower() != name.lower()}
        return replace(call, headers=others | {name: value})

    def header(self) -> tuple[str, str]:
        if self.kind == "header":
            return self.label, self.value
        return "Authorization", f"Basic {self._basic()}" if self.kind == "basic" else f"Bearer {self.value}"

    def hidden_in(self, content: bytes) -> bytes:
        """Servers echo what they were sent, above all in their errors."""
        for pattern, is_short in self._patterns:
            # A few bytes turn up in any workbook or picture by chance.
            if not (is_short and (b"\0" in content or content.startswith(b"%PDF"))):
                content = pattern.sub(b"[secret]", content)
        return content

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[bytes], bool]]:
        texts = [text for text in self._secret_texts() if len(text) >= _SHORTEST_ALONE]
        texts += [each for each in _in_base64(self.value) if len(each) >= _SHORTEST_IN_A_WORD]
        patterns = []
        for text in dict.fromkeys(texts):
            spelt, is_short = "".join(map(_spellings, text)), len(text) < _SHORTEST_IN_A_WORD
            patterns.append((re.compile((rf"(?<!\w){spelt}(?!\w)" if is_short else spelt).encode()), is_short))
        return patterns

    def _secret_texts(self) -> list[str]:
        match self.kind:
            case "basic":
                is_key = len(self.value) < _SHORTEST_ALONE and len(self.label) >= _SHORTEST_PART
                return [self._basic(), f"{self.label}:{self.value}", self.label if is_key else self.value]
            case "header":
                return [self.value, self.value.rpartition(" ")[2]]  # as in "Token abc"
            case "address":
                url = urlsplit(self.value)
                halves = [half for half in (url.path, url.query) if len(half) >= _SHORTEST_IN_A_WORD]
                parts = [*unquote(url.path).split("/"), *(value for _, value in parse_qsl(url.query))]
                return [self.value, *halves, *(part for part in parts if len(part) >= _SHORTEST_PART)]
        return [self.value]

    def _basic(self) -> str:
        return base64.b64encode(f"{self.label}:{self.value}".encode()).decode()


def _spellings(character: str) -> str:
    """A pattern for it as it is, and as addresses, JSON and HTML escape it."""
    if character.isascii() and character.isalnum():
        return character
    code, units = ord(character), character.encode("utf-16-be").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{1,2}}u{unit}" for unit in units),
        f"&#0*{code};|&#x0*{code:x};|&{codepoint2name.get(code, 'apos')};",
        *([r"\+"] if character == " " else []),
    ]
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(character)})"


def _in_base64(secret: str) -> list[str]:
    """The characters that it alone decides, at each of the three places where it can start in a longer text."""
    raw = secret.encode()
    return [
        encode(bytes(shift) + raw).decode()[-(-shift * 4 // 3) : (shift + len(raw)) * 4 // 3]
        for encode in (base64.b64encode, base64.urlsafe_b64encode)
        for shift in range(3)
    ]
