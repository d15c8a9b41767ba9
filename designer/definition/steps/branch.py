from collections.abc import Iterator
from typing import Any, Literal

from designer.definition.account import Operand, Survey
from designer.definition.base import ModelStep, Part, Place, Problem, setting
from designer.definition.columns import repeated_names
from designer.definition.shapes import Gives

Comparison = Literal["==", "!=", ">", ">=", "<", "<=", "contains", "empty", "not_empty"]


class Rule(Part):
    """One comparison, or `all` or `any` of other rules."""

    left: Operand = setting(None, "Value", references=True)
    op: Comparison | None = setting(None, "Comparison")
    right: Operand = setting(None, "Compared with", references=True)
    all: list["Rule"] | None = setting(None, "All of")
    any: list["Rule"] | None = setting(None, "Any of")

    def survey(self, survey: Survey) -> None:
        if self.op and (subject := survey.value(self.left)):
            survey.compares(subject, self.op, self.right, "right")
        elif self.op and (subject := survey.value(self.right)):
            survey.compares(subject, "among" if self.op == "contains" else self.op, self.left, "left")

    def problems(self) -> Iterator[Problem]:
        groups = {name: rules for name, rules in (("all", self.all), ("any", self.any)) if rules is not None}
        compares = self.op is not None or self.left is not None or self.right is not None
        if len(groups) + compares > 1:
            yield Problem((), "A rule is one comparison, or “all” or “any” of other rules. Keep one of these.")
        elif groups:
            empty = [name for name, rules in groups.items() if not rules]
            yield from (Problem((name,), f"“{name}” has no rules. Add one.") for name in empty)
        elif self.left in (None, ""):
            yield Problem(("left",), "This rule has no value to test. Choose one, such as {{step.field}}.")
        elif self.op is None:
            yield Problem(("op",), "This rule has no comparison. Choose one, such as ==.")
        elif "empty" not in self.op and (self.right is None or (self.right == "" and self.op not in ("==", "!="))):
            yield Problem(("right",), f"“{self.op}” needs a value to compare with. To test for none, use “empty”.")


class Path(Part):
    name: str = setting("", "Name", needed=True)
    when: Rule | None = setting(None, "Rule", "The path is taken if this holds.")
    description: str = setting(
        "", "Description", "In place of a rule: when the model should choose this path.", references=True
    )


class Branch(ModelStep):
    title = "Branch"
    purpose = "Take one of several paths, by a rule or by the model's judgement."
    advice = (
        "Each edge from a branch names one of its paths. A path has `when`, such as "
        '{"left":"{{step.rows}}","op":">","right":0}, or else a `description` by which the model judges the '
        "branch's prompt. The last path has neither: otherwise. An approval gives approve or reject, so branch on "
        "it. Prefer `when`, on an agent step's field or a table's rows. Steps on a path not taken are skipped."
    )
    icon = "git-branch"
    group = "flow"
    reads_values = True
    has_exits = True

    type: Literal["branch"]
    paths: list[Path] = setting(
        [], "Paths", "The first that holds is taken. The last has no rule: otherwise.", needed=True, editor="paths"
    )
    prompt: str = setting(
        "", "Prompt", "What the model judges, for paths with a description.", references=True, editor="prompt"
    )

    @property
    def uses_model(self) -> bool:
        return any(path.description.strip() and not path.when for path in self.paths[:-1])

    def gives(self) -> list[str]:
        return ["text", "path", "reason"]

    def exits(self) -> dict[str, Place]:
        return {path.name: ("paths", index) for index, path in enumerate(self.paths)}

    def deciding(self, exit: str) -> Any:
        if self.uses_model:
            return [[path.model_dump(mode="json") for path in self.paths], self.prompt, self.model]
        tried = self.paths[: [path.name for path in self.paths].index(exit) + 1]
        return [path.model_dump(mode="json", exclude={"name"}) for path in tried]  # only a model reads the names

    def survey(self, survey: Survey) -> Gives:
        for place, part in self.parts():
            if isinstance(part, Rule):
                part.survey(survey.at(*place))
        path = survey.makes(self.label, "choice", list(self.exits()))
        return Gives(answer=path, values={"path": path, "text": path})

    def problems(self) -> Iterator[Problem]:
        yield from repeated_names(self.paths, "paths")
        for index, path in enumerate(self.paths):
            is_last, has_condition = index == len(self.paths) - 1, bool(path.when or path.description.strip())
            if is_last and has_condition:
                fix = "Clear its rule or description, or add a path after it."
                yield Problem(("paths", index), f"The last path, “{path.name}”, is taken otherwise. {fix}")
            elif not is_last and not has_condition:
                fix = "Give it one, or make it the last path."
                yield Problem(("paths", index), f"The path “{path.name}” has no rule or description. {fix}")
        if self.uses_model and not self.prompt.strip():
            yield Problem(("prompt",), "The model needs something to judge the described paths by. Fill in the prompt.")
