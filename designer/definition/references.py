"""`{{name}}` and `{{name.part}}`. References are found here and looked up by the engine; nothing evaluates them."""

import re
from dataclasses import dataclass

REFERENCE = re.compile(r"\{\{ *+([\w-]++)(?:\.([^{}\n]++))? *+\}\}")
TODAY = "today"  # the day on which the run started, unless an input or a step has this name
ROW = "row"  # in a step that goes through a table, the row that it is at


@dataclass(frozen=True)
class Reference:
    name: str
    part: str = ""

    def __str__(self) -> str:
        return "{{" + (f"{self.name}.{self.part}" if self.part else self.name) + "}}"


def split(template: str) -> list[str | Reference]:
    """The template's plain text and references, in order."""
    pieces: list[str | Reference] = []
    position = 0
    for hit in REFERENCE.finditer(template):
        pieces += [template[position : hit.start()], Reference(hit[1], (hit[2] or "").strip())]
        position = hit.end()
    return [piece for piece in (*pieces, template[position:]) if piece]


def references_in(template: str) -> list[Reference]:
    return [piece for piece in split(template) if isinstance(piece, Reference)]


def sole_reference(template: str) -> Reference | None:
    """The reference, if the template is exactly one: such a setting gets the value itself, not its text."""
    match split(template.strip()):
        case [Reference() as reference]:
            return reference
    return None
