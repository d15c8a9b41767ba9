"""The token cap on one reply. It starts small, since rate limits and budgets count all of it, and can grow."""

from designer.llm.faults import Fault
from designer.llm.types import Model, Reply, Request

_GROWTH = 4
_LEAST_THINKING, _MOST_THINKING = 2_000, 64_000
_SMALLEST = 200  # a lower cap would buy no useful reply


class Cap:
    def __init__(self, request: Request, model: Model, prompt_tokens: int) -> None:
        self._answer = request.max_tokens or 0
        # A cap that may grow is only a first guess. A fixed cap was already fitted to the model by the caller.
        self._ceiling = max(_SMALLEST if request.grow_to else self._answer, model.longest_reply(prompt_tokens))
        self._most_answer = request.grow_to or self._answer
        self._thinking = 0
        self.left_to_server = not self._answer
        self.lowered_by: Fault | None = None

    def size(self, thinking_room: int) -> int | None:
        """The tokens that a budget must reserve. Unless `left_to_server`, this is also the cap that is sent."""
        return min(self._answer + max(thinking_room, self._thinking), self._ceiling) if self._answer else None

    def grow(self, sent: int, *, for_thinking: bool) -> bool:
        """Raise the cap after a reply was truncated at `sent`. False if it can't grow."""
        if self.left_to_server or sent >= self._ceiling:
            return False
        if for_thinking and sent - self._answer < _MOST_THINKING:
            self._thinking = min(max(_LEAST_THINKING, (sent - self._answer) * _GROWTH), _MOST_THINKING)
        elif self._answer < self._most_answer:
            self._answer = min(self._answer * _GROWTH, self._most_answer)
        else:
            return False
        return True

    def lower(self, sent: int, fault: Fault) -> bool:
        """Lower the cap after the endpoint rejected `sent` as too large. False if no smaller cap would help."""
        if self.left_to_server or (self.lowered_by and self.lowered_by.excess == fault.excess):
            return False  # the prompt is what is too large
        if fault.excess is None:
            self.left_to_server = True  # the server's own limit is below the cap, so the budget is still safe
        elif fault.excess > 0 and sent - fault.excess >= _SMALLEST:
            # Leave a margin, since concurrent requests draw on the same credit.
            self._ceiling, self.lowered_by = (sent - fault.excess) * 9 // 10, fault
        else:
            return False
        return True


def cut_by(cap: int, reply: Reply) -> bool:
    """A reply that stopped well short of the cap hit some other limit. Its token count may be only an estimate."""
    return reply.finish == "length" and reply.completion_tokens >= cap // 2
