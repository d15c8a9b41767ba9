"""What each place of a Word template stands for: a column of the row, or else an input or an earlier step."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from designer.definition.account import Account
from designer.definition.base import Step
from designer.definition.checker.draft import suggestion
from designer.definition.references import ROW, TODAY, Reference
from designer.definition.shapes import Shape
from designer.formats.writers.template_tags import Tags
from designer.wording import listed

CONTENT = "content"  # the place for the step's own content


@dataclass(frozen=True)
class Names:
    """Those that a step's template can use. `row` is the table that it goes through, if it does."""

    account: Account
    step: Step
    row: Shape | None = None

    @classmethod
    def of(cls, account: Account, step: Step) -> "Names":
        return cls(account, step, account.table(step.goes_through) if step.goes_through else None)

    def column(self, name: str) -> str | None:
        if not self.row or self.is_content(name):
            return None
        found = self.row.find(name) or self.row.find(name.removeprefix(f"{ROW}."))
        return found.name if found else None

    @property
    def _has_content(self) -> bool:
        """A tool node's may still come from its agent step."""
        return any(self.step.tool_of or getattr(self.step, name).strip() for name in self.step.edited_as("content"))

    def is_content(self, name: str) -> bool:
        return self._has_content and name == CONTENT

    def reference(self, name: str) -> Reference | None:
        head, _, part = name.partition(".")
        return Reference(head, part) if name in self._references else None

    @cached_property
    def _references(self) -> list[str]:
        agent = self.account.agent
        names = [TODAY] if TODAY not in agent.steps_by_id else []
        for item in agent.inputs:
            names += [item.name, f"{item.name}.name"] if item.holds_files else [item.name]
        for step_id in agent.upstream(self.step.id):
            names += [step_id, *(f"{step_id}.{part}" for part in agent.steps_by_id[step_id].gives())]
        return names

    def unfilled(self, tags: Tags) -> Iterator[str]:
        """A sentence for each place that is sure to have no value."""
        if not (tags.places or tags.tables or self._has_content):
            yield "It has no places to fill. Type them in Word, as in {{supplier}}, or give the step some content."
        for table in tags.tables:
            if not (reference := self.reference(table)):
                fix = suggestion(table, self._references, "Name one that has a table.")
                yield f"A loop goes through “{table}”, which is no input or earlier step. {fix}"
            elif not self._may_be_a_table(reference):
                yield f"A loop goes through “{table}”, which is not a table. Name a file input or a step that has one."
        for place in tags.places:
            name, written = place.name, Reference(place.name)
            if place.table:
                shape = self.account.table(str(Reference(place.table)))
                if shape.complete and not shape.find(name):
                    fix = suggestion(name, shape.names, f"Its columns are {listed(shape.names)}.")
                    yield f"“{place.table}” has no column “{name}”. {fix}"
            elif self.row and not self.row.complete:
                continue
            elif not (self.is_content(name) or self.column(name) or self.reference(name)):
                fix = f"The row has {listed(self.row.names)}." if self.row else "Add an input of that name."
                fix = "Fill in the step's content." if name == CONTENT else self._fix(name, fix)
                if any(sign in name for sign in ("|", "+", "*", " - ", " / ", ">", "<")):
                    fix = "A template calculates nothing: work it out in a Table step."
                yield f"{written} has no value. {fix}"

    def _may_be_a_table(self, reference: Reference) -> bool:
        agent = self.account.agent
        if item := agent.inputs_by_name.get(reference.name):
            return item.holds_files and not reference.part
        step = agent.steps_by_id.get(reference.name)
        return bool(step and step.possible_formats() & {"table", "file"} and reference.part in ("", "table", "file"))

    def _fix(self, name: str, otherwise: str) -> str:
        fields = [each for each in self._references if each.endswith(f".{name}")]
        names = [*(self.row.names if self.row else ()), *self._references]
        return suggestion(fields[0] if fields else name, names, otherwise, "{{%s}}")
