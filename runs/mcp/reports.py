"""A run as a tool's result. Clients refuse a message over 1 MiB, so files are links, and what is cut is named."""

import json
from typing import Any

from django.urls import reverse
from mcp.types import CallToolResult, ContentBlock, ResourceLink, TextContent
from pydantic import BaseModel, Field

from designer.wording import clipped, counted
from runs.engine.assignees import answerable_by
from runs.mcp.caller import Caller
from runs.mcp.files import FILE_URI
from runs.models import Run
from runs.shapes import AskedQuestion, Json, RunOutput

_CHARACTERS = 60_000  # of the texts and values of all outputs
_FILES = 100
_WARNINGS = 20


class FileResult(BaseModel):
    id: str
    name: str
    mime_type: str
    size: int
    url: str | None = Field(None, description="Downloads it, with the same token")


class OutputResult(BaseModel):
    name: str
    delivered: bool
    draft: str | None = Field(None, description="If an approval holds it back: unreviewed or rejected")
    outdated: bool | None = Field(None, description="Its step has to run again")
    text: str
    data: dict[str, Any]
    files: list[FileResult]


class QuestionResult(BaseModel):
    step: str
    key: str
    prompt: str
    answer: str = Field(description="The kind of answer")
    choices: list[str]
    files: list[FileResult]
    details: dict[str, Any] = Field(description="What is to be approved")
    yours: bool = Field(description="False if it is for someone else to answer")


class RunResult(BaseModel):
    run: str
    status: str = Field(description=", ".join(Run.Status.values))
    next: str = Field(description="What the status means, and what to do")
    error: str | None = None
    warnings: list[str]
    notices: list[str]
    left_out: list[str] = Field(description="What was too long for this result")
    questions: list[QuestionResult]
    outputs: list[OutputResult]
    tokens: int
    cost: float | None = Field(None, description="In US dollars, if the price is known")
    url: str | None = Field(None, description="The run's page")


_GOING = "It has not finished. Call get_run to wait for it. Do not start the agent again."
_NEXT = {
    Run.Status.QUEUED: _GOING,
    Run.Status.RUNNING: _GOING,
    Run.Status.WAITING: "It waits for a person. Show them the question, and give their answer to answer_question.",
    Run.Status.COMPLETED: "It has finished. read_file gives a file's text.",
    Run.Status.COMPLETED_WITH_WARNINGS: "It has finished, but not all went well. Tell the person the warnings.",
    Run.Status.FAILED: "It failed. Finished work is kept: once the cause is put right, resume_run goes on.",
    Run.Status.STOPPED: "It was stopped. Finished work is kept, and resume_run goes on.",
}


def structured(value: Json, *links: ContentBlock, is_error: bool = False) -> CallToolResult:
    """The same as text too, for clients that give a model nothing else."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()  # no lone surrogates
    return CallToolResult(
        content=[TextContent(text=text), *links], structured_content=json.loads(text), is_error=is_error
    )


def run_result(caller: Caller, run: Run) -> CallToolResult:
    report = _Report(caller, run)
    yours = answerable_by(run, caller.user)
    result = RunResult(
        run=str(run.pk),
        status=run.status,
        next=_NEXT[Run.Status(run.status)],
        error=run.error and clipped(run.error, 2_000),
        warnings=report.first(run.warnings, "warning"),
        notices=report.first(run.notices, "notice"),
        questions=[report.question(question, question in yours) for question in run.questions],
        outputs=[report.output(output) for output in run.outputs],
        left_out=report.left_out,
        tokens=run.tokens,
        cost=run.cost,
        url=caller.url(run.get_absolute_url()),
    )
    links = [
        ResourceLink(uri=f"{FILE_URI}{file.id}", name=file.name, mime_type=file.mime_type, size=file.size)
        for output in result.outputs
        for file in output.files
        if output.delivered
    ]
    ended_badly = run.status in (Run.Status.FAILED, Run.Status.STOPPED)
    return structured(result.model_dump(exclude_none=True), *links, is_error=ended_badly)


class _Report:
    def __init__(self, caller: Caller, run: Run) -> None:
        self._caller = caller
        shares = max(len(run.outputs) + len(run.questions), 1)
        self._characters, self._most_files = _CHARACTERS // shares, max(_FILES // shares, 1)
        self.left_out: list[str] = []

    def first(self, messages: list[str], noun: str) -> list[str]:
        if rest := messages[_WARNINGS:]:
            self._leave_out(counted(len(rest), f"more {noun}"))
        return [clipped(message, 1_000) for message in messages[:_WARNINGS]]

    def output(self, output: RunOutput) -> OutputResult:
        name = f"“{output['name']}”"
        return OutputResult(
            name=output["name"],
            delivered=output["delivered"],
            draft=output.get("draft"),
            outdated=output.get("outdated"),
            text=self._text(output["text"], name),
            data=self._values(output["data"], name),
            files=self._files(output["files"], name),
        )

    def question(self, question: AskedQuestion, yours: bool) -> QuestionResult:
        name = f"the question “{question['step']}”"
        details = {key: value for key, value in question.items() if key not in QuestionResult.model_fields and value}
        return QuestionResult(
            step=question["step"],
            key=question["key"],
            prompt=self._text(question["prompt"], name),
            answer=question["answer"],
            choices=question["choices"],
            files=self._files(question["files"], name),
            details=self._values(details, name),
            yours=yours,
        )

    def _text(self, text: str, name: str) -> str:
        if text[self._characters :]:
            self._leave_out(f"The text of {name} after {self._characters:,} of its {len(text):,} characters")
        return text[: self._characters]

    def _values(self, values: Json, name: str) -> Json:
        kept, room = {}, self._characters // 2
        for key, value in values.items():
            if (size := len(json.dumps(value, ensure_ascii=False))) > room:
                self._leave_out(f"The value “{key}” of {name}")
            else:
                kept[key], room = value, room - size
        return kept

    def _files(self, files: list[Json], name: str) -> list[FileResult]:
        if rest := files[self._most_files :]:
            self._leave_out(f"{counted(len(rest), 'more file')} of {name}")
        return [
            FileResult(**file, url=self._caller.url(reverse("api:download_file", args=[file["id"]])))
            for file in files[: self._most_files]
        ]

    def _leave_out(self, what: str) -> None:
        self.left_out.append(f"{what}. The run's page has it all.")
