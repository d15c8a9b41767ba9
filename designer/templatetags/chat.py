from dataclasses import dataclass
from itertools import groupby

from django import template

from designer.chat.setup import chat_model
from designer.errors import UserError
from designer.wording import counted

register = template.Library()


@dataclass(frozen=True)
class Passage:
    """Something that the model said, a note, or a run of edits and checks."""

    kind: str
    entries: list[list[str]]

    @property
    def summary(self) -> str:
        kinds = [kind for kind, _ in self.entries]
        nouns = {"edit": "edit", "refused": "refused edit", "problem": "problem"}
        counts = [
            f"{counted(count, noun)}{' sent back for repair' * (kind == 'problem')}"
            for kind, noun in nouns.items()
            if (count := kinds.count(kind))
        ]
        return ", ".join(counts)


@register.filter
def passages(log: list[list[str]]) -> list[Passage]:
    runs = groupby(log, lambda entry: entry[0] if entry[0] in ("text", "note") else "work")
    return [Passage(kind, list(entries)) for kind, entries in runs]


@register.simple_tag
def chat_setup() -> dict[str, str]:
    """The `model` that will answer, or the `obstacle` to asking one."""
    try:
        return {"model": chat_model().model.name}
    except UserError as error:
        return {"obstacle": str(error)}
