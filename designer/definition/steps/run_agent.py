from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pydantic import PrivateAttr

from designer.definition.account import Account, Survey, take_account
from designer.definition.base import Caution, Format, Problem, setting
from designer.definition.calling import Called
from designer.definition.for_each import ROW_PARTS, ForEachStep
from designer.definition.references import ROW, Reference, references_in, sole_reference
from designer.definition.reviews import reviews_behind, senders_heeding
from designer.definition.shapes import Gives, Known, Shape
from designer.definition.traits import Reuse
from designer.wording import listed

if TYPE_CHECKING:
    from designer.definition.document import AgentDefinition, Input

DOCUMENT = "document"  # the only column when `for_each` is a list of documents
_OWN_PARTS = ("text", "file", "table")


def given_by(agent: "AgentDefinition") -> dict[str, tuple[str, str]]:
    """A call's named results: each output, and each field of an output's step. Each comes with its step and field."""
    given = {output.name: (output.source, "") for output in agent.outputs}
    for output in agent.outputs:
        for name in agent.steps_by_id[output.source].field_names:
            given.setdefault(name, (output.source, name))
    return given


class RunAgent(ForEachStep):
    title = "Run agent"
    purpose = "Run another saved agent, once or for each row or document."
    advice = (
        "`agent` is the id of one of the user's other agents: use only one that is listed, and say so if none fits. "
        "`inputs` maps that agent's input names to values, such as {{tickets}}. Each of its outputs is a part, by "
        "name. With `for_each`, {{row.COLUMN}} is a cell, and the table gains a column for each output. For a list of "
        "documents, {{row.document}} is the document. To label rows, a batch_transform is far cheaper."
    )
    icon = "workflow"
    group = "flow"
    is_tool = True
    follows_outputs = True
    formats = frozenset({"text", "file", "table"})

    type: Literal["run_agent"]
    agent: str = setting("", "Agent", "Its latest saved revision runs.", needed=True, editor="agent")
    for_each: str = setting(
        "",
        "For each row or document of",
        "The agent then runs for each. {{row.COLUMN}} is a table's cell, and {{row.document}} a document.",
        references=True,
        editor="rows",
    )
    inputs: dict[str, str | bool | int | float | list[str]] = setting(
        {}, "Its inputs", "A value for each input of that agent, by name.", references=True, editor="agent_inputs"
    )
    approve: bool = setting(
        True, "Ask before each call", "If that agent sends anything, a person approves each call.", editor="tool_only"
    )

    _called: Called = PrivateAttr(Called())

    @property
    def callee(self) -> str:
        return self.agent.strip()

    @property
    def called(self) -> Called:
        return self._called

    def link(self, called: Called) -> None:
        self._called = called

    @property
    def reuse(self) -> Reuse:
        """The called agent's own steps know what may be reused."""
        return Reuse.NEVER

    @property
    def knows_its_parts(self) -> bool:
        return bool(self.called.agent or self.goes_through)

    @property
    def filled_inputs(self) -> dict[str, str | bool | int | float | list[str]]:
        return {name: value for name, value in self.inputs.items() if value not in ("", [])}

    def optional_arguments(self) -> list[str]:
        return ["inputs"]

    def possible_formats(self) -> frozenset[Format]:
        if self.goes_through:
            return frozenset({"file", "table"})
        if not (agent := self.called.agent):
            return self.formats
        promised = {output.format for output in agent.outputs}
        has_table = any(
            output.format == "file" and "table" in agent.steps_by_id[output.source].possible_formats()
            for output in agent.outputs
        )
        return frozenset(promised | ({"file", "table"} if has_table or "table" in promised else set()))

    def gives(self) -> list[str]:
        if self.goes_through:
            return [*ROW_PARTS, "parts"]
        return list(dict.fromkeys([*_OWN_PARTS, *(given_by(self.called.agent) if self.called.agent else ())]))

    def survey(self, survey: Survey) -> Gives:
        if not (agent := self.called.agent):
            return replace(self.survey_rows(survey), table=Shape()) if self.goes_through else Gives()
        passed = {
            str(Reference(name)): survey.table(value)
            for name, value in self.inputs.items()
            if isinstance(value, str) and sole_reference(value)
        }
        inner = take_account(agent, given=passed)
        for template, given in passed.items():
            if lacking := [use.name for use in inner.uses if use.table is given and given.complete and not use.column]:
                message = f"“{agent.name}” needs the column “{lacking[0]}”, but this has only {listed(given.names)}."
                survey.problem(message, "inputs", template.strip("{}"))
        if self.may_send:
            self._caution_of_rejected_rows(survey, inner)

        def own(known: Known) -> Known:
            return replace(known, origin=(*survey.place, "agent", known.name)) if known.is_made_by_a_step else known

        values = {
            name: own(inner.gives[source].values.get(field) or Known(name, ("steps",)))
            for name, (source, field) in given_by(agent).items()
        }
        if self.goes_through:
            if survey.is_several_files(self.for_each) and any(cell.part != DOCUMENT for cell in self.cells()):
                survey.problem(f"Each row is one document, so write {Reference(ROW, DOCUMENT)}.", "inputs")
            return self.survey_rows(survey, values.values())
        sources = {output.source for output in agent.outputs if output.format != "text"}
        tables = [table for source in sources if (table := inner.gives[source].table)]
        shape = (
            replace(tables[0], columns=tuple(map(own, tables[0].columns))) if len(sources) == len(tables) == 1 else None
        )
        return Gives(shape, values=values)

    def _caution_of_rejected_rows(self, survey: Survey, inner: Account) -> None:
        """A run leaves them out of a table that it hands over. These are the cases in which it can't."""
        for name, value in self.inputs.items():
            if not (isinstance(value, str) and (reference := sole_reference(value))):
                continue
            maker, item = survey.account.agent.steps_by_id.get(reference.name), inner.agent.inputs_by_name.get(name)
            is_table = bool(survey.table(value).columns)
            if not (maker and item and (is_table or (item.holds_files and not maker.callee))):
                continue
            for review in reviews_behind(survey.account, value):
                heeding = senders_heeding(inner, review.decision.name, name) if review.decision else [False]
                is_left_out = is_table and review.decision and not any(heeding)
                if not (review.is_used or is_left_out or all(heeding)):
                    message = (
                        f"This also hands the rows that were rejected in “{review.step.label}” to an agent that "
                        "sends. Filter on that review’s decision first."
                    )
                    survey.account.problems.append(Caution((*survey.place, "inputs", name), message))

    def problems(self) -> Iterator[Problem]:
        if self.tool_of and not self.callee:
            yield Problem(("agent",), "“Agent” is missing. Choose the one that this tool runs.")
        if self.tool_of and self.goes_through:
            yield Problem(("for_each",), "A tool runs its agent once for each call. Clear this, or make it a step.")
        if self.called.problem:
            yield Problem(("agent",), self.called.problem)
        if not (agent := self.called.agent):
            return
        for name in self.inputs:
            if name.partition(".")[0] not in agent.inputs_by_name:
                has = f"Its inputs are {listed(list(agent.inputs_by_name))}." if agent.inputs else "It takes none."
                yield Problem(("inputs", name), f"“{agent.name}” has no input “{name}”. {has}")
        for item in agent.inputs:
            if message := self._wrong_with(item, agent.name):
                yield Problem(("inputs", item.name), message)

    def _wrong_with(self, item: "Input", agent: str) -> str:
        value = self.filled_inputs.get(item.name)
        if value is None:
            needed = item.must_be_given and not self.tool_of
            return f"“{agent}” needs its input “{item.name}”. Give it a value." if needed else ""
        texts = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
        if not any(map(references_in, texts)):
            fits = not any(
                problem.place == ("default",) for problem in item.model_copy(update={"default": value}).problems()
            )
            wanted = "a reference to a file" if item.holds_files else f"a value of the type {item.type}"
            return "" if fits else f"The input “{item.name}” of “{agent}” takes {wanted}, which “{value}” is not."
        if item.holds_files and any(references_in(each) and not sole_reference(each) for each in texts):
            return f"The input “{item.name}” of “{agent}” takes files. Give it one reference, with no other text."
        return ""

    def cautions(self) -> Iterator[Problem]:
        if self.called.agent and self.called.archived:
            yield Problem(("agent",), f"“{self.called.agent.name}” is archived. Restore it, or choose another agent.")
        if self.goes_through and self.called.agent and not any(self.cells()):
            message = f"No input refers to the row, so every row gets the same run. Use {Reference(ROW, 'COLUMN')}."
            yield Problem(("inputs",), message)
