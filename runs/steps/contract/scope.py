"""Looking references up among a run's inputs and its steps' results."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from designer.definition.base import Step
from designer.definition.references import TODAY, Reference
from designer.definition.values import FileRef, TableRef, Value
from runs.steps.contract.results import StepResult


@dataclass(frozen=True)
class CurrentRow:
    """The current row of a `for_each` step."""

    number: int
    cells: Mapping[str, str]  # those that the settings refer to, under the names that they use
    subject: str  # derived from the cells that no step wrote, so it still identifies the row after a correction


@dataclass
class Scope:
    inputs: Mapping[str, Value]
    results: dict[str, StepResult] = field(default_factory=dict)
    today: str = ""  # empty if a step has that name

    def look_up(self, reference: Reference) -> Value:
        """None for what isn't there: a skipped step, an input left out, a file that a step didn't make."""
        value: Value
        if reference.name in self.inputs:
            value = self.inputs[reference.name]
        elif (result := self.results.get(reference.name)) is None:
            return self.today if reference.name == TODAY and self.today else None
        elif not reference.part:
            return result.table or (result.text if result.answer is None else result.answer)
        else:
            file = result.files[0] if result.files else result.data.get("file")
            value = result.data | {"text": result.text, "file": file, "table": result.table}
        return _pick(value, reference.part)

    def everything(self, steps: set[str]) -> list[object]:
        """Everything that references can resolve to once these steps have run."""
        results = ((step, self.results[step]) for step in sorted(steps) if step in self.results)
        given = [(step, each.text, each.answer, each.files, each.table, each.data) for step, each in results]
        return [sorted(self.inputs.items()), self.today, given]

    def used_by(self, *steps: Step) -> dict[str, Value]:
        """The steps' resolved inputs, by reference."""
        used = [(step, found) for step in steps for found in step.references()]
        return {str(found): self.look_up(found) for step, found in used if not step.is_cell(found)}


def _pick(value: Value, part: str) -> Value:
    if not part:
        return value
    match value:
        case dict():
            head, _, rest = part.partition(".")
            return value[part] if part in value else _pick(value.get(head), rest)
        case FileRef():
            return value.public().get(part, value if part in ("file", "table") else None)
        case TableRef():
            return {"rows": value.rows, "columns": list(value.columns)}.get(part, _pick(value.file, part))  # type: ignore[return-value]
        case list():
            return [_pick(item, part) for item in value]
    return None
