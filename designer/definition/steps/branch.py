from typing import Literal

from designer.definition.base import ModelStep, Part, setting

Comparison = Literal["==", "!=", ">", ">=", "<", "<=", "contains", "empty", "not_empty"]
Operand = bool | int | float | str | None


class Rule(Part):
    """One comparison, or `all` or `any` of other rules."""

    left: Operand = setting(None, "Value", references=True)
    op: Comparison | None = setting(None, "Comparison")
    right: Operand = setting(None, "Compared with", references=True)
    all: list["Rule"] | None = setting(None, "All of")
    any: list["Rule"] | None = setting(None, "Any of")


class Path(Part):
    name: str = setting("", "Name", needed=True)
    when: Rule | None = setting(None, "Rule", "The path is taken if this holds.")
    description: str = setting("", "Description", "In place of a rule: when the model should choose this path.")


class Branch(ModelStep):
    title = "Branch"
    purpose = "Take one of several paths, by a rule or by the model's judgement."
    icon = "git-branch"

    type: Literal["branch"]
    paths: list[Path] = setting(
        [], "Paths", "The first that holds is taken. The last has no rule: otherwise.", needed=True, editor="paths"
    )
    prompt: str = setting(
        "", "Prompt", "What the model judges, for paths with a description.", references=True, editor="prompt"
    )

    @property
    def uses_model(self) -> bool:
        return any(path.description and not path.when for path in self.paths)

    def gives(self) -> list[str]:
        return ["text", "path", "reason"]
