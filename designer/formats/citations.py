"""Citations in text: `<citation id="UUID" name="NAME">[RANK]</citation>`, which names a whole document.

A model only ever repeats a short number. Code writes the tags, and checks those that a model has copied.
"""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

# Generous, because a model that rewrites a text copies tags loosely: other quotes, no closing tag, JSON escapes.
_TAG = re.compile(
    r"<citation\b(?P<attributes>[^<>]*)>"
    r"(?:(?<=/>)|(?P<label>[^<>\n]{0,200}?)<\\?/citation\s*>|(?P<unclosed>\[\d{1,6}\]))?|<\\?/citation\s*>",
    re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""\b(id|name)\s*=\s*(?:\\"(.*?)\\"|"([^"]*)"|'([^']*)'|“([^”]*)”|([^\s"'/]+))""", re.I)
_LABEL = re.compile(r"\s*\[?\s*(\d{1,6})\s*\]?\s*")
_NUMBER = r"\d{1,6}(?: ?[-–] ?\d{1,6})?"
_MARK = rf"[\[【［](?:\^|notes? )?{_NUMBER}(?: ?[,;，、] ?{_NUMBER})*[\]】］]"
_CODE_OR_MARKS = re.compile(
    rf"```.*?```|`[^`\n]+`|(?P<space> ?)(?P<marks>{_MARK}(?:,? ?{_MARK})*)(?!\(https?:)", re.DOTALL | re.IGNORECASE
)
_LONGEST_RANGE = 50


@dataclass(frozen=True)
class Citation:
    id: str
    name: str
    rank: int  # 0 in a tag whose number can't be read

    @property
    def tag(self) -> str:
        return f'<citation id="{_escape(self.id)}" name="{_escape(self.name)}">[{self.rank}]</citation>'


@dataclass(frozen=True)
class Quoted:
    text: str
    page: int
    unit: str = "page"  # or "slide"


@dataclass(frozen=True)
class Footnote:
    """The quotes behind one citation.

    Once a model has reworded the statement, they are only the `closest` to it, or else `all` those from its document.
    """

    quotes: tuple[Quoted, ...] = ()
    match: Literal["exact", "closest", "all"] = "exact"


@dataclass(frozen=True)
class Checked:
    text: str
    dropped: int  # citations that pointed at nothing known
    notes: list[list[int]] = field(default_factory=list)  # from `cite_notes`: the notes behind each tag, in order


def split_citations(text: str) -> list[str | Citation]:
    """The text as plain pieces and citations, in order."""
    parts: list[str | Citation] = []
    position = 0
    for hit in _TAG.finditer(text):
        parts.append(text[position : hit.start()])
        position = hit.end()
        if hit["attributes"] is None:  # a closing tag on its own
            continue
        label = hit["label"] or hit["unclosed"] or ""
        number = _LABEL.fullmatch(label)
        if not number:  # a tag wrapped around words keeps them
            parts.append(label)
        found = {name.lower(): html.unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(hit["attributes"])}
        parts.append(Citation(found.get("id", "").strip(), found.get("name", ""), int(number[1]) if number else 0))
    return [part for part in (*parts, text[position:]) if part]


def citations_in(text: str) -> list[Citation]:
    return [part for part in split_citations(text) if isinstance(part, Citation)]


def replace_citations(text: str, write: Callable[[Citation], str]) -> str:
    """Each citation becomes what `write` gives. One that becomes nothing takes the space before it along."""
    written = [""]
    for part in split_citations(text):
        if isinstance(part, str):
            written[-1] += part
        elif new := write(part):
            written[-1] = _defuse(written[-1])
            written += [new, ""]
        else:
            written[-1] = written[-1].removesuffix(" ")
    written[-1] = _defuse(written[-1])
    return "".join(written)


def without_citations(text: str) -> str:
    return replace_citations(text, lambda _: "")


def known_sources(sources: Iterable[Citation | Mapping[str, Any]]) -> list[Citation]:
    """Each document once, from citations or from steps' `sources`. A rank that is taken becomes the next free one."""
    known: dict[str, Citation] = {}
    for source in sources:
        cited = source if isinstance(source, Citation) else Citation(source["id"], source["name"], source["rank"])
        if cited.id not in known:
            taken = {each.rank for each in known.values()} | {0}
            known[cited.id] = replace(cited, rank=max(taken) + 1) if cited.rank in taken else cited
    return list(known.values())


def check_citations(text: str, sources: Iterable[Citation | Mapping[str, Any]]) -> Checked:
    """Write each tag afresh from the source that it names, and drop those that name none."""
    known = known_sources(sources)
    dropped = 0

    def rewritten(cited: Citation) -> str:
        nonlocal dropped
        matches = [source for source in known if source.id.lower() == cited.id.lower()]
        # A miscopied id is forgiven only when both the name and the number are right.
        matches = matches or [source for source in known if (source.name, source.rank) == (cited.name, cited.rank)]
        dropped += not matches
        return matches[0].tag if matches else ""

    return Checked(replace_citations(text, rewritten), dropped)


def replace_note_numbers(text: str, write: Callable[[list[int]], str]) -> str:
    """Each group such as `[3]`, `[3, 4]` or `[3][5-7]` becomes what `write` gives. Code and links stay as they are."""

    def replaced(hit: re.Match[str]) -> str:
        if not hit["marks"]:
            return hit[0]
        numbers: list[int] = []
        for first, last in re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", hit["marks"]):
            span = range(int(first), int(last or first) + 1)
            numbers += span if 0 < len(span) <= _LONGEST_RANGE else (int(first), int(last))
        new = write(list(dict.fromkeys(numbers)))
        return hit["space"] + new if new else ""

    return _CODE_OR_MARKS.sub(replaced, text)


def cite_notes(text: str, targets: Mapping[int, Citation | None]) -> Checked:
    """Turn note numbers into tags for the notes' documents. A note whose target is None is known, and not cited."""
    dropped = len(citations_in(text))  # a tag that the model wrote itself rests on nothing
    notes: list[list[int]] = []

    def tags(numbers: list[int]) -> str:
        nonlocal dropped
        if len(numbers) == 1 and numbers[0] not in targets and 1800 <= numbers[0] <= 2200:
            return f"[{numbers[0]}]"  # a year, as in a law report
        dropped += sum(number not in targets for number in numbers)
        by_document: dict[Citation, list[int]] = {}
        for number in numbers:
            if target := targets.get(number):
                by_document.setdefault(target, []).append(number)
        ordered = sorted(by_document, key=lambda cited: cited.rank)
        notes.extend(by_document[cited] for cited in ordered)
        return "".join(cited.tag for cited in ordered)

    # Any "<" that could open a tag once a number is taken out is escaped first, so that only ours are tags.
    plain = re.sub(r"<(?=[\\/a-z]* ?[\[【［])", "&lt;", without_citations(text), flags=re.IGNORECASE)
    return Checked(replace_note_numbers(plain, tags), dropped, notes)


def _escape(value: str) -> str:
    return html.escape(value, quote=False).replace('"', "&quot;")


def _defuse(text: str) -> str:
    """Taking a tag out must not join what stood around it into a new one."""
    return re.sub(r"<(?=\\?/?citation\b)", "&lt;", text, flags=re.IGNORECASE)
