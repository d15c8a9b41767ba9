"""What this process has learnt about the request format that each model accepts."""

import re
import threading
from dataclasses import replace

from designer.llm.dialects import Dialect, adapt
from designer.llm.faults import Fault
from designer.llm.known_models import family_of
from designer.llm.target import Target
from designer.llm.types import Json, Reply, Request

_UNSUPPORTED = re.compile(r"support|requires", re.I)


class Habits:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._follows_schema = False
        self._lock = threading.Lock()

    def learn_from_fault(self, used: Dialect, body: Json, fault: Fault) -> bool:
        """True if the request can be retried in another dialect."""
        # Some servers give status 500 for a parameter that they don't support.
        if fault.kind != "refused" and not (fault.kind == "error" and _UNSUPPORTED.search(fault.said)):
            return False
        better = adapt(used, body, fault.said)
        with self._lock:
            # Otherwise another request has already changed it, and that is tried first.
            if better and self.dialect == used:
                self.dialect = better
        return better is not None

    def do_without_responses(self) -> None:
        with self._lock:
            self.dialect = replace(self.dialect, thinking_tools="nowhere")

    def learn_thinking(self, used: Dialect, request: Request) -> None:
        """Learn from a reply in which the model thought, although the request may have left no room for thinking."""
        with self._lock:
            if not used.thinking_room(request) and self.dialect.thinks != "always":
                self.dialect = replace(self.dialect, thinks="always" if used.thinking_fields(request) else "by_default")

    def learn_from_reply(self, body: Json, reply: Reply) -> None:
        """Only a reply can show that a schema was accepted and then ignored."""
        with self._lock:
            if not self._follows_schema and "response_format" in body and reply.text and reply.finish == "stop":
                self._follows_schema = not self.dialect.show_schema and reply.text.lstrip().startswith("{")
                self.dialect = replace(self.dialect, show_schema=not self._follows_schema)


_known: dict[tuple[str, str, Dialect], Habits] = {}


def habits_of(target: Target) -> Habits:
    first = target.preset.dialect
    if family := family_of(target.model.name):
        first = replace(first, thinks=family.thinks)
        if target.preset.has_responses and family.thinks != "no":
            first = replace(first, thinking_tools="responses")
    return _known.setdefault((target.model.endpoint, target.model.name, first), Habits(first))
