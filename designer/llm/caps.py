"""The cap on one request's reply. It starts small, since rate limits and budgets count it as spent, and can grow."""

from designer.llm.types import Model, Reply, Request

_GROWTH = 4


class Cap:
    def __init__(self, request: Request, model: Model, prompt_tokens: int) -> None:
        self.answer = request.max_tokens
        self._most_answer = min(request.grow_to or 0, model.longest_reply(prompt_tokens))

    def grow_after(self, reply: Reply) -> bool:
        if not self.answer or self.answer >= self._most_answer or not cut_by(self.answer, reply):
            return False
        self.answer = min(self.answer * _GROWTH, self._most_answer)
        return True


def cut_by(cap: int, reply: Reply) -> bool:
    """A reply that stopped well short of the cap met some other limit. Its count may be only our estimate."""
    return reply.finish == "length" and reply.completion_tokens >= cap // 2
