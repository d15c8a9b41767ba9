"""Chooses the rows per request and the reply's token cap. Both start as guesses, and adapt to the replies."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import accumulate

from designer.definition.columns import Column
from designer.errors import UserError
from designer.llm.tokens import estimate_tokens
from designer.llm.types import Reply
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.usage import Usage

_PESSIMISM = 1.15  # our token counts are estimates
_SMALLEST_CAP = 256
_MOST_PACK_TOKENS = 12_000  # a model attends less to each row of a longer prompt, and larger packs save little more
_LONGEST_GUESS = 400
_MISSES_BEFORE_SHRINKING = 6
_EXTRA_PACKS = 2  # the most requests that smaller last packs may add, since each repeats the instructions
_FREE_TEXT = ("text", "quote")


def _value_tokens(column: Column) -> int:
    longest = max(map(estimate_tokens, column.choices), default=10 if column.type in (*_FREE_TEXT, "lookup") else 4)
    return estimate_tokens(column.name) + 2 + longest * (3 if column.type == "multi_choice" else 1)


class Packer:
    def __init__(self, job: Job, budget: int | None) -> None:
        self._model, self._fixed = job.model, job.prompts.fixed_tokens
        self._auto = job.step.rows_per_request == "auto"
        self._lines = 3 if job.step.rows == "many" else 1
        self._base = 3 + sum(map(_value_tokens, job.step.columns))
        self._echoes = any(column.type in _FREE_TEXT for column in job.step.columns)
        self.most_rows = job.rows_per_request
        self.scale = 1.0  # actual reply tokens per estimated token
        self._longest_reply = self._misses = 0
        self._reply_room = self._model.max_output_tokens
        self._room = int(self._model.context_tokens / _PESSIMISM) - self._fixed
        self._most_tokens = _MOST_PACK_TOKENS if self._auto else self._room
        if budget and self._auto:
            # A request starts only if its worst case fits the budget, so a small budget needs small packs to get any
            # rows done.
            self._most_tokens = min(self._most_tokens, budget // 8)
        self.row_room = self._room - min(self._reply_room, max(_SMALLEST_CAP // 2, self._base * self._lines))
        # A long document can be condensed to fit, so leave room for a reply with long quotes or a summary.
        self.prepared_room = self._room - min(self._reply_room, self._room // 3)
        if self.row_room < 20:
            raise UserError(
                f"The task, context and columns take about {self._fixed:,} tokens, which leaves no room for a row in "
                f"the {self._model.context_tokens:,} of {self._model.name}. Shorten them, or use a larger model."
            )

    def guess(self, row_tokens: int) -> float:
        """The reply tokens for a row. Free text, such as a translation, tends to grow with the row."""
        return self._base * self._lines + (min(row_tokens, _LONGEST_GUESS) / 2 if self._echoes else 0)

    def fits(self, rows: int, tokens: int, guessed: float) -> bool:
        reply = guessed * self.scale * (1.5 if self._auto else 1)
        within_limits = tokens <= self._most_tokens and reply <= self._reply_room and tokens + reply <= self._room
        return rows == 1 or (rows <= self.most_rows and within_limits)

    def rows_that_fit(self, row_tokens: float, guess: float, most: float) -> int:
        """In one request, of rows that are all of this size."""
        size = 1
        while size < most and self.fits(size + 1, round((size + 1) * row_tokens), (size + 1) * guess):
            size += 1
        return size

    @property
    def tail_rows(self) -> int:
        """How many of a batch's last rows may go in smaller packs."""
        return 4 * self.most_rows if self._auto and self.most_rows > 4 else 0

    def taper(self, rows: int, usage: Usage, tokens_a_second: float) -> list[int]:
        """The sizes of the last packs, when a token rate limit sends them one after another.

        Each is smaller than the one before, so that all their replies finish together. A full last pack would finish a
        whole reply's time later.
        """
        if not (usage.seconds and usage.rows):
            return []
        fixed = self._fixed * usage.prompt_scale
        row_tokens = usage.row_tokens / usage.rows * usage.prompt_scale + usage.whole_reply_tokens / usage.whole_rows
        row_seconds = usage.seconds_for(2) - usage.seconds_for(1)

        def earlier(size: float, _: int) -> float:
            return min(self.most_rows, size + (fixed + size * row_tokens) / tokens_a_second / row_seconds)

        others = range(math.ceil(rows / self.most_rows) + _EXTRA_PACKS - 1)
        for last in range(1, self.most_rows + 1):
            if sum(sizes := [round(size) for size in accumulate(others, earlier, initial=float(last))]) >= rows:
                break
        saves_time = (self.most_rows - last) * row_seconds > _EXTRA_PACKS * fixed / tokens_a_second
        return sizes[::-1] if saves_time else []

    def take(self, waiting: deque[Item], most: int | None = None) -> list[Item]:
        pack: list[Item] = []
        tokens, guessed = 0, 0.0
        while waiting and len(pack) != most:
            tokens, guessed = tokens + waiting[0].tokens, guessed + self.guess(waiting[0].tokens)
            if not self.fits(len(pack) + 1, tokens, guessed):
                break
            pack.append(waiting.popleft())
        return pack

    def cap(self, pack: Sequence[Item]) -> int:
        """Generous enough not to cut a reply, yet realistic: budgets and rate limits count it as spent."""
        expected = sum(self.guess(item.tokens) for item in pack) * self.scale
        wanted = max(_SMALLEST_CAP, 1.75 * expected, 1.5 * self._longest_reply)
        wanted *= 2 ** max(item.cuts for item in pack)
        left = self._room - sum(item.tokens for item in pack)
        return int(max(1, min(wanted, self._reply_room, left)))

    def learn(self, pack: Sequence[Item], cap: int, reply: Reply, answered: Sequence[Item]) -> None:
        cut_by_us = reply.finish == "length" and reply.completion_tokens >= 0.9 * cap
        # A model that reasons aloud can use up its room before the first answer.
        self._longest_reply = max(self._longest_reply, reply.completion_tokens * (2 if cut_by_us else 1))
        if answered and (cut_by_us or len(answered) == len(pack)):
            seen = reply.completion_tokens / sum(self.guess(item.tokens) for item in answered)
            self.scale = max(self.scale, seen) if cut_by_us else 0.7 * self.scale + 0.3 * seen
        if 0.75 * self.most_rows < len(pack) <= self.most_rows and reply.finish != "refusal":
            self._misses = self._misses + 1 if not answered or (reply.finish == "length" and not cut_by_us) else 0
            if self._misses >= _MISSES_BEFORE_SHRINKING:
                self.most_rows, self._misses = max(1, self.most_rows // 2), 0

    def was_too_long(self, pack: Sequence[Item]) -> None:
        """The endpoint's context is smaller than we were told."""
        if len(pack) > 1:
            self._most_tokens = min(self._most_tokens, sum(item.tokens for item in pack) * 2 // 3)
