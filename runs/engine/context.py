"""The context that the engine gives a runner. runs/steps/contract/context.py says what each part of it is for."""

import copy
import os
from collections.abc import Awaitable, Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from designer.credentials.finding import find_secret
from designer.definition.base import Step
from designer.definition.references import Reference, sole_reference, split
from designer.definition.traits import Reuse
from designer.definition.values import FileRef, TableRef, Value, fingerprint
from designer.files.store import store, store_copy
from designer.llm.embeddings.sources import NoEmbeddings
from designer.llm.schema_tools import with_instruction
from designer.llm.target import Target
from designer.llm.types import Model, ModelError, Reply, Request, RequestFailed, SearchHit
from designer.models import StoredFile
from runs.engine.answers import answer_to, key_of_review
from runs.engine.assignees import assign
from runs.engine.budget import price_needed
from runs.engine.calls import RunCalls
from runs.engine.dating import words_about_the_date
from runs.engine.effects import Pass, RunEffects
from runs.engine.gate import Halt
from runs.engine.mailer import mailer
from runs.engine.privacy import keep_privately, take_files
from runs.engine.progress import Throttle
from runs.engine.readings import doubt_warning, encoding_notice
from runs.engine.recorder import Recorder
from runs.engine.row_book import RunRows
from runs.engine.state import RunState
from runs.journal.database import in_background, query
from runs.journal.events import (
    E,
    Ended,
    FileSaved,
    ModelRequested,
    ModelStatus,
    Nested,
    Note,
    Progress,
    StageFinished,
    StageStarted,
)
from runs.journal.records import Saved
from runs.journal.trace import read_all
from runs.models import Run
from runs.rehearsal.samples import samples_of
from runs.steps.contract import texts
from runs.steps.contract.calls import Calls
from runs.steps.contract.context import StepContext
from runs.steps.contract.effects import Effects
from runs.steps.contract.questions import Question, Waiting
from runs.steps.contract.results import Exchange, Feedback, StepResult
from runs.steps.contract.samples import Sample
from runs.steps.contract.scope import CurrentRow

if TYPE_CHECKING:
    from designer.formats.documents import Document, Page
    from designer.formats.tables import Table, WrittenTable
    from designer.formats.writers.content import Showing
    from designer.llm.client import Client
    from designer.llm.embeddings.vectors import Vectors
    from designer.outside.mail import Mailer
    from designer.outside.mcp.session import Session
    from designer.outside.secrets import Secret

T = TypeVar("T")

_EMBEDDING = "Reading for meaning"


class ToolCalls(Protocol):
    async def has_run(self, tool: Step, arguments: dict[str, Any]) -> bool: ...

    async def run(self, tool: Step, arguments: dict[str, Any], span: str) -> StepResult: ...


class RunContext(StepContext):
    def __init__(
        self, state: RunState, step: Step, key: str, feedback: list[Feedback], tools: ToolCalls, repeat: int = 0
    ) -> None:
        self._state, self._step, self._journal = state, step, state.journal
        # Resolve references only in the designer's settings. A tool's arguments come from a model, and stay literal.
        self._templates = {template for _, template in state.agent.steps_by_id[step.id].templates()}
        self._progress = Throttle(lambda: state.run.steps.get(step.id) == "running")
        self._thinking = step.wanted_thinking
        self._tools = tools
        self._sends = Pass(repeat)
        self.row: CurrentRow | None = None
        self.agent, self.options = state.agent, state.options
        self.run_id = str(state.run.pk)
        self.is_evaluation = state.run.origin == Run.Origin.EVALUATION
        self.key = key
        self.span = key[:16]
        self.feedback = feedback
        self.warnings: list[str] = []
        self.rows = RunRows(state.run, state.journal, step, key)

    # References

    def value(self, template: Any) -> Value:
        if isinstance(template, list):
            return [self.value(item) for item in template]
        if isinstance(template, dict):
            return {key: self.value(item) for key, item in template.items()}
        if not isinstance(template, str) or template not in self._templates:
            return template  # type: ignore[no-any-return]
        if reference := sole_reference(template):
            return self.look_up(reference)
        return "".join(map(texts.plain_text, self.pieces(template)))

    def pieces(self, template: str) -> list[Value]:
        pieces = split(template) if template in self._templates else [template]
        return [self.look_up(piece) if isinstance(piece, Reference) else piece for piece in pieces]

    async def text(self, template: str) -> str:
        return await texts.whole_text(self, self.pieces(template))

    async def prompt(self, template: str, tokens: int, readable: Container[str] = ()) -> str:
        return await texts.prompt_text(self, self.pieces(template), tokens, readable)

    def look_up(self, reference: Reference) -> Value:
        if self._step.is_cell(reference):
            return self.row.cells[reference.part] if self.row else None
        return self._state.scope.look_up(reference)

    def for_row(self, row: CurrentRow) -> StepContext:
        inner = copy.copy(self)
        inner.row = row
        return inner

    def result_of(self, step_id: str) -> StepResult | None:
        return self._state.scope.results.get(step_id)

    async def samples(self) -> dict[str, Sample]:
        return await query(lambda: samples_of(self._state.run)) if self.options.rehearse else {}

    # The trace

    def emit(self, event: Nested) -> None:
        event.parent = self.span
        self._journal.emit(event.for_step(self._step.id))

    async def emitted(self, kind: type[E]) -> list[tuple[int, E]]:
        events = await query(lambda: read_all(self._state.run.events.filter(step=self._step.id), kind))
        return [(event.seq, event.data) for event in events]

    async def finished_data(self) -> list[dict[str, Any]]:
        await self._journal.flush()
        events = await query(lambda: read_all(self._state.run.events.all(), Ended))
        return [event.data.values for event in events if event.data.result]

    def note(self, message: str, **data: Any) -> None:
        self.emit(Note(message=message, details=data))

    def notice(self, message: str) -> None:
        self._state.notice(message)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def progress(self, done: int, total: int, **data: Any) -> None:
        self._progress.report(lambda: self.emit(Progress(done=done, total=total, details=data)), last=done >= total)

    @contextmanager
    def stage(self, name: str, **data: Any) -> Iterator[StepContext]:
        inner = copy.copy(self)
        inner.span = fingerprint(self.span, name)[:16]
        self.emit(StageStarted(span=inner.span, name=name, details=data))
        status = "stopped"
        try:
            yield inner
            status = "completed"
        except Exception:
            status = "failed"
            raise
        finally:
            self.emit(StageFinished(span=inner.span, status=status))

    # The model

    async def model(self) -> Model:
        return (await self._client()).model

    @cached_property
    def date_words(self) -> str:
        if not self.options.today:
            return ""
        asked = (texts.plain_text(self.value(text)) for text in self._step.asks())
        return next(filter(None, map(words_about_the_date, asked)), "")

    async def ask(self, request: Request) -> Reply:
        outcome = (await self.exchange(request)).outcome
        if isinstance(outcome, RequestFailed):
            raise outcome
        return outcome

    async def exchange(self, request: Request, *, rows: int = 0) -> Exchange:
        client = await self._client()
        if self.options.has_budget and not request.max_tokens:
            # The endpoint's own limit may be far above the one that the budget reserves.
            request = replace(request, max_tokens=client.model.max_output_tokens)
        if self._thinking:
            request = replace(request, thinking=self._thinking)
        if self.options.today and (self.date_words or not client.model.small):
            # The date is added here, so that it is part of the cache key only for answers that depend on it.
            dated = f"Today is {self.options.today}. The given texts may be older."
            request = replace(request, messages=with_instruction(request.messages, dated))
        recorder = self._recorder(client.model, rows)
        outcome: Reply | RequestFailed
        try:
            outcome = await self._or_halt(client.ask(request, recorder))
        except RequestFailed as failure:
            outcome = failure
        return Exchange(recorder.request_id, outcome)

    async def search(self, text: str) -> list[SearchHit]:
        client = await self._client()
        await self._state.gate.wait_if_halted()
        return await self._or_halt(client.search(text, self._recorder(client.model)))

    async def embed(self, texts: Iterable[str], *, passages: bool = False, quietly: bool = False) -> "Vectors":
        from designer.llm.embeddings.embedder import Watchers

        await self._state.gate.wait_if_halted()
        embedder = await self._state.embedder(self._step.id)
        model = embedder.source.model if isinstance(embedder.source, Target) else None
        if model and model.prices is None and self.options.max_cost is not None:
            raise NoEmbeddings(f"{price_needed(model)}.")

        def emit_embedding(event: Nested) -> None:
            if isinstance(event, ModelRequested):
                event.embedding = True
            self.emit(event)

        watchers = Watchers(
            status=lambda message, done, total: self.emit(ModelStatus(message=message, done=done, total=total)),
            progress=lambda done, total: (
                None if quietly else self.progress(done, total, unit="texts", doing=_EMBEDDING)
            ),
            observer=lambda model: Recorder(self._journal, self._state.gate, emit_embedding, self._step.id, model),
        )
        vectors = await embedder.embed(texts, self.scratch_path(), watchers, passages=passages)
        if embedder.notice:
            self.notice(embedder.notice)
        return vectors

    async def seconds_for(self, requests: int, tokens: int, seconds_each: float) -> float:
        return (await self._client()).seconds_for(requests, tokens, seconds_each)

    async def token_rate(self) -> float | None:
        return await (await self._client()).token_rate()

    async def _client(self) -> "Client":
        return await self._or_halt(self._state.client(self._step.wanted_model, self._recorder))

    def _recorder(self, model: Model, rows: int = 0) -> Recorder:
        return Recorder(self._journal, self._state.gate, self.emit, self._step.id, model, rows)

    async def _or_halt(self, work: Awaitable[T]) -> T:
        try:
            return await work
        except ModelError as error:
            halt = Halt(Run.Status.FAILED, str(error), self._step.id, code=Run.ErrorCode.MODEL)
        await self._state.gate.close_and_park(halt)

    # Saved work

    async def recall(self, *name: Any) -> Any:
        return await self._journal.saved_result(fingerprint(self.key, *name))

    def remember(self, value: Any, *name: Any, unfinished: bool = False) -> None:
        self._journal.save_result(fingerprint(self.key, *name), self._step.id, value, unfinished=unfinished)

    async def answer_key(self, *parts: Any, reusable: bool = True) -> str:
        model = await self.model()
        if not self._step.may_reuse(Reuse.BY_WHOLE_JOB):
            scope = f"{self.run_id} {self.key}"
        elif self.options.fresh or not (reusable and self._step.may_reuse(Reuse.BY_LATER_RUNS)):
            scope = self.options.rehearsal or self.run_id
        else:
            scope = ""
        parts += (self._thinking,) if self._thinking else ()
        parts += (self.options.today,) if self.date_words else ()
        return fingerprint(self._state.run.owner_id, model.endpoint, model.name, scope, *parts)

    async def saved_answers(self, keys: list[str]) -> dict[str, Saved]:
        return await self._journal.saved_answers(keys)

    def save_answer(self, key: str, value: Any, request: str = "") -> None:
        self._journal.save_answer(key, value, request)

    # Files

    async def files(self, value: Value) -> list[FileRef]:
        return await query(lambda: take_files(self._state.run, value))

    async def keep_privately(self, file_ids: list[str]) -> None:
        await query(lambda: keep_privately(self._state.run, file_ids))

    async def unzipped_files(self, value: Value) -> list[FileRef]:
        return await in_background(lambda: take_files(self._state.run, value, unzip=True))

    async def kept_documents(self, *, made_by_agents: bool = True) -> list[FileRef]:
        return await in_background(lambda: self._state.files.kept_documents(made_by_agents=made_by_agents))

    async def open_table(self, file: FileRef) -> "Table":
        table = await in_background(lambda: self._state.files.open_table(file))
        name = self._input_holding(file)
        for doubt in table.info.doubts:
            if not doubt.only_matters_to_sums:
                self.warn(doubt_warning(doubt, file.name, name))
        if guess := table.info.encoding_guess:
            self._state.notice(encoding_notice(guess, file.name, name))
        return table

    async def read_document(self, file: FileRef) -> "Document":
        document = await in_background(lambda: self._state.files.read_document(file))
        if guess := await in_background(lambda: self._state.files.encoding_guess(file)):
            self._state.notice(encoding_notice(guess, file.name, self._input_holding(file)))
        return document

    async def earlier_readers(self, files: list[FileRef]) -> list[list[str]]:
        return await in_background(lambda: list(map(self._state.files.earlier_readers, files)))

    async def earlier_document(self, file: FileRef, reader: str) -> "Document":
        return await in_background(lambda: self._state.files.earlier_document(file, reader))

    def _input_holding(self, file: FileRef) -> str:
        return next((name for name, value in self._state.scope.inputs.items() if value == file), "")

    async def page_picture(self, file: FileRef, page: "Page") -> bytes:
        return await in_background(lambda: self._state.files.page_picture(file, page))

    async def read_bytes(self, file: FileRef) -> bytes:
        return await in_background(lambda: self._state.files.read_bytes(file))

    def scratch_path(self, suffix: str = "") -> Path:
        return self._state.scratch / f"{os.urandom(8).hex()}{suffix}"

    async def save_file(self, content: Path | bytes, name: str, showing: "Showing | None" = None) -> FileRef:
        owner, kind = self._state.run.owner, StoredFile.Kind.WORKING
        metadata = showing.to_metadata() if showing else {}
        return await self._keep(lambda: store(content, name, owner=owner, kind=kind, metadata=metadata))

    async def save_table(self, written: "WrittenTable", name: str, types: dict[str, str] | None = None) -> TableRef:
        from designer.files.stored_tables import store_table

        owner = self._state.run.owner
        file = await self._keep(
            lambda: store_table(written, name, owner=owner, kind=StoredFile.Kind.WORKING, types=types)
        )
        return TableRef(file, list(written.info.header), written.info.rows, types or {})

    async def save_copy(self, file: FileRef, name: str) -> FileRef:
        owner, kind = self._state.run.owner, StoredFile.Kind.WORKING
        return await self._keep(lambda: store_copy(StoredFile.objects.get(pk=file.id), name, owner=owner, kind=kind))

    async def _keep(self, save: Callable[[], StoredFile]) -> FileRef:
        def save_and_attach() -> FileRef:
            file = save()
            self._state.run.files.add(file)
            return file.ref

        file = await in_background(save_and_attach)
        self.emit(FileSaved(file=file.public()))
        return file

    # Other systems

    @property
    def effects(self) -> Effects:
        return RunEffects(self._state, self._step, self, self._sends, self.row)

    async def mcp_session(self, name: str) -> "Session":
        return await self._state.mcp_session(name)

    async def credential(self, name: str) -> "Secret":
        return await query(lambda: find_secret(name, self._state.run.owner))

    @property
    def mailer(self) -> "Mailer":
        return mailer()

    # Tools and people

    async def run_tool(self, tool: Step, arguments: dict[str, Any]) -> StepResult:
        return await self._tools.run(tool, arguments, self.span)

    async def tool_has_run(self, tool: Step, arguments: dict[str, Any]) -> bool:
        return await self._tools.has_run(tool, arguments)

    @property
    def calls(self) -> Calls:
        return RunCalls(self._state, self._step, self.span, self._sends.repeat)

    async def ask_person(self, question: Question) -> Value:
        asked = question.to_json(self._step.id, self.key)
        await self._journal.flush()
        if question.answer == "rows":
            asked["key"] = await query(lambda: key_of_review(self._state.run, self._step.id, self.key))
        answer = await query(lambda: answer_to(self._state.run, asked))
        if answer is None:
            await query(lambda: assign(self._state.run, asked))
            raise Waiting(asked)
        return answer
