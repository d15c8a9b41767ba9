"""Walking the graph: a step runs once, when every edge into it has settled and at least one was taken."""

import asyncio
from typing import Any

from designer.definition.base import Step
from designer.definition.document import Edge
from designer.definition.values import fingerprint
from designer.errors import UserError
from runs.engine.gate import Halt
from runs.engine.perform import perform_step
from runs.engine.state import RunState
from runs.journal.events import QuestionAsked, RepliesAwaited, StepSkipped
from runs.models import Run
from runs.shapes import AskedQuestion
from runs.steps.contract.calls import Calling
from runs.steps.contract.questions import SentBack, Waiting
from runs.steps.contract.results import Feedback, StepResult

_FEEDBACK_KEY = fingerprint("feedback")


class Walk:
    """One pass over the graph from the start. Finished steps return cached results, so this also resumes a run."""

    def __init__(self, state: RunState) -> None:
        self.state, self.agent, self.results = state, state.agent, state.scope.results
        self.results.clear()
        self.questions: list[AskedQuestion] = []
        self.sent_back = False
        self._unstarted = list(self.agent.flow)
        self._skipped: set[str] = set()
        self._running: dict[asyncio.Task[StepResult], Step] = {}
        self._reviews: list[dict[str, Any]] = []

    @property
    def complete(self) -> bool:
        return len(self.results) + len(self._skipped) == len(self.agent.flow)

    async def go(self) -> None:
        gate = self.state.gate
        self._reviews = await self.state.journal.saved_result(_FEEDBACK_KEY) or []
        halted = asyncio.create_task(gate.halted.wait())
        try:
            while not gate.halt and self._start_what_is_ready():
                await asyncio.wait([halted, *self._running], return_when=asyncio.FIRST_COMPLETED)
                self._collect()
            if gate.halt and self._running:
                await self._drain(gate.halt)
        finally:
            for task in (halted, *self._running):
                task.cancel()
            await asyncio.wait([halted, *self._running])
            self._collect()

    async def _drain(self, halt: Halt) -> None:
        if count := self.state.gate.in_flight.requests + self.state.gate.sends:
            self.state.journal.emit(RepliesAwaited(replies=count, status=halt.status, reason=halt.reason).for_run())
        await self.state.gate.drain()

    def _start_what_is_ready(self) -> bool:
        # Once a reviewer has sent a draft back, no further step may start in this pass.
        while not self.sent_back and (ready := [step for step in self._unstarted if self._is_ready(step)]):
            for step in ready:
                self._unstarted.remove(step)
                edges = self.agent.edges_into[step.id]
                if not edges or any(map(self._is_taken, edges)):
                    self._running[asyncio.create_task(perform_step(self.state, step, self._feedback(step)))] = step
                else:
                    self._skip(step)
        return bool(self._running)

    def _is_ready(self, step: Step) -> bool:
        edges = self.agent.edges_into[step.id]
        return all(edge.source in self.results or edge.source in self._skipped for edge in edges)

    def _is_taken(self, edge: Edge) -> bool:
        result = self.results.get(edge.source)
        return result is not None and (not edge.path or edge.path == result.data.get("path"))

    def _skip(self, step: Step) -> None:
        self._skipped.add(step.id)
        if self.state.run.steps.get(step.id) != "skipped":
            self.state.set_status(step.id, "skipped")
            self.state.journal.emit(StepSkipped(name=step.label).for_step(step.id))

    def _feedback(self, step: Step) -> list[Feedback]:
        return [
            Feedback(review["question"], StepResult.from_stored(review["draft"]), review["comment"])
            for review in self._reviews
            if step.id in (review["step"], review["question"])
        ]

    def _collect(self) -> None:
        for task in [task for task in self._running if task.done()]:
            step = self._running.pop(task)
            try:
                self.results[step.id] = task.result()
            except (asyncio.CancelledError, Calling):
                pass
            except Waiting as waiting:
                self._ask(waiting.question)
            except SentBack as sent:
                self._send_back(step, sent)
            except UserError as error:
                self.state.gate.close(Halt(Run.Status.FAILED, str(error), step.id))

    def _ask(self, question: AskedQuestion) -> None:
        self.questions.append(question)
        run, journal = self.state.run, self.state.journal
        if question["key"] not in [known["key"] for known in run.questions]:
            # Opened at once, so that it can be answered while other steps are still at work.
            run.questions = [*(known for known in run.questions if known["step"] != question["step"]), question]
            journal.open_question(question)
            journal.emit(QuestionAsked(parent=question["key"][:16], question=question).for_step(question["step"]))

    def _send_back(self, question: Step, sent: SentBack) -> None:
        draft = self.results[sent.step].to_stored()
        self._reviews.append({"step": sent.step, "question": question.id, "draft": draft, "comment": sent.comment})
        self.state.journal.save_result(_FEEDBACK_KEY, question.id, self._reviews)
        self.sent_back = True
