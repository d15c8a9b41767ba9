"""The Test button: ask a model for the two things that steps need of it, and say which work."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import TypeVar

from designer.errors import UserError
from designer.llm.client import Client, connect
from designer.llm.faults import Fault
from designer.llm.replies import read_json
from designer.llm.target import Target
from designer.llm.types import Attempt, Observer, Reply, Request, RequestFailed, Tool, strict_object
from designer.wording import clipped

T = TypeVar("T")

SECONDS = 60
_GREETING = strict_object({"greeting": {"type": "string"}})
_GREET = Tool("greet", "Show the user a greeting.", _GREETING)


@dataclass(frozen=True)
class Check:
    name: str
    needed_by: str
    problem: str = ""
    remark: str = ""


@dataclass
class Trial(Observer):
    checks: list[Check] = field(default_factory=list)
    seconds: float = 0
    tokens: int = 0
    _has_waited: bool = False

    @property
    def passed(self) -> int:
        return sum(not check.problem for check in self.checks)

    def on_attempt(self, attempt: Attempt) -> None:
        self.seconds += attempt.seconds
        if reply := attempt.reply:
            self.tokens += reply.prompt_tokens + reply.completion_tokens

    def on_wait(self, seconds: float, reason: str) -> None:
        """Someone is watching the button, so the second fault is reported instead of waited out."""
        if self._has_waited or seconds > 3:
            raise UserError(reason)
        self._has_waited = True


async def try_out(target: Target) -> Trial:
    async def both() -> Trial:
        trial = Trial()
        async with connect(target) as client:
            trial.checks = [await _schema(client, trial), await _tool_call(client, trial)]
        return trial

    return await _in_time(both(), target.model.name)


async def offered_models(target: Target) -> list[str]:
    async def ask() -> list[str]:
        async with connect(target) as client:
            return await client.list_models()

    try:
        return await _in_time(ask(), target.model.endpoint)
    except Fault as fault:
        raise UserError(str(fault)) from None


async def _in_time(work: Awaitable[T], who: str) -> T:
    try:
        return await asyncio.wait_for(work, SECONDS)
    except TimeoutError:
        raise UserError(f"{who} gave no answer within {SECONDS} seconds.") from None


async def _schema(client: Client, trial: Trial) -> Check:
    said = [{"role": "user", "content": 'Reply in JSON, with a one-word greeting under "greeting".'}]
    request = Request(said, _GREETING, max_tokens=100, thinking="off")
    try:
        reply = await client.ask(request, trial)
        problem = "" if _is_greeting(reply.text) else _instead(reply)
    except RequestFailed as failure:
        problem = str(failure)
    thinks = "It can’t stop thinking, so each request takes longer and costs more."
    cannot_stop = client.dialect.thinking_room(request) > 0
    remark = thinks if cannot_stop else ""
    return Check("Structured replies", "batches, analyses and branches", problem, remark)


async def _tool_call(client: Client, trial: Trial) -> Check:
    said = [{"role": "user", "content": "Call the tool greet with a one-word greeting."}]
    request = Request(said, tools=(_GREET,), max_tokens=100, stream=True, must_call=True)
    try:
        reply = await client.ask(request, trial)
        called = any(call.name == _GREET.name and _is_greeting(call.arguments) for call in reply.tool_calls)
        problem = "" if called else _instead(reply)
    except RequestFailed as failure:
        problem = str(failure)
    emulated = "It has none of its own, so they go through a structured reply."
    remark = emulated if client.dialect.emulates_tools(request) else ""
    return Check("Tool calls", "agent steps and the chat", problem, remark)


def _is_greeting(text: str) -> bool:
    try:
        value = read_json(text)
    except ValueError:
        return False
    return isinstance(value, dict) and isinstance(value.get("greeting"), str) and bool(value["greeting"].strip())


def _instead(reply: Reply) -> str:
    written = reply.text.strip() or " ".join(f"{call.name}({call.arguments})" for call in reply.tool_calls)
    return f"It wrote “{clipped(written, 200)}” instead." if written else "The reply was empty."
