"""One step's calls to other agents: saves the `Call` records and reads their results. children.py starts the runs."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

from django.db import transaction
from django.db.models import Count, Sum

from designer import limits
from designer.definition.base import Step
from designer.definition.checker import runnable
from designer.definition.document import AgentDefinition
from designer.definition.values import decode, encode, fingerprint
from designer.editor.callees import callees_of
from designer.errors import UserError
from designer.models import Revision
from runs.engine.answers import answer_to, record_answer
from runs.engine.assignees import asked_person
from runs.engine.budget import shortfall_of
from runs.engine.inputs import read_inputs
from runs.engine.permission import check_may_spend
from runs.engine.preflight import Preflight
from runs.engine.privacy import check_defaults
from runs.engine.state import RunState
from runs.engine.unknown_sends import count_unknown
from runs.journal.commits import Replaced
from runs.journal.database import in_background, query
from runs.journal.events import StepFinished
from runs.journal.learned import accounts_of
from runs.journal.trace import read_last
from runs.models import Call, Run
from runs.shapes import AskedQuestion
from runs.steps.contract.calls import Calling, Calls, Returned, Wanted
from runs.steps.contract.forecasts import Spend
from runs.steps.contract.questions import Waiting
from runs.steps.contract.results import StepResult
from runs.steps.contract.scope import Scope

_CALLS_A_TRANSACTION = 200


class RunCalls(Calls):
    def __init__(self, state: RunState, step: Step, span: str, repeat: int) -> None:
        self._state, self._step, self._span, self._repeat = state, step, span, repeat

    async def agent(self, name: str) -> AgentDefinition:
        return await query(lambda: self._callee(name).agent)

    async def make(self, name: str, wanted: Sequence[Wanted]) -> list[Returned]:
        limits.CALLS.check(len(wanted), f"“{self._step.label}”")
        await self._state.journal.flush()
        return await in_background(lambda: self._make(self._callee(name), wanted))

    def _callee(self, name: str) -> "_Callee":
        revision = Revision.objects.select_related("agent").get(pk=(self._state.options.called or {})[name])
        return _Callee(self._state, revision)

    def _make(self, callee: "_Callee", wanted: Sequence[Wanted]) -> list[Returned]:
        run = self._state.run
        known = {call.key: call for call in run.calls.filter(step=self._step.id).select_related("child").order_by("pk")}
        keyed = zip(wanted, self._keys(wanted, known), strict=True)
        calls = [self._call_for(each, key, known.get(key), callee) for each, key in keyed]
        made = [call for call in calls if isinstance(call, Call)]
        asking = self._pass_answers_on([call for call in made if call.state == Call.State.RESTING])
        if unsettled := [call for call in made if call.state != Call.State.RESTING]:
            self._save(unsettled)
            raise Calling
        if asking:
            run.files.add(*(file["id"] for file in asking["files"]))
            raise Waiting(asking)
        return [self._returned(call, callee) if isinstance(call, Call) else call for call in calls]

    def _keys(self, wanted: Sequence[Wanted], known: dict[str, Call]) -> list[str]:
        """Each gets the child that has its inputs, or else a spare one of its subject, so that none sends twice."""
        if self._step.tool_of:
            return [self._tool_key(each, known) for each in wanted]
        by_inputs: defaultdict[str, deque[str]] = defaultdict(deque)
        for key, call in known.items():
            by_inputs[call.given].append(key)
        same = [keys.popleft() if (keys := by_inputs[fingerprint(each.inputs)]) else "" for each in wanted]
        taken, places = set(same), defaultdict[str, Iterator[int]](count)

        def spare(subject: str) -> str:
            keys = (fingerprint(self._step.id, subject, place) for place in places[subject])
            return next(key for key in keys if key not in taken)

        return [key or spare(each.subject) for each, key in zip(wanted, same, strict=True)]

    def _tool_key(self, wanted: Wanted, known: dict[str, Call]) -> str:
        """A model that calls again because it was told "unknown" must not send again."""
        *earlier, own = (fingerprint(self._step.id, wanted.subject, repeat) for repeat in range(self._repeat + 1))
        unsure = (key for key in earlier if key in known and (child := known[key].child) and count_unknown(child))
        return next(unsure, own)

    def _call_for(self, wanted: Wanted, key: str, call: Call | None, callee: "_Callee") -> Call | Returned:
        """The updated call, not yet saved. A call that can't be made is marked as returned."""
        call = call or Call(parent=self._state.run, key=key, step=self._step.id, revision=callee.revision)
        call.span, call.label = self._span, wanted.label
        if call.given != (given := fingerprint(wanted.inputs)):
            try:
                call.inputs, call.given = callee.checked(wanted), given
            except UserError as error:
                return Returned(error=str(error), unfinished=True)
        child = call.child
        if child and _has_halted_its_parent(child, self._state.run):
            call.retry = True
        goes_on = child is None or call.retry or child.inputs != call.inputs or was_interrupted(child)
        if goes_on and call.state == Call.State.RESTING:
            call.state = Call.State.DUE
        return call

    def _save(self, calls: list[Call]) -> None:
        run = self._state.run
        for start in range(0, len(calls), _CALLS_A_TRANSACTION):
            with transaction.atomic():
                if not Run.objects.held(run.pk, run.attempt).select_for_update().first():
                    raise Replaced
                for call in calls[start : start + _CALLS_A_TRANSACTION]:
                    call.save()
                    run.keep_files_in(list(map(decode, call.inputs.values())))

    def _pass_answers_on(self, calls: list[Call]) -> AskedQuestion | None:
        """Returns the first unanswered question."""
        run, first = self._state.run, None
        for call in calls:
            if not (call.child and call.child.status == Run.Status.WAITING):
                continue
            question = call.child.questions[0]
            asked = self._on_behalf_of(call, call.child, question)
            if (answer := answer_to(run, asked)) is None:
                first = first or asked
                continue
            with transaction.atomic():
                child = Run.objects.select_for_update().get(pk=call.child.pk)
                if question in child.questions:
                    record_answer(child, question, answer, run.answers.get(key=asked["key"]).author)
                    child.questions.remove(question)
                    child.save(update_fields=["questions"])
            call.state = Call.State.DUE
        return first

    def _on_behalf_of(self, call: Call, child: Run, question: AskedQuestion) -> AskedQuestion:
        asker = question.get("asker") or {
            "run": str(child.pk),
            "agent": child.definition.name,
            "label": call.label,
            "person": asked_person(child, question).get_username(),
        }
        # The key starts with the span, which is how the trace finds the question's step.
        key = self._span + fingerprint(str(child.pk), question["key"])[:16]
        return question | {"step": self._step.id, "key": key, "assignee": "", "asker": asker}

    def _returned(self, call: Call, callee: "_Callee") -> Returned:
        child = call.child
        assert child
        if child.status not in Run.COMPLETE:
            advice = " Give this run a budget, which then takes the place of that agent's own."
            return Returned(error=f"{child.error}{advice if shortfall_of(child) else ''}", unfinished=True)
        delivered = [output for output in child.outputs if output["delivered"]]
        results = {step: _result_of(child, step) for step in {output["step"] for output in delivered}}
        self._state.run.keep_files_in([[each.files, each.table, each.failure_files] for each in results.values()])
        return Returned(
            results=results,
            delivered=[output["name"] for output in delivered],
            rejected=any(output.get("draft") == "rejected" for output in child.outputs),
            warnings=child.warnings,
            notices=[*child.notices, *_about_learned_rows(child, callee)],
            unfinished=child.status != Run.Status.COMPLETED and child.results.filter(unfinished=True).exists(),
            estimate=child.estimate,
            reusable=_paid_for_rows(child) if child.estimate and not self._state.options.fresh else Spend(),
        )


def _about_learned_rows(child: Run, callee: "_Callee") -> list[str]:
    """The account is on the child's page, which the person who reads the result may never open."""
    accounts = accounts_of(child) if any(step.has_rows for step in callee.agent.steps) else []
    return [
        f"“{callee.agent.name}” learned some rows of “{account['name']}”, so the model did not answer them all. "
        "The called run's page says what was proven."
        for account in accounts
        if account["rows"]
    ]


class _Callee:
    def __init__(self, state: RunState, revision: Revision) -> None:
        self._state, self.revision = state, revision

    @cached_property
    def agent(self) -> AgentDefinition:
        owner, pinned = self._state.run.owner, dict(self._state.options.called or {})
        try:
            check_may_spend(self.revision, owner)
        except UserError as error:
            raise UserError(f"“{self.revision.definition['name']}” can't be run. {error}") from None
        return runnable(self.revision.definition, callees_of(self.revision.agent_id, owner, pinned))

    def checked(self, wanted: Wanted) -> dict[str, object]:
        """The inputs in the form that a run stores. Raises Invalid for bad inputs, as a manual start does."""
        state = self._state
        values = read_inputs(self.agent, wanted.inputs, state.files)
        Preflight(self.agent, state.options, state.files, Scope(values), state.holds_effects).check()
        run = state.run
        to_be = Run(owner=run.owner, agent=self.revision.agent, revision=self.revision, origin=run.origin, parent=run)
        check_defaults(to_be, wanted.inputs)
        return {name: encode(value) for name, value in values.items()}


def was_interrupted(child: Run) -> bool:
    """Whether the child was halted only because of its parent, and so resumes with it."""
    if child.status == Run.Status.WAITING:
        return not child.questions
    if child.status == Run.Status.STOPPED:
        return not shortfall_of(child)
    return child.is_active


def _has_halted_its_parent(child: Run, parent: Run) -> bool:
    """If so, the parent has been resumed since."""
    reached = shortfall_of(child)
    return child.error_code == Run.ErrorCode.MODEL or bool(reached and parent.options.get(reached.budget) is not None)


def _result_of(child: Run, step: str) -> StepResult:
    """A step has several spans if it ran more than once, on different inputs."""
    last = read_last(child.events.filter(step=step), StepFinished)
    assert last
    return StepResult.from_stored(child.results.get(step=step, whole_step=True, key__startswith=last.span).value)


def _paid_for_rows(child: Run) -> Spend:
    paid = child.requests.filter(rows__gt=0).aggregate(
        requests=Count("pk"), tokens=Sum("prompt_tokens") + Sum("completion_tokens"), cost=Sum("cost")
    )
    return Spend(paid["requests"], paid["tokens"] or 0, paid["cost"] or 0)
