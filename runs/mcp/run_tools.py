"""The tools beside the agents': following a run, answering it, and reading files. Each class is a tool's arguments."""

from typing import Any, ClassVar
from uuid import UUID

from mcp.types import CallToolResult, Tool, ToolAnnotations
from pydantic import BaseModel, ConfigDict, Field

from designer.errors import UserError
from designer.files.library import kept_files, matching
from designer.files.store import local_path
from designer.models import StoredFile
from runs.engine.control import answer_question, resume_run, stop_run
from runs.engine.files import FileAccess
from runs.engine.uploads import keeping_uploads
from runs.mcp.caller import Caller
from runs.mcp.files import take_files, visible_file
from runs.mcp.reports import RunResult, structured
from runs.models import Run

_LISTED = 50
_PAGE = 40_000  # characters
_WHOLE_BYTES = 20 * 2**20


def visible_run(caller: Caller, run_id: UUID) -> Run:
    if run := Run.objects.visible_to(caller.user).select_related("revision", "owner").filter(pk=run_id).first():
        return run
    raise UserError(f"There is no run with the id {run_id}. list_runs gives the latest.")


class Call(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    read_only: ClassVar[bool] = True

    def perform(self, caller: Caller) -> Run | CallToolResult:
        """A run is waited for, and then reported."""
        raise NotImplementedError

    @classmethod
    def tool(cls, name: str) -> Tool:
        schema = cls.model_json_schema()
        return Tool(
            name=name,
            description=" ".join(schema.pop("description").split()),
            input_schema=schema,
            output_schema=RunResult.model_json_schema() if issubclass(cls, RunCall) else None,
            annotations=ToolAnnotations(read_only_hint=cls.read_only),
        )


class RunCall(Call):
    run: UUID

    def controlled(self, caller: Caller) -> Run:
        run = visible_run(caller, self.run)
        if not Run.objects.controllable_by(caller.user).filter(pk=run.pk).exists():
            raise UserError("Only the person who started this run, or an editor of its agent, can do that.")
        return run


class GetRun(RunCall):
    """Wait a while for a run to end or to ask something, and give its status, questions and outputs."""

    def perform(self, caller: Caller) -> Run:
        return visible_run(caller, self.run)


class AnswerQuestion(RunCall):
    """Give a waiting run the person's answer, and go on. Ask the person: never approve or answer in their place."""

    read_only = False

    step: str = Field(description="The question's `step`")
    key: str = Field(description="The question's `key`", min_length=1)
    value: bool | int | float | str | dict[str, Any] = Field(
        description="For an approval: approve, reject, or a comment. For a file: its id, or {name, text or base64}. "
        "For rows: approve, reject, or the edited table as {name, text}"
    )

    def perform(self, caller: Caller) -> Run:
        run = visible_run(caller, self.run)
        kind = next((each["answer"] for each in run.questions if each["step"] == self.step), None)
        wants_file = kind == "file" or (kind == "rows" and isinstance(self.value, dict))
        if isinstance(self.value, dict) and not wants_file:
            raise UserError("This question doesn’t ask for a file. Answer with text, a number, true or false.")
        with keeping_uploads(caller.user) as keep:
            files = FileAccess(caller.user).find(take_files(self.value, caller, keep)) if wants_file else []
            value = files[0] if files else self.value
            answer_question(run, caller.user, self.step, value, key=self.key, on_worker=caller.on_worker)
        root = Run.objects.get(pk=run.root.pk)  # a child goes on as part of the run that called it
        caller.set_going(root)
        return Run.objects.visible_to(caller.user).filter(pk=root.pk).first() or run


class StopRun(RunCall):
    """Stop a run. Its finished work is kept."""

    read_only = False

    def perform(self, caller: Caller) -> Run:
        stop_run(run := self.controlled(caller))
        return run


class ResumeRun(RunCall):
    """Go on with a stopped or failed run, or try the failed rows of a finished one again. Nothing is paid twice."""

    read_only = False

    def perform(self, caller: Caller) -> Run:
        resume_run(run := self.controlled(caller), caller.user, on_worker=caller.on_worker)
        caller.set_going(run)
        return run


class ListRuns(Call):
    """Your latest runs, newest first. Look here before starting an agent again after a call that was cut off."""

    def perform(self, caller: Caller) -> CallToolResult:
        runs = Run.objects.listed().filter(owner=caller.user).order_by("-created_at")[:_LISTED]
        listed = [
            {"run": str(pk), "agent": agent, "status": status, "started": at.isoformat(timespec="seconds")}
            for pk, agent, status, at in runs.values_list("pk", "agent__name", "status", "created_at")
        ]
        return structured({"runs": listed})


class ListDocuments(Call):
    """Your documents and delivered files, newest first. A file input takes any of their ids."""

    search: str = Field("", description="Part of a name", max_length=200)

    def perform(self, caller: Caller) -> CallToolResult:
        files = matching(kept_files(caller.user), self.search)
        listed = [{"id": str(file.pk), "name": file.name, "size": file.size} for file in files[:_LISTED]]
        return structured({"documents": listed, "total": files.count()})


class ReadFile(Call):
    """The text of a file, a part at a time. While there is a `next_start`, there is more."""

    file: str = Field(description="Its id")
    start: int = Field(0, description="The character to start at", ge=0)

    def perform(self, caller: Caller) -> CallToolResult:
        file = visible_file(caller, self.file)
        if file.size > _WHOLE_BYTES:
            raise UserError(f"{file.name} is over 20 MB, too much to read here. Download it from its run's page.")
        text, end = _text_of(file, caller), self.start + _PAGE
        page = {"name": file.name, "characters": len(text), "text": text[self.start : end]}
        return structured(page | ({"next_start": end} if text[end:] else {}))


def plain_text(file: StoredFile) -> str | None:
    try:
        is_text = file.mime_type.startswith("text/") or file.mime_type == "application/json"
        return local_path(file.sha256).read_bytes().decode("utf-8-sig") if is_text else None
    except UnicodeDecodeError:
        return None


def _text_of(file: StoredFile, caller: Caller) -> str:
    text = plain_text(file)
    return FileAccess(caller.user).read_document(file.ref).text if text is None else text


CALLS: dict[str, type[Call]] = {
    "get_run": GetRun,
    "answer_question": AnswerQuestion,
    "stop_run": StopRun,
    "resume_run": ResumeRun,
    "list_runs": ListRuns,
    "list_documents": ListDocuments,
    "read_file": ReadFile,
}
