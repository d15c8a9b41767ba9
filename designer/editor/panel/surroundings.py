"""What a step can draw on: the values upstream of it, and the columns and first rows of its tables."""

from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from django.contrib.auth.models import User

from designer.definition.references import TODAY, Reference, sole_reference
from designer.editor.drafts import objects, reachable, steps_of, strings, text, title_of, typed
from designer.editor.samples import reading_of
from designer.editor.words import word_for
from designer.errors import UserError
from designer.files.describe import describe
from designer.files.store import visible_files
from designer.files.stored_tables import open_table
from designer.models import StoredFile
from designer.models.agents import Document
from designer.wording import counted

_ROWS, _COLUMNS, _CHARACTERS = 4, 40, 120
_PARTS = {
    "text": "What it wrote",
    "file": "The file it saved",
    "table": "Its table",
    "rows": "The number of rows",
    "failed": "The number of rows that failed",
    "parts": "The split files",
    "path": "The path it took",
}


@dataclass(frozen=True)
class Offer:
    """A reference that may be used here. `holds` is `file`, `table` or `value`."""

    reference: str
    group: str
    label: str
    about: str = ""
    holds: str = "value"
    choices: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Sample:
    file: StoredFile
    summary: str = ""
    problem: str = ""
    columns: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)

    @property
    def header(self) -> list[str]:
        return self.columns[:_COLUMNS]


class Surroundings:
    def __init__(self, document: Document, user: User, step_id: str = "") -> None:
        self.document, self.user, self.steps = document, user, steps_of(document)
        self.step = self.steps.get(step_id, {})
        self.inputs = {text(item.get("name")): item for item in objects(document.get("inputs"))}

    @cached_property
    def upstream(self) -> list[Document]:
        before = reachable(self.document, text(self.step.get("tool_of") or self.step.get("id")), backwards=True)
        return [step for key, step in self.steps.items() if key in before and step is not self.step]

    @cached_property
    def offers(self) -> list[Offer]:
        found = [offer for name, item in self.inputs.items() for offer in self._input_offers(name, item)]
        found += [offer for step in reversed(self.upstream) for offer in _step_offers(step)]
        if TODAY not in self.inputs and TODAY not in self.steps:
            found.append(Offer(str(Reference(TODAY)), "The run", TODAY, "The day on which it started, as 2024-03-31"))
        return found

    def _input_offers(self, name: str, item: Document) -> list[Offer]:
        kind, about = text(item.get("type")) or "text", text(item.get("description"))
        if kind not in ("file", "files"):
            sample = "".join(strings(item.get("sample"))[:1])[:_CHARACTERS]
            return [
                Offer(str(Reference(name)), "Inputs", name, sample or about or word_for(kind), choices=_choices(item))
            ]
        files = ", ".join(file.name for file in self.files(item.get("sample")))
        return [
            Offer(str(Reference(name)), "Inputs", name, files or about or word_for(kind), "file"),
            Offer(str(Reference(name, "name")), "Inputs", f"{name} › name", files or "The file's name"),
        ]

    def files(self, ids: Any) -> list[StoredFile]:
        return list(visible_files(strings(ids), self.user).values())

    def input_behind(self, source: Any) -> Document | None:
        """The file input that a source setting names."""
        reference = sole_reference(text(source))
        item = self.inputs.get(reference.name) if reference else None
        return item if item and item.get("type") in ("file", "files") else None

    def sample_of(self, source: Any) -> Sample | None:
        item = self.input_behind(source)
        files = self.files((item.get("sample") or item.get("default")) if item else source)
        return sample_from(files[0], item) if files else None

    def columns_of(self, source: Any, seen: frozenset[str] = frozenset()) -> list[str]:
        """As far as they can be told without running anything."""
        reference = sole_reference(text(source))
        if not reference or reference.name not in self.steps:
            sample = self.sample_of(source)
            return sample.columns if sample else []
        if reference.name in seen or len(seen) > 20:
            return []
        step = self.steps[reference.name]
        columns = self.columns_of(step.get("source"), seen | {reference.name})
        return self.columns_after(columns + _names(step.get("columns")), objects(step.get("operations")))

    def columns_after(self, columns: list[str], operations: list[Document]) -> list[str]:
        for operation in operations:
            match operation:
                case {"op": "select", "columns": kept}:
                    columns = strings(kept) or columns
                case {"op": "rename", "names": dict(names)}:
                    columns = [text(names.get(name)) or name for name in columns]
                case {"op": "group"}:
                    columns = strings(operation.get("by")) + _names(operation.get("values"))
                case {"op": "join" | "append", "table": other} if sample := self.sample_of(other):
                    columns = columns + sample.columns
        return list(dict.fromkeys(columns))


def sample_from(file: StoredFile, item: Document | None = None) -> Sample:
    """Read as the input `item` says."""
    facts = describe(file)
    if "columns" not in facts:
        return Sample(file, facts["summary"], facts.get("problem", ""))
    try:
        table = open_table(file, reading_of(item or {}))
    except UserError as error:
        return Sample(file, "", str(error))
    with closing(table.rows()) as rows:
        first = [[cell[:_CHARACTERS] for cell in row[:_COLUMNS]] for row in islice(rows, _ROWS)]
    summary = f"{counted(table.info.rows, 'row')}, {counted(len(table.labels), 'column')}"
    return Sample(file, summary, columns=table.labels, rows=first)


def _names(items: Any) -> list[str]:
    return strings([item.get("name") for item in objects(items)])


def _choices(typed_value: Document) -> list[Any]:
    is_yes_or_no = "boolean" in (typed_value.get("type"), typed_value.get("answer"))
    if typed_value.get("answer") == "approval":
        return ["approve", "reject"]
    return [True, False] if is_yes_or_no else strings(typed_value.get("choices"))


def _step_offers(step: Document) -> list[Offer]:
    settings, title = typed(step), title_of(step)
    fields = {text(item.get("name")): item for item in objects(step.get("fields"))}
    is_table = bool(settings and "table" in settings.formats and "text" not in settings.formats)
    about = _PARTS["table"] if is_table else "Its answer"
    offers = [Offer(str(Reference(step["id"])), title, title, about, "table" if is_table else "value", _choices(step))]
    for part in filter(None, settings.gives() if settings else fields):
        if part == ("table" if is_table else "text"):
            continue
        detail = fields.get(part, {})
        holds = {"file": "file", "parts": "file", "table": "table"}.get(part, "value")
        about = text(detail.get("description")) or _PARTS.get(part, "")
        choices = _names(step.get("paths")) if part == "path" else _choices(detail)
        offers.append(Offer(str(Reference(step["id"], part)), title, f"{title} › {part}", about, holds, choices))
    return offers
