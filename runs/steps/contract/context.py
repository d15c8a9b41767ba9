"""All that a step's runner can see and do. It offers no ORM.

A runner needs no code for Stop, budgets, a lost lease or a model that can't be reached: its requests then wait, and it
is cancelled once those in flight have come back. It should save each reply before its next `await`.
"""

from collections.abc import Container, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from designer.definition.base import Step
from designer.definition.document import AgentDefinition
from designer.definition.references import Reference
from designer.definition.values import FileRef, TableRef, Value
from designer.llm.types import Model, Reply, Request, SearchHit
from runs.journal.events import E, Nested
from runs.journal.records import Saved
from runs.steps.contract.calls import Calls
from runs.steps.contract.effects import Effects
from runs.steps.contract.questions import Question
from runs.steps.contract.results import Exchange, Feedback, RunOptions, StepResult
from runs.steps.contract.rows import RowBook
from runs.steps.contract.samples import Sample
from runs.steps.contract.scope import CurrentRow

if TYPE_CHECKING:
    from designer.formats.documents import Document, Page
    from designer.formats.tables import Table, WrittenTable
    from designer.formats.writers.content import Showing
    from designer.llm.embeddings.vectors import Vectors
    from designer.outside.mail import Mailer
    from designer.outside.mcp.session import Session
    from designer.outside.secrets import Secret


class StepContext(Protocol):
    agent: AgentDefinition
    options: RunOptions
    run_id: str
    key: str  # the cache key: a hash of the step's settings and resolved inputs
    span: str  # the parent in the trace of the events that it emits
    feedback: list[Feedback]  # this step's drafts that were sent back, or for a Question those that it sent back
    rows: RowBook
    is_evaluation: bool  # the run is scored, or was called by one that is
    row: CurrentRow | None  # see `for_row`

    # References

    def value(self, template: Any) -> Value:
        """The value itself if the setting is exactly one reference, else text in which a file is its name."""

    def pieces(self, template: str) -> list[Value]:
        """The template's plain text and the values of its references, in order."""

    async def text(self, template: str) -> str:
        """The resolved text, with each file and table included in full."""

    async def prompt(self, template: str, tokens: int, readable: Container[str] = ()) -> str:
        """The text for a prompt of at most `tokens`. Only files that a tool can read (`readable`) may be truncated."""

    def look_up(self, reference: Reference) -> Value: ...

    def for_row(self, row: CurrentRow) -> "StepContext":
        """A context in which `{{row.COLUMN}}` is that row's cell. Runners get it from `for_each_row`."""

    def result_of(self, step_id: str) -> StepResult | None: ...

    async def samples(self) -> dict[str, Sample]:
        """By id, the files that hold only a rehearsal's rows."""

    # The trace

    def emit(self, event: Nested) -> None: ...

    async def emitted(self, kind: type[E]) -> list[tuple[int, E]]:
        """The `seq` and data of this step's stored events of one type, oldest first."""

    async def finished_data(self) -> list[dict[str, Any]]:
        """The named values of every step and tool call that has finished in this run so far."""

    def note(self, message: str, **data: Any) -> None: ...

    def notice(self, message: str) -> None:
        """Show a notice on the run's page and in its report. It does not count as a warning."""

    def warn(self, message: str) -> None:
        """Add to the warnings of the step's result, so that the run ends with warnings."""

    def progress(self, done: int, total: int, **data: Any) -> None:
        """Call it as often as is convenient: only a few calls a second, and the last, become events."""

    def stage(self, name: str, **data: Any) -> AbstractContextManager["StepContext"]:
        """A named part of the step, such as a turn. Events of the yielded context are nested under it in the trace."""

    # The model

    async def model(self) -> Model: ...

    @property
    def date_words(self) -> str:
        """The date-dependent words in the step's settings. If there are any, its answers are reused only that day."""

    async def ask(self, request: Request) -> Reply: ...

    async def exchange(self, request: Request, *, rows: int = 0) -> Exchange:
        """Like `ask`, for a caller that links rows or chunks to their request, and expects some to fail."""

    async def search(self, text: str) -> list[SearchHit]: ...

    async def embed(self, texts: Iterable[str], *, passages: bool = False, quietly: bool = False) -> "Vectors":
        """A vector for each text, computed once and kept. Raises NoEmbeddings, which says why there is no model.

        `texts` is read once, in another thread. `passages` are texts to be searched, which some models mark.
        `quietly` leaves the step's progress bar alone.
        """

    async def seconds_for(self, requests: int, tokens: int, seconds_each: float) -> float:
        """How long this many requests would take, at the model's known rate limits."""

    async def token_rate(self) -> float | None:
        """Wait until the queued requests are sent. Returns the tokens-per-second limit, if that limit delayed them."""

    # Saved work

    async def recall(self, *name: Any) -> Any:
        """What `remember` kept under this name, for this step of this run, or None."""

    def remember(self, value: Any, *name: Any, unfinished: bool = False) -> None:
        """Store plain JSON across restarts. A resume discards `unfinished` values, so that the work is retried."""

    async def answer_key(self, *parts: Any, reusable: bool = True) -> str:
        """The cache key for the model's answer to `parts`.

        Unless `reusable`, it is private to this run and its whole job.
        """

    async def saved_answers(self, keys: list[str]) -> dict[str, Saved]: ...

    def save_answer(self, key: str, value: Any, request: str = "") -> None: ...

    # Files

    async def files(self, value: Value) -> list[FileRef]:
        """The files that a value refers to. Text is taken as a file's id."""

    async def keep_privately(self, file_ids: list[str]) -> None:
        """Keep files with the run, without opening them to the other people who see it."""

    async def unzipped_files(self, value: Value) -> list[FileRef]:
        """Like `files`, for settings that take a list of files: a zip is replaced by the files in it."""

    async def kept_documents(self, *, made_by_agents: bool = True) -> list[FileRef]: ...

    async def open_table(self, file: FileRef) -> "Table":
        """The reader's guesses become warnings of the step. A guessed encoding becomes a notice on the run."""

    async def read_document(self, file: FileRef) -> "Document": ...

    async def earlier_readers(self, files: list[FileRef]) -> list[list[str]]:
        """For each file, the other reader versions or settings for which extracted text is still cached."""

    async def earlier_document(self, file: FileRef, reader: str) -> "Document": ...

    async def page_picture(self, file: FileRef, page: "Page") -> bytes: ...

    async def read_bytes(self, file: FileRef) -> bytes:
        """Loads the whole file into memory, so check its size first."""

    def scratch_path(self, suffix: str = "") -> Path:
        """A new path in a folder that is removed when the run settles."""

    async def save_file(self, content: Path | bytes, name: str, showing: "Showing | None" = None) -> FileRef: ...

    async def save_table(self, written: "WrittenTable", name: str, types: dict[str, str] | None = None) -> TableRef: ...

    async def save_copy(self, file: FileRef, name: str) -> FileRef: ...

    # Other systems

    @property
    def effects(self) -> Effects: ...

    async def mcp_session(self, name: str) -> "Session":
        """The run's one connection to this MCP server. Raises UserError."""

    async def credential(self, name: str) -> "Secret":
        """A credential that the run's owner may use. Raises UserError."""

    @property
    def mailer(self) -> "Mailer": ...

    # Tools and people

    async def run_tool(self, tool: Step, arguments: dict[str, Any]) -> StepResult:
        """Run a tool node with arguments for its open settings, or return its cached result. Raises UserError.

        A tool whose result may not be reused runs on every call. A resumed step still gets the results of the calls
        that it had made.
        """

    async def tool_has_run(self, tool: Step, arguments: dict[str, Any]) -> bool:
        """Whether the call's result is cached. If so, `run_tool` returns it and adds nothing to the trace."""

    @property
    def calls(self) -> Calls: ...

    async def ask_person(self, question: Question) -> Value:
        """The answer, if there is one. Otherwise the step ends here, and starts again when the answer comes."""
