"""A rehearsal's estimate of the whole job: the cost so far, each step's remaining cost, and the caveats."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from designer.connections.finding import find_model
from designer.definition.base import Step
from designer.definition.calling import all_steps
from designer.definition.document import AgentDefinition
from designer.definition.values import FileRef, files_in
from designer.errors import UserError
from designer.llm.types import Model
from runs.journal.events import BatchEstimated, ChildSettled, ModelRequested, StageStarted, StepStarted
from runs.journal.trace import read_all
from runs.models import Run
from runs.rehearsal.samples import samples_of
from runs.rehearsal.taking_over import may_differ
from runs.shapes import Agreement, BatchEstimate, Estimate, StepEstimate
from runs.steps.contract.forecasts import RAN_IN_FULL, Forecast, Rehearsed, Spend, with_longer_prompts
from runs.steps.contract.runner import runner_of
from runs.steps.contract.scope import Scope

_BYTES_A_TOKEN = 4


@dataclass
class _Record:
    """What a step has done in the rehearsal."""

    paid: Spend = field(default_factory=Spend)
    last_time: Spend = field(default_factory=Spend)  # a correction or a reviewer may have made it run more than once
    searches: defaultdict[str, Spend] = field(default_factory=lambda: defaultdict(Spend))  # a batch's, by its span
    estimates: dict[str, BatchEstimate] = field(default_factory=dict)  # likewise: a tool may be called several times
    paid_for_embeddings: bool = False


def estimate_for(run: Run, agent: AgentDefinition, scope: Scope) -> Estimate | None:
    """None while the run waits at a Question before any sample has run, since there is nothing to extrapolate from."""
    estimate = _Estimator(run, agent, scope).estimate()
    return None if run.questions and not estimate["sample_rows"] else estimate


class _Estimator:
    def __init__(self, run: Run, agent: AgentDefinition, scope: Scope) -> None:
        self._run, self._agent, self._scope, self._results = run, agent, scope, scope.results
        self._statuses, self._samples, self._records = run.steps, samples_of(run), _read_trace(run, agent)
        self._changing = self._steps_that_change()
        self._caveats: list[str] = []

    def estimate(self) -> Estimate:
        whole, remaining, seconds = Spend(), Spend(), 0.0
        lines: list[StepEstimate] = []
        agreements: list[Agreement] = []
        batches: list[BatchEstimate] = []
        for step in (step for step in self._agent.steps if step.uses_model or runner_of(step).estimate):
            record, estimates = self._records[step.id], self._estimates_of(step)
            forecast = self._forecast(step, estimates)
            left = forecast.left
            self._caveats += forecast.caveats
            if record.paid_for_embeddings and estimates:
                self._caveats.append(f"The estimate leaves out the embeddings of the other rows of “{step.label}”.")
            total = record.paid + left
            whole, remaining = whole + total, remaining + left
            seconds += max(record.last_time.seconds, left.seconds) if forecast.seconds is None else forecast.seconds
            batches += estimates.values()
            compared = [estimate["agreement"] for estimate in estimates.values() if "agreement" in estimate]
            agreements += [agreement | {"step": step.id, "name": step.label} for agreement in compared]
            if estimates or total.requests:
                rows = sum(estimate["rows"] for estimate in estimates.values()) if estimates else None
                lines.append(
                    StepEstimate(step=step.id, name=step.label, rows=rows, tokens=round(total.tokens), cost=total.cost)
                )
            for estimate in estimates.values():
                if "learning" in estimate:
                    lines[-1]["learning"] = estimate["learning"]
        self._caveats += self._steps_left_out()
        if not any(step.takes_sample for step in all_steps(self._agent)):
            self._caveats.append(RAN_IN_FULL)
        sources = {estimate.get("source", place): estimate for place, estimate in enumerate(batches)}
        firsts = [estimate for source, estimate in sources.items() if source is not None]
        found: Estimate = {
            "rows": sum(estimate["rows"] for estimate in firsts),
            "tokens": round(whole.tokens),
            "cost": whole.cost,
            "seconds": round(seconds, 1),
            "sample_rows": sum(estimate["sample_rows"] for estimate in firsts),
            "requests": round(whole.requests),
            "remaining_tokens": round(remaining.tokens),
            "remaining_cost": None if whole.cost is None else remaining.cost,
            "steps": lines,
            "caveats": list(dict.fromkeys(self._caveats)),
        }
        return found | {"agreement": agreements[0], "agreements": agreements} if agreements else found

    def _estimates_of(self, step: Step) -> dict[str, BatchEstimate]:
        """For a step that is not a tool, only the pass on its current inputs counts."""
        estimates = self._records[step.id].estimates
        if step.tool_of:
            return estimates
        result = self._results.get(step.id)
        return {next(reversed(estimates), ""): result.estimate} if result and result.estimate else {}

    def _steps_that_change(self) -> set[str]:
        """The steps whose result will differ in the whole job. The other steps' results are reused."""
        changing: set[str] = set()
        for step_id, result in self._results.items():  # in dependency order
            steps = [self._agent.steps_by_id[step_id], *self._agent.tools_of(step_id)]
            references = [found for step in steps for found in step.references()]
            # A batch's text mentions the rehearsal, so it differs even if the sample was the whole file.
            sentences = [self._results.get(found.name) for found in references if found.part == "text"]
            if (
                any(found.name in changing for found in references)
                or any(said and said.estimate for said in sentences)
                or any(tool.takes_sample for tool in steps[1:])
                or may_differ(self._agent, steps[0])
                or self._sampled(files_in(result.table))
            ):
                changing.add(step_id)
        return changing

    def _sampled(self, files: list[FileRef]) -> list[FileRef]:
        return [file for file in files if file.id in self._samples and self._samples[file.id].will_change]

    def _forecast(self, step: Step, estimates: dict[str, BatchEstimate]) -> Forecast:
        files = list(dict.fromkeys(files_in(self._scope.used_by(step))))
        sampled = {file: self._samples[file.id] for file in self._sampled(files)}
        rehearsed = Rehearsed(
            agent=self._agent,
            model=self._model_of(step) if step.uses_model else None,
            changing=self._changing,
            runs_again=(step.tool_of or step.id) in self._changing and self._statuses[step.id] == "completed",
            last_time=self._records[step.id].last_time,
            estimates=estimates,
            searches=self._records[step.id].searches,
            tokens_read=sum(file.size for file in files) / _BYTES_A_TOKEN,
            tokens_to_come=sum(file.size * (sample.growth - 1) for file, sample in sampled.items()) / _BYTES_A_TOKEN,
            rough=any(sample.rough for sample in sampled.values()),
        )
        return (runner_of(step).estimate or with_longer_prompts)(step, rehearsed)

    def _model_of(self, step: Step) -> Model | None:
        try:
            return find_model(self._run.options.get("model") or step.wanted_model).model
        except UserError:  # its connection was removed while the run went on
            return None

    def _steps_left_out(self) -> Iterator[str]:
        branches = {step.id for step in self._agent.flow if step.has_exits and step.id in self._changing}
        for step in (
            step for step in self._agent.flow if (step.uses_model or step.callee) and step.id not in self._results
        ):
            if self._statuses[step.id] != "skipped":
                yield f"“{step.label}” has not run to its end yet, so the estimate leaves it out."
            elif branches & self._agent.upstream(step.id):
                yield f"The sample's path skipped “{step.label}”, so the estimate omits it. The whole job's may not."


def _read_trace(run: Run, agent: AgentDefinition) -> defaultdict[str, _Record]:
    records: defaultdict[str, _Record] = defaultdict(_Record)
    comparing: set[str] = set()
    for event in read_all(run.events.all(), StepStarted, StageStarted, ModelRequested, BatchEstimated, ChildSettled):
        record = records[event.step]
        match data := event.data:
            case StepStarted():
                for each in (event.step, *(tool.id for tool in agent.tools_of(event.step))):
                    records[each].last_time = Spend()
            case StageStarted() if data.details.get("comparing"):
                comparing.add(data.span)
            case BatchEstimated():
                record.estimates.pop(data.parent, None)  # so that the latest comes last
                record.estimates[data.parent] = data.estimate
            case ChildSettled():
                record.paid += Spend(data.requests, data.tokens, data.cost)
            case ModelRequested(embedding=True):  # the vectors are kept, so this is not spent again
                record.paid += Spend(1, data.prompt_tokens, data.cost, data.seconds)
                record.paid_for_embeddings = True
            case ModelRequested() if data.parent not in comparing:
                spend = Spend(1, data.prompt_tokens + data.completion_tokens, data.cost, data.seconds)
                record.paid, record.last_time = record.paid + spend, record.last_time + spend
                if not data.rows:
                    record.searches[data.parent] += spend
    return records
