"""What a step can draw on: the values upstream of it, and the columns and first rows of its tables."""

from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User

from designer.definition.account import Account
from designer.definition.base import Place, Step
from designer.definition.document import AgentDefinition
from designer.definition.references import ROW, TODAY, Reference, sole_reference
from designer.definition.shapes import Gives, Known
from designer.editor.callees import callees_of
from designer.editor.drafts import account_of, objects, reachable, samples_of, steps_of, strings, text, title_of, typed
from designer.editor.samples import reading_of, sample_files
from designer.editor.words import word_for
from designer.errors import UserError
from designer.files.describe import describe
from designer.files.store import visible_files
from designer.files.stored_tables import open_table
from designer.models import StoredFile
from designer.models.agents import AgentJson
from designer.wording import counted

_ROWS, _COLUMNS, _CHARACTERS = 4, 40, 120
_PARTS = {
    "text": "What it wrote",
    "file": "The file it saved",
    "table": "Its table",
    "rows": "The number of rows",
    "failed": "The number of rows that failed",
    "approved": "The number of rows approved",
    "rejected": "The number of rows rejected",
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
    def __init__(self, document: AgentJson, user: User, step_id: str = "", agent_id: UUID | None = None) -> None:
        self.agent_id = agent_id
        self.document, self.user, self.steps = document, user, steps_of(document)
        self.step = self.steps.get(step_id, {})
        self.inputs = {text(item.get("name")): item for item in objects(document.get("inputs"))}

    @cached_property
    def upstream(self) -> list[AgentJson]:
        before = reachable(self.document, text(self.step.get("tool_of") or self.step.get("id")), backwards=True)
        return [step for key, step in self.steps.items() if key in before and step is not self.step]

    @cached_property
    def offers(self) -> list[Offer]:
        found = self._cell_offers()
        found += [offer for name, item in self.inputs.items() for offer in self._input_offers(name, item)]
        for step in reversed(self.upstream):
            found += _step_offers(
                step, self.account.agent.steps_by_id.get(step["id"]), self.account.gives.get(step["id"], Gives())
            )
        if TODAY not in self.inputs and TODAY not in self.steps:
            found.append(Offer(str(Reference(TODAY)), "The run", TODAY, "The day on which it started, as 2024-03-31"))
        return found

    def _cell_offers(self) -> list[Offer]:
        settings = typed(self.step) if self.step else None
        columns = self.account.table(settings.goes_through).columns if settings and settings.goes_through else ()
        return [Offer(str(Reference(ROW, each.name)), "The row", each.name, each.description) for each in columns]

    def _input_offers(self, name: str, item: AgentJson) -> list[Offer]:
        kind, about = text(item.get("type")) or "text", text(item.get("description"))
        if kind not in ("file", "files"):
            sample = "".join(strings(item.get("sample"))[:1])[:_CHARACTERS]
            return [Offer(str(Reference(name)), "Inputs", name, sample or about or word_for(kind))]
        files = ", ".join(file.name for file in self.files(item.get("sample")))
        return [
            Offer(str(Reference(name)), "Inputs", name, files or about or word_for(kind), "file"),
            Offer(str(Reference(name, "name")), "Inputs", f"{name} › name", files or "The file's name"),
        ]

    def files(self, ids: Any) -> list[StoredFile]:
        return list(visible_files(strings(ids), self.user).values())

    def input_behind(self, source: Any) -> AgentJson | None:
        """The file input that a source setting names."""
        reference = sole_reference(text(source))
        item = self.inputs.get(reference.name) if reference else None
        return item if item and item.get("type") in ("file", "files") else None

    def sample_of(self, source: Any) -> Sample | None:
        item = self.input_behind(source)
        files = self.files(samples_of(item) if item else source)
        return sample_from(files[0], item) if files else None

    @cached_property
    def account(self) -> Account:
        return account_of(self.document, sample_files(self.document, self.user), callees_of(self.agent_id, self.user))

    @property
    def called(self) -> AgentDefinition | None:
        """The agent that the step runs."""
        step = self.account.agent.steps_by_id.get(text(self.step.get("id")))
        return step.called.agent if step else None

    def columns_for(self, place: Place) -> list[str]:
        """Those that the step's setting may name, as far as they can be told without running anything."""
        table = self.account.offers.get(("steps", text(self.step.get("id")), *place))
        return list(dict.fromkeys(table.names)) if table else []

    def choices_for(self, place: Place) -> list[str]:
        """Those of the column that the step's setting is compared with."""
        here = ("steps", text(self.step.get("id")), *place)
        tested = next((test.subject for test in self.account.tests if test.place == here), None)
        return [str(choice).lower() if isinstance(choice, bool) else choice for choice in choices_of(tested)]


def sample_from(file: StoredFile, item: AgentJson | None = None) -> Sample:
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


def choices_of(known: Known | None) -> list[Any]:
    if not known:
        return []
    return [True, False] if known.type == "boolean" else list(known.choices)


def _step_offers(step: AgentJson, checked: Step | None, gives: Gives) -> list[Offer]:
    settings, title = checked if checked and checked.callee else typed(step), title_of(step)
    formats = settings.possible_formats() if settings else frozenset()
    is_table = "table" in formats and "text" not in formats
    about = _PARTS["table"] if is_table else "Its answer"
    offers = [Offer(str(Reference(step["id"])), title, title, about, "table" if is_table else "value")]
    for part in filter(None, settings.gives() if settings else ()):
        if part == ("table" if is_table else "text"):
            continue
        holds = {"file": "file", "parts": "file", "table": "table"}.get(part, "value")
        about = (part in gives.values and gives.values[part].description) or _PARTS.get(part, "")
        offers.append(Offer(str(Reference(step["id"], part)), title, f"{title} › {part}", about, holds))
    return offers
