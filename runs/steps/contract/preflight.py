"""What a runner's `preflight` may look at, before the run starts."""

from typing import TYPE_CHECKING, Any, Protocol

from designer.definition.base import Step
from designer.definition.document import AgentDefinition
from designer.definition.values import FileRef, Value
from designer.llm.target import Target
from runs.steps.contract.results import RunOptions

if TYPE_CHECKING:
    from designer.formats.tables import Table
    from designer.outside.mail import Mailer
    from designer.outside.mcp.values import McpTool
    from designer.outside.secrets import Secret


class Files(Protocol):
    """The files that the run's owner may read."""

    def find(self, value: Value) -> list[FileRef]: ...

    def find_unzipped(self, value: Value) -> list[FileRef]: ...

    def kept_documents(self, *, made_by_agents: bool = True) -> list[FileRef]: ...

    def read_bytes(self, file: FileRef) -> bytes: ...

    def open_table(self, file: FileRef) -> "Table": ...


class Ahead(Protocol):
    @property
    def agent(self) -> AgentDefinition: ...

    @property
    def options(self) -> RunOptions: ...

    @property
    def files(self) -> Files: ...

    @property
    def holds_effects(self) -> bool:
        """Whether the run is a trial, which sends nothing."""

    @property
    def mailer(self) -> "Mailer": ...

    def credential(self, name: str) -> "Secret": ...

    def mcp_tools(self, server: str, *, fresh: bool = False) -> "dict[str, McpTool] | None":
        """None if the server is configured but can't be waited for now, as inside a transaction."""

    def knows(self, template: str) -> bool:
        """Whether the setting depends on no step, so that its value is known already."""

    def value(self, template: Any) -> Value:
        """As StepContext.value, but None for what depends on a step."""

    def table(self, template: str) -> "Table | None":
        """The table that a setting refers to, if it is exactly one and is known before the run."""

    def target(self, step: Step) -> Target:
        """The model that the step will use."""
