"""A credential while it is in use: where it may go, how it gets there, and keeping it out of what comes back."""

import base64
import json
import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote, urlsplit

from designer.errors import UserError
from designer.outside.guard import host_and_port, is_listed

if TYPE_CHECKING:
    from designer.outside.http import Call

Kind = Literal["bearer", "header", "basic", "address"]
_USUAL_PORTS = {"http": 80, "https": 443}
_SHORTEST_IN_A_WORD = 8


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

    def added_to(self, call: "Call") -> "Call":
        self.check(call.url)
        if self.kind == "address":
            return replace(call, url=self.value)
        name, value = self.header()
        others = {key: each for key, each in call.headers.items() if key.lower() != name.lower()}
        return replace(call, headers=others | {name: value})

    def header(self) -> tuple[str, str]:
        if self.kind == "header":
            return self.label, self.value
        return "Authorization", f"Basic {self._basic()}" if self.kind == "basic" else f"Bearer {self.value}"

    def hidden_in(self, content: bytes) -> bytes:
        """Servers echo what they were sent, above all in their errors."""
        secrets = [self.value, *([self._basic()] if self.kind == "basic" else [])]
        if self.kind == "header":
            secrets.append(self.value.rpartition(" ")[2])  # as in "Token abc"
        if self.kind == "address":
            parts = urlsplit(self.value)
            secrets += [part for part in (parts.path, parts.query) if len(part) >= _SHORTEST_IN_A_WORD]
        for secret in secrets:
            in_json = json.dumps(secret)[1:-1]
            forms = {secret, quote(secret, safe=""), in_json, in_json.replace("/", r"\/")}
            pattern = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
            whole = pattern if len(secret) >= _SHORTEST_IN_A_WORD else rf"(?<!\w)(?:{pattern})(?!\w)"
            content = re.sub(whole.encode(), b"[secret]", content)
        return content

    def _basic(self) -> str:
        return base64.b64encode(f"{self.label}:{self.value}".encode()).decode()
