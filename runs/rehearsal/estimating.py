"""A rehearsal's estimate of the whole job: what it has paid, what each step has left to pay, and what can't be told."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from designer.connections.finding import find_model
from designer.definition.base import Step
from designer.definition.document import AgentDefinition
from designer.definition.references import references_in
from designer.definition.values import FileRef, files_in
from designer.errors import UserError
from designer.llm.types import Model
from runs.models import Run
from runs.rehearsal.samples import samples_of
from runs.steps.contract.scope import Scope

_BATCH = "batch_transform"
_BYTES_A_TOKEN = 4
_READING = 1.5  # tokens for each one that an analysis reads, with its instructions, its notes and their combining


@dataclass(frozen=True)
class Spend:
    requests: float = 0
    tokens: float = 0
    cost: float | None = 0
    seconds: float = 0

    def __add__(self, other: "Spend") -> "Spend":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Spend(self.requests + other.requests, self.tokens + other.tokens, cost, self.seconds + other.seconds)

    def __mul__(self, times: float) -> "Spend":
        cost = None if self.cost is None else self.cost * times
        return Spend(self.requests * times, self.tokens * times, cost, self.seconds * times)


@dataclass
class _Record:
    """What a step has done in the rehearsal."""

    paid: Spend = Spend()
    last_time: Spend = Spend()  # a correction or a reviewer may have made it run more than once
    searches: defaultdict[str, Spend] = field(default_factory=lambda: defaultdict(Spend))  # a batch's, by its span
    estimates: dict[str, dict[str, Any]] = field(default_factory=dict)  # likewise: a tool may be called several times


def estimate_for(run: Run, agent: AgentDefinition, scope: Scope) -> dict[str, Any] | None:
    """None while a Question stands before every sample, since there is then nothing to go by."""
    estimate = _Estimator(run, agent, scope).estimate()
    return None if run.questions and not estimate["sample_rows"] else estimate


class _Estimator:
    def __init__(self, run: Run, agent: AgentDefinition, scope: Scope) -> None:
        self._run, self._agent, self._scope, self._results = run, agent, scope, scope.results
        self._statuses, self._samples, self._records = run.steps, samples_of(run), _read_trace(run, agent)
        self._changing = self._steps_that_change()
        self._caveats: list[str] = []

    def estimate(self) -> dict[str, Any]:
        whole, remaining, seconds, lines, agreements = Spend(), Spend(), 0.0, [], []
        batches: list[dict[str, Any]] = []
        for step in (step for step in self._agent.steps if step.uses_model):
            record, estimates = self._records[step.id], self._estimates_of(step)
            left = self._left_of_batch(step, estimates) if step.type == _BATCH else self._left_of_other(step)
            total = record.paid + left
            whole, remaining = whole + total, remaining + left
            took = max(record.last_time.seconds, left.seconds)
            seconds += sum(estimate["seconds"] for estimate in estimates.values()) if step.type == _BATCH else took
            batches += estimates.values()
            named = {"step": step.id, "name": step.label}
            agreements += [estimate["agreement"] | named for estimate in estimates.values() if "agreement" in estimate]
            if estimates or total.requests:
                rows = sum(estimate["rows"] for estimate in estimates.values()) if estimates else None
                lines.append(named | {"rows": rows, "tokens": round(total.tokens), "cost": total.cost})
        self._caveats += self._steps_left_out()
        if not any(step.type == _BATCH for step in self._agent.steps):
            self._caveats.append("Only a batch takes a sample, and this agent has none, so it ran in full.")
        sources = {estimate.get("source", place): estimate for place, estimate in enumerate(batches)}
        firsts = [estimate for source, estimate in sources.items() if source is not None]
        return {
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
        } | ({"agreement": agreements[0], "agreements": agreements} if agreements else {})

    def _estimates_of(self, step: Step) -> dict[str, dict[str, Any]]:
        """Of a step in the flow, only that of its present inputs counts."""
        estimates = self._records[step.id].estimates
        if step.tool_of:
            return estimates
        result = self._results.get(step.id)
        return {next(reversed(estimates), ""): result.estimate} if result and result.estimate else {}

    def _steps_that_change(self) -> set[str]:
        """Those whose result will be another in the whole job. The results of the rest are taken over."""
        changing: set[str] = set()
        for step_id, result in self._results.items():  # each comes after those that it refers to
            steps = [self._agent.steps_by_id[step_id], *self._agent.tools_of(step_id)]
            references = [found for step in steps for _, text in step.templates() for found in references_in(text)]
            # A batch's sentence says that it was a rehearsal, even if the sample was the whole file.
            sentences = [self._results.get(found.name) for found in references if found.part == "text"]
            if (
                any(found.name in changing for found in references)
                or any(said and said.estimate for said in sentences)
                or any(tool.type == _BATCH for tool in steps[1:])
                or self._sampled(files_in(result.table))
            ):
                changing.add(step_id)
        return changing

    def _sampled(self, files: list[FileRef]) -> list[FileRef]:
        return [file for file in files if file.id in self._samples and self._samples[file.id].will_change]

    def _left_of_batch(self, step: Step, estimates: dict[str, dict[str, Any]]) -> Spend:
        left = Spend()
        for span, estimate in estimates.items():
            left += Spend(
                estimate.get("remaining_requests", 0), estimate["remaining_tokens"], estimate["remaining_cost"]
            )
            left += self._records[step.id].searches[span] * (estimate["growth"] - 1)
            self._caveats += estimate.get("caveats", [])
        settings = [text for place, text in step.templates() if place[0] != "source"]
        if estimates and any(found.name in self._changing for text in settings for found in references_in(text)):
            self._caveats.append(
                f"The instructions of “{step.label}” draw on the sample, and will be others in the whole job. "
                "Its sample is then asked again, and its part of the estimate may be too low."
            )
        elif estimates and step.tool_of and step.missing():
            self._caveats.append(
                f"“{self._agent.steps_by_id[step.tool_of].label}” chooses how to call “{step.label}”. "
                "If it chooses otherwise in the whole job, the sample is asked again and the estimate won't hold."
            )
        return left

    def _left_of_other(self, step: Step) -> Spend:
        """A step that depends on a sample runs again, and has more to read if it reads the sample's rows."""
        if (step.tool_of or step.id) not in self._changing or self._statuses[step.id] != "completed":
            return Spend()
        before = self._records[step.id].last_time
        files = list(dict.fromkeys(files_in(self._scope.used_by(step))))
        sampled = {file: self._samples[file.id] for file in self._sampled(files)}
        now = sum(file.size for file in files) / _BYTES_A_TOKEN
        more = sum(file.size * (sample.growth - 1) for file, sample in sampled.items()) / _BYTES_A_TOKEN
        if step.type == "rag_search" or not (more or any(sample.rough for sample in sampled.values())):
            return before  # a search sends its best passages, however many there are to choose from
        model = self._model_of(step)
        if step.type == "information_analysis":
            left = before * ((now + more) / now)
            added = max(0, (now + more) * _READING - left.tokens)  # its notes on the sample may have been saved ones
        else:
            left, added = before, more * before.requests  # every turn carries the prompt
        warning = f"“{step.label}” read only the sample's rows. Its part is scaled up by their size, so it is rough."
        if (
            model
            and step.type != "information_analysis"
            and now + more > model.context_tokens - model.max_output_tokens
        ):
            warning = (
                f"“{step.label}” read only the sample's rows. All of them, about {round(now + more, -2):,.0f} tokens, "
                f"are too long for a prompt to {model.name}, so it will fail unless it has a tool to read them. "
                "Group or filter them in a Table step first, or use Information analysis."
            )
        self._caveats.append(warning)
        return left + Spend(tokens=added, cost=model.cost(round(added), 0) if model else None)

    def _model_of(self, step: Step) -> Model | None:
        try:
            return find_model(self._run.options.get("model") or getattr(step, "model", None) or None).model
        except UserError:  # its connection was removed while the run went on
            return None

    def _steps_left_out(self) -> Iterator[str]:
        branches = {step.id for step in self._agent.flow if step.type == "branch" and step.id in self._changing}
        for step in (step for step in self._agent.flow if step.uses_model and step.id not in self._results):
            if self._statuses[step.id] != "skipped":
                yield f"“{step.label}” has not run to its end yet, so the estimate leaves it out."
            elif branches & self._agent.upstream(step.id):
                yield f"The sample's path skipped “{step.label}”, so the estimate omits it. The whole job's may not."


def _read_trace(run: Run, agent: AgentDefinition) -> defaultdict[str, _Record]:
    records: defaultdict[str, _Record] = defaultdict(_Record)
    comparing: set[str] = set()
    kinds = ("step.started", "stage.started", "model.request", "batch.estimate")
    for kind, step, data in run.events.filter(type__in=kinds).order_by("seq").values_list("type", "step", "data"):
        record = records[step]
        if kind == "step.started":
            for each in (step, *(tool.id for tool in agent.tools_of(step))):
                records[each].last_time = Spend()
        elif kind == "stage.started" and data.get("comparing"):
            comparing.add(data["span"])
        elif kind == "batch.estimate":
            record.estimates.pop(data["parent"], None)  # so that the latest comes last
            record.estimates[data["parent"]] = data
        elif kind == "model.request" and data["parent"] not in comparing:
            spend = Spend(1, data["prompt_tokens"] + data["completion_tokens"], data["cost"], data["seconds"])
            record.paid, record.last_time = record.paid + spend, record.last_time + spend
            if not data["rows"]:
                record.searches[data["parent"]] += spend
    return records
