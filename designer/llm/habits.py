"""What each model has taught this process about how it wants to be asked."""

import re
import threading
from dataclasses import replace

from designer.llm.completions import count
from designer.llm.dialects import Dialect, adapt
from designer.llm.faults import Fault
from designer.llm.target import Target
from designer.llm.tokens import message_text
from designer.llm.types import Json, Reply

_UNSUPPORTED = re.compile(r"support|requires", re.I)


class Habits:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._follows_schema = False
        self._lock = threading.Lock()

    def learn_from_fault(self, used: Dialect, body: Json, fault: Fault) -> bool:
        """True if the request can be put another way."""
        # Some servers give status 500 for a parameter that they don't support.
        if fault.kind != "refused" and not (fault.kind == "error" and _UNSUPPORTED.search(fault.said)):
            return False
        better = adapt(used, body, fault.said)
        with self._lock:
            if better and self.dialect == used:  # else another request has changed it already, which is tried first
                self.dialect = better
        return better is not None

    def learn_from_reply(self, body: Json, completion: Json, reply: Reply) -> None:
        """Two habits show only in an answer: hidden reasoning, and a schema that was accepted and then ignored."""
        with self._lock:
            if not self.dialect.thinks and _has_thought(completion, reply):
                self.dialect = replace(self.dialect, thinks=True)
            if not self._follows_schema and "response_format" in body and reply.text and reply.finish == "stop":
                self._follows_schema = not self.dialect.show_schema and reply.text.lstrip().startswith("{")
                self.dialect = replace(self.dialect, show_schema=not self._follows_schema)


def _has_thought(completion: Json, reply: Reply) -> bool:
    usage = completion.get("usage")
    details = usage.get("completion_tokens_details") if isinstance(usage, dict) else None
    shown = reply.message.get("reasoning_content") or reply.message.get("reasoning")
    return bool(count(details, "reasoning_tokens") or shown or message_text(reply.message).startswith("<think>"))


_known: dict[tuple[str, str, Dialect], Habits] = {}


def habits_of(target: Target) -> Habits:
    first = target.preset.dialect
    return _known.setdefault((target.model.endpoint, target.model.name, first), Habits(first))
