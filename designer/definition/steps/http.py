import re
from collections.abc import Iterator
from typing import Any, Literal

from designer.definition import requests
from designer.definition.account import Survey
from designer.definition.base import Format, Problem, setting
from designer.definition.for_each import ROW_PARTS, SendingStep
from designer.definition.references import Reference, sole_reference, split
from designer.definition.shapes import Gives, count
from designer.definition.traits import Calls, Reuse
from designer.errors import UserError

_OWN_NAMES = ("status", "response", *ROW_PARTS)
_CHANGING = ("method", ["POST", "PUT", "PATCH", "DELETE"])


def _stand_ins(template: str) -> requests.Pieces:
    return [each if isinstance(each, str) else requests.Filled(str(each), "1", 1) for each in split(template)]


class Http(SendingStep):
    title = "HTTP request"
    purpose = "Fetch from a web address or an API, or send to one."
    advice = (
        "With `for_each` it calls once a row, {{row.COLUMN}} is a cell, and its table gains `status`, `response` and a "
        "column for each name in `pick`. Write a JSON `body` as an object whose values hold the references. Never put "
        "a key or password in a setting: tell the user to save it on the Credentials page, and name it in "
        "`credential`. Use only addresses that the user gave. Filter the table first, so that only the right rows are "
        "sent. Any method but GET and HEAD is sent at most once, and not at all in a rehearsal."
    )
    icon = "globe"
    formats = frozenset({"text", "file", "table"})

    type: Literal["http"]
    url: str = setting(
        "", "Address", "Type it, or paste a whole curl line here.", needed=True, references=True, editor="address"
    )
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] = setting(
        "GET", "Method", "GET and HEAD only read. The others change something, and are never sent twice."
    )
    body: str | dict[str, Any] | list[Any] = setting(
        "",
        "Body",
        "JSON or text. Values are encoded for their place.",
        references=True,
        editor="json",
        only_with=_CHANGING,
    )
    credential: str = setting("", "Credential", "The name of a saved key or password.", editor="credential")
    headers: dict[str, str] = setting({}, "Headers", references=True, editor="named", advanced=True)
    pick: dict[str, str] = setting(
        {}, "Values to pick", "A name for each, and its JSON Pointer in the reply, such as /data/id.", editor="named"
    )
    requests_per_minute: int | None = setting(
        None, "Requests a minute", "At most. It slows down by itself when the server asks.", advanced=True, ge=1
    )
    timeout: int | None = setting(
        None, "Seconds to wait", "For the whole of each reply. Empty is 60.", advanced=True, ge=1, le=600
    )

    @property
    def has_effects(self) -> bool:
        return self.method not in ("GET", "HEAD")

    @property
    def reuse(self) -> Reuse:
        return Reuse.NEVER

    @property
    def assignment(self) -> str:
        return f"{self.method} {self.url}".strip()

    @property
    def calls(self) -> Calls:
        return Calls(self.method, self.url, self.headers, self.body, self.credential.strip())

    def optional_arguments(self) -> list[str]:
        return ["body"] if self.has_effects and self.body == "" else []

    def possible_formats(self) -> frozenset[Format]:
        return frozenset({"file", "table"}) if self.goes_through else self.formats

    def gives(self) -> list[str]:
        return ROW_PARTS if self.goes_through else ["text", "file", "table", "status", *self.pick]

    @property
    def new_columns(self) -> dict[str, str]:
        return {"status": "integer", "response": "text"} | dict.fromkeys(self.pick, "")

    def survey(self, survey: Survey) -> Gives:
        if not self.goes_through:
            return Gives(values={"status": count("status")})
        made = (survey.at("pick", at).makes(name, type) for at, (name, type) in enumerate(self.new_columns.items()))
        return self.survey_rows(survey, made)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self._problems_of_the_request()
        for name in self.headers:
            if not requests.is_header_name(name.strip()):
                yield Problem(("headers",), f"“{name}” is no header name. Use letters, digits and hyphens.")
            elif name.strip().lower() in requests.OWN_HEADERS:
                yield Problem(("headers",), f"Branchline sets the header {name} itself. Remove it.")
        for name, pointer in self.pick.items():
            if name in _OWN_NAMES or not name.strip():
                yield Problem(("pick",), f"A picked value can’t be named “{name}”. Choose another name.")
            if pointer and not pointer.startswith("/"):
                path = "/" + re.sub(r"[.\[\]]+", "/", pointer.removeprefix("$")).strip("/")
                yield Problem(("pick",), f"“{pointer}” is no JSON Pointer, which starts with a slash. Try {path}.")

    def _problems_of_the_request(self) -> Iterator[Problem]:
        start = next(iter(split(self.url.strip())), Reference(""))
        if isinstance(start, str) and not start.lower().startswith(("http://", "https://")):
            yield Problem(("url",), "An address starts with https:// or http://. Write it whole.")
        elif isinstance(start, str) and re.match(r"[^/]*//[^/?#]*@", start):
            yield Problem(("url",), "An address can’t hold a user name or password. Use a credential.")
        else:
            yield from _refusal("url", self.url, {}, "")
        if self.body != "" and not self.has_effects:
            yield Problem(("body",), f"A {self.method} request has no body. Choose another method, or clear this.")
        elif not (isinstance(self.body, str) and sole_reference(self.body)):
            yield from _refusal("body", "", self.headers, self.body)


def _refusal(setting: str, url: str, headers: dict[str, str], body: Any) -> Iterator[Problem]:
    try:
        requests.build("", url, headers, body, _stand_ins)
    except UserError as error:
        yield Problem((setting,), str(error))
