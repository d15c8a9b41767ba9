"""Checks made before any model request, which reject a run that is certain to fail later."""

from dataclasses import dataclass
from typing import Any

from django.db import connection

from designer.connections.finding import find_model
from designer.connections.mcp_servers import find_server, tools_of
from designer.credentials.finding import find_secret
from designer.definition.base import Place, Problem, Step
from designer.definition.checker import problems_with_files
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid
from designer.definition.references import Reference, references_in, sole_reference, split
from designer.definition.values import Value
from designer.errors import UserError
from designer.files.describe import is_table
from designer.formats.tables import Table
from designer.llm.target import Target
from designer.outside.mail import Mailer
from designer.outside.mcp.values import McpTool
from designer.outside.secrets import Secret
from runs.engine.assignees import check_assignee
from runs.engine.budget import price_needed
from runs.engine.files import FileAccess, stored
from runs.engine.mailer import mailer
from runs.steps.contract.results import RunOptions
from runs.steps.contract.runner import runner_of
from runs.steps.contract.scope import Scope
from runs.steps.contract.texts import plain_text


@dataclass(frozen=True)
class Preflight:
    """Calls each runner's `preflight`, and implements the `Ahead` protocol that it is given."""

    agent: AgentDefinition
    options: RunOptions
    files: FileAccess
    scope: Scope
    holds_effects: bool = False

    @property
    def mailer(self) -> Mailer:
        return mailer()

    def credential(self, name: str) -> Secret:
        return find_secret(name, self.files.user)

    def mcp_tools(self, server: str, *, fresh: bool = False) -> dict[str, McpTool] | None:
        find_server(server)
        # A trigger starts its run inside a transaction, so a network call here would block every other writer.
        return None if connection.in_atomic_block else tools_of(server, fresh=fresh)

    def knows(self, template: str) -> bool:
        return all(reference.name in self.scope.inputs for reference in references_in(template))

    def value(self, template: Any) -> Value:
        if isinstance(template, list):
            return [self.value(item) for item in template]
        if isinstance(template, dict):
            return {key: self.value(item) for key, item in template.items()}
        if not isinstance(template, str):
            return template  # type: ignore[no-any-return]
        if not self.knows(template):
            return None
        if reference := sole_reference(template):
            return self.scope.look_up(reference)
        pieces = (self.scope.look_up(piece) if isinstance(piece, Reference) else piece for piece in split(template))
        return "".join(map(plain_text, pieces))

    def table(self, template: str) -> Table | None:
        """The table that a setting refers to, if it is exactly one and is known before the run."""
        try:
            files = self.files.find(self.value(template))
            return self.files.open_table(files[0]) if len(files) == 1 and is_table(stored(files[0])) else None
        except UserError:
            return None  # the step that reads it reports the error

    def target(self, step: Step) -> Target:
        return find_model(self.options.model or step.wanted_model)

    def check_model(self, step: Step) -> None:
        if step.uses_model:
            model = self.target(step).model
            if self.options.max_cost is not None and model.prices is None:
                its_own = self.options.max_cost == self.agent.budget.max_cost
                instead = "take the money budget out of the agent's settings" if its_own else "set a budget in tokens"
                raise UserError(f"{price_needed(model)}, or {instead}.")

    def check(self) -> None:
        problems: dict[str, Problem] = {}
        for step in self.agent.steps:
            try:
                self.check_model(step)
                check_assignee(step.question.assignee if step.question else "")
                if preflight := runner_of(step).preflight:
                    preflight(step, self)
            except UserError as error:
                problems.setdefault(str(error), Problem(self._blame(step, str(error)), str(error)))
        if problems:
            raise Invalid(*problems.values())
        if unfit := problems_with_files(self.agent, self.table):
            raise Invalid(*map(self._told_of_step, unfit))

    def _told_of_step(self, problem: Problem) -> Problem:
        step = self.agent.steps_by_id[str(problem.place[1])]
        return Problem(problem.place, f"In the step “{step.label}”: {problem.message}")

    def _blame(self, step: Step, message: str) -> Place:
        """The input whose file the message names, so that a form can show it beside that field; else the step."""
        for item in self.agent.inputs:
            if item.holds_files and any(file.name in message for file in self.files.find(self.scope.inputs[item.name])):
                return ("inputs", item.name)
        return ("steps", step.id)
