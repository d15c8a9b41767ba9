"""Gets a pack (the rows of one request) answered.

Valid answers are kept, the other rows are retried with the reason, and a pack that keeps failing is split in two.
"""

import asyncio
from collections.abc import Callable, Sequence

from designer.errors import UserError
from designer.llm.types import Reply, RequestFailed
from runs.journal.events import ModelRejected
from runs.steps.batch_transform.doubts import Doubts
from runs.steps.batch_transform.items import Item, Outcome
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.packing import Packer
from runs.steps.batch_transform.preparing import prepare
from runs.steps.batch_transform.replies import Miss, line_of, read_pack
from runs.steps.batch_transform.usage import Usage
from runs.steps.contract.context import StepContext
from runs.steps.typed_values import Typed

# A broken reply counts one strike, since it may be chance, and an invalid answer two. A row's last try is always in a
# request of its own.
_STRIKES_TO_GO_ALONE, _STRIKES_TO_FAIL = 6, 8
_PROBES = 3
_SHORTEST_TO_DIGEST = 400  # tokens: if a shorter document is refused, its length is not the cause


class Asker:
    def __init__(self, job: Job, ctx: StepContext, settle: Callable[[Item, Outcome], None]) -> None:
        self._job, self._ctx, self._settle = job, ctx, settle
        self.packer, self.usage, self.doubts = Packer(job, ctx.options.max_tokens), Usage(), Doubts()
        self._probes = asyncio.Semaphore(_PROBES)

    async def answer(self, pack: list[Item]) -> None:
        if self._job.of_documents or self._job.step.web_search:
            await asyncio.gather(*map(self._prepare, pack))
        for item in pack:
            if not item.outcome and item.tokens > self.packer.row_room:
                self._fail(item, self._too_long(item), paid=None)
        if not (again := await self._ask([item for item in pack if not item.outcome])):
            return
        if not self.doubts.proven:
            # Only a few packs are sent while the job may be hopeless. The others wait, so that they don't pay to fail
            # too.
            async with self._probes:
                if not self.doubts.proven:
                    return await self._insist(again)
        await self._insist(again)

    def settle_by_code(self, item: Item) -> bool:
        """A row needs no model if all its columns are lookups that were resolved by code."""
        step, lists = self._job.step, item.shortlists
        if len(lists) < len(step.columns) or step.web_search or not all(found.settled for found in lists.values()):
            return False
        self._accept(item, [line_of(step, item, {})])
        return True

    async def _prepare(self, item: Item, room: int | None = None) -> None:
        async with self.doubts.request():
            try:
                await prepare(self._job, item, room or self.packer.prepared_room, self._ctx)
            except UserError as error:
                unreadable = item.file and not item.document
                self._fail(item, str(error), paid=None if unreadable else not isinstance(error, RequestFailed))

    async def _insist(self, packs: list[list[Item]]) -> None:
        while len(packs) == 1:
            packs = await self._ask(packs[0])
        if packs and packs[0][0].strikes and not self.doubts.proven:
            for pack in packs:
                await self._insist([pack])
        elif packs:
            async with asyncio.TaskGroup() as group:
                for pack in packs:
                    group.create_task(self._insist([pack]))

    async def _ask(self, pack: list[Item]) -> list[list[Item]]:
        """Make one request. Returns the packs that still need asking."""
        if not pack:
            return []
        cap = self.packer.cap(pack)
        async with self.doubts.request():
            exchange = await self._ctx.exchange(self._job.prompts.request(pack, cap), rows=len(pack))
        for item in pack:
            item.request = exchange.id
        if isinstance(reply := exchange.outcome, RequestFailed):
            if reply.kind == "too_long":
                self.packer.was_too_long(pack)
            elif reply.kind == "unavailable":
                self.doubts.request_lost(str(reply))
            if len(pack) > 1:
                return _halves(pack)
            if reply.kind == "too_long" and (item := pack[0]).document and item.tokens >= _SHORTEST_TO_DIGEST:
                # The endpoint's context is smaller than we were told, so this is a long document after all.
                refused = item.tokens
                await self._prepare(item, refused // 2)
                if item.outcome or item.tokens < refused:
                    return [] if item.outcome else [pack]
            self._fail(pack[0], str(reply), paid=False)
            return []

        cut = reply.finish == "length"
        asked_before = all(item.strikes for item in pack)
        answered, missed = [], []
        for item, result in zip(pack, read_pack(self._job.step, pack, reply), strict=True):
            if isinstance(result, Miss):
                missed.append((item, result))
            else:
                answered.append(item)
                self._accept(item, result)
        self._count(pack, reply, whole=all(miss.answered for _, miss in missed))
        self.packer.learn(pack, cap, reply, answered)
        if missed:
            reasons = list(dict.fromkeys(miss.reason for _, miss in missed))[:3]
            numbers = [item.rows[0][0] for item, _ in missed]
            self._ctx.emit(ModelRejected(request=exchange.id, rows=numbers, reasons=reasons))
        for item, miss in missed:
            item.reason = miss.reason
            # A reply that ran into the model's own limit will hardly be shorter next time.
            hopeless = cut and len(pack) == 1 and reply.completion_tokens >= 0.9 * self._job.model.max_output_tokens
            item.strikes += 2 if miss.answered or hopeless else not answered
            item.cuts += cut and not answered
        if len(pack) == 1 and missed and pack[0].strikes >= _STRIKES_TO_FAIL:
            self._fail(pack[0], pack[0].reason, paid=True)
            return []
        alone = [item for item, miss in missed if _goes_alone(item, miss)]
        rest = [item for item, miss in missed if not _goes_alone(item, miss)]
        keeps_failing = not answered and (asked_before or reply.finish == "refusal")
        return [[item] for item in alone] + (_halves(rest) if keeps_failing else [rest] if rest else [])

    def _accept(self, item: Item, lines: list[list[Typed]]) -> None:
        self.doubts.clear()
        self._settle(item, Outcome(lines, None, item.key, item.request, warning=item.warning))

    def _fail(self, item: Item, reason: str, *, paid: bool | None) -> None:
        """`paid` is None for a row that was never sent to the model."""
        if paid is not None:
            self.doubts.row_failed(item.rows[0][0], reason, paid=paid)
        self._settle(item, Outcome([], reason, item.key, item.request))

    def _too_long(self, item: Item) -> str:
        return (
            f"This row is about {item.tokens:,} tokens long, and {self._job.model.name} has room for "
            f"{self.packer.row_room:,}. Send fewer columns, or use a model with a larger context."
        )

    def _count(self, pack: Sequence[Item], reply: Reply, *, whole: bool) -> None:
        usage, tokens = self.usage, sum(item.tokens for item in pack)
        usage.requests += 1
        usage.prompt_tokens += reply.prompt_tokens
        usage.reply_tokens += reply.completion_tokens
        usage.counted_prompt += self._job.prompts.fixed_tokens + tokens
        if pack[0].reason:
            usage.retry_tokens += reply.prompt_tokens + reply.completion_tokens
        else:
            usage.rows += len(pack)
            usage.row_tokens += tokens
        if whole:
            usage.whole_replies += 1
            usage.whole_rows += len(pack)
            usage.whole_reply_tokens += reply.completion_tokens
            usage.guessed_reply += sum(self.packer.guess(item.tokens) for item in pack)
            usage.seconds += reply.seconds


def _goes_alone(item: Item, miss: Miss) -> bool:
    # With one row in a request, the schema can restrict the model to that row's candidates.
    return item.strikes >= _STRIKES_TO_GO_ALONE or (miss.answered and bool(item.shortlists))


def _halves(pack: list[Item]) -> list[list[Item]]:
    middle = (len(pack) + 1) // 2
    return [half for half in (pack[:middle], pack[middle:]) if half]
