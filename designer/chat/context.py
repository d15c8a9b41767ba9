"""The request for the model's next reply, kept within its context."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from django.utils import timezone

from designer.chat.instructions import instructions
from designer.chat.proposals import without_positions
from designer.chat.tools import READ_STEP, READ_STEP_TYPE, brief_tools, editing_tools
from designer.definition.checked_rows import without_taught
from designer.editor.drafts import objects
from designer.errors import UserError
from designer.fields import dump_json, storable
from designer.llm.tokens import estimate_request
from designer.llm.types import NO_LIMIT, Json, Model, Request
from designer.models.agents import AgentJson

_OUTLINE = ("id", "type", "name", "tool_of")
_OPENING, _CLOSING = "<evidence>\n", "\n</evidence>"
_LEAST_EVIDENCE = 1_000  # characters
_LEAST_TO_WORK_IN = 2_500  # tokens beside the full instructions and tools, for the draft and the conversation
_FIRST_CAP = 4_000
_NO_ROOM = "No room to show this yet. Use what you have read, then ask again."


def as_evidence(words: str) -> str:
    """For the end of a message, where it is cut first if the message doesn't fit."""
    return f"{_OPENING}{words}{_CLOSING}"


@dataclass
class Context:
    model: Model
    draft: AgentJson  # as the system message shows it: it stays put while it can, so that providers cache the prompt
    samples: list[str]
    history: list[Json]
    message: str
    tell_user: Callable[[str], None]
    rounds: list[list[Json]] = field(default_factory=list)  # each a reply, with what the model was told about it
    agents: str = ""  # those that a step may run
    _outline: bool = False
    _folded: bool = False

    @property
    def room(self) -> int:
        # JSON takes more tokens than the estimate, which is tuned to prose.
        reply = min(self.model.max_output_tokens, self.model.context_tokens // 4)
        return (self.model.context_tokens - reply) * 9 // 10

    @cached_property
    def _brief(self) -> bool:
        fixed = Request([{"role": "system", "content": instructions()}], tools=editing_tools())
        return estimate_request(fixed) + _LEAST_TO_WORK_IN > self.room

    def request(self, current: AgentJson) -> Request:
        while estimate_request(request := self._written()) > self.room:
            if not self.shrink(current):
                raise UserError(
                    f"This agent and message need about {estimate_request(request):,} tokens, and "
                    f"{self.model.name} has room for {self.room:,}. Write a shorter message, choose a model with a "
                    "larger context on the Settings page (for Ollama, raise OLLAMA_CONTEXT_LENGTH and give the same "
                    "size there), or edit the agent on the canvas."
                )
        return request

    def shrink(self, current: AgentJson) -> bool:
        """Gives up one thing, the least needed first. False when nothing is left to give up."""
        words, _, evidence = self.message.removesuffix(_CLOSING).partition(_OPENING)
        if self.agents:
            self.agents = ""
        elif len(self.history) > 2:
            self._forget()
        elif len(self.rounds) > 1:
            # The draft as it now stands says all that the earlier calls did.
            self.draft, self._folded = current, True
            del self.rounds[0]
        elif len(shown := self._read_results()) > 1:
            shown[-1]["content"] = _NO_ROOM
        elif len(self.samples) > 1:
            self._drop_sample()
        elif len(evidence) > _LEAST_EVIDENCE:
            self.message = words + as_evidence(f"{evidence[: len(evidence) * 2 // 3]}… (the rest is left out)")
            self.tell_user("The evidence is too long for the model's context, so it saw only the start.")
        elif self.rounds and self.rounds[0][0].get("tool_calls"):
            results = "\n".join(message["content"] for message in self.rounds[0][1:])
            said = {"role": "assistant", "content": "I have called some tools."}
            self.draft, self._folded = current, True
            self.rounds[0] = [said, {"role": "user", "content": f"Their results:\n{results}\nGo on."}]
        elif not self._outline and len(objects(self.draft.get("steps"))) > 1:
            self._outline = True
            self.tell_user("This agent is too large for the model to see at once, so it reads one step at a time.")
        elif self.history:
            self._forget()
        elif self.samples:
            self._drop_sample()
        else:
            return False
        return True

    def _read_results(self) -> list[Json]:
        """What the last reply asked to read. A model may ask for more at once than its context holds."""
        reply, *results = self.rounds[-1] if self.rounds else [{}]
        return [
            result
            for call, result in zip(reply.get("tool_calls") or (), results, strict=False)
            if call["function"]["name"] in (READ_STEP.name, READ_STEP_TYPE.name) and result["content"] != _NO_ROOM
        ]

    def _forget(self) -> None:
        del self.history[0]
        while self.history and self.history[0]["role"] != "user":
            del self.history[0]
        self.tell_user("The oldest messages no longer fit the model's context, so it did not see them.")

    def _drop_sample(self) -> None:
        self.samples.pop()
        self.tell_user("Not every sample file fits the model's context, so it did not see them all.")

    def _written(self) -> Request:
        draft, heading = without_positions(self.draft), "The draft"
        draft["steps"] = list(map(without_taught, draft["steps"]))
        if self._folded:
            heading += ", with the edits that you have made for the last message so far"
        if self._outline:
            steps = [{key: step[key] for key in _OUTLINE if key in step} for step in objects(draft.get("steps"))]
            draft |= {"steps": steps}
            heading += " (the steps' settings are left out: call read_step before you change one)"
        parts = [
            instructions(brief=self._brief),
            f"Today is {timezone.localdate()}.",
            f"{heading}:\n{dump_json(draft)}",
        ]
        parts += [self.agents] if self.agents else []
        parts += [f"Sample file {each}" for each in self.samples]
        messages = [
            {"role": "system", "content": storable("\n\n".join(parts))},
            *self.history,
            {"role": "user", "content": self.message},
            *(message for each in self.rounds for message in each),
        ]
        tools = (*(brief_tools() if self._brief else editing_tools()), *[READ_STEP] * self._outline)
        return Request(messages, tools=tools, max_tokens=_FIRST_CAP, grow_to=NO_LIMIT, stream=True)
