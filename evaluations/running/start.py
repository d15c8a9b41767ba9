"""Starting an evaluation run."""

import os
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction

from designer.connections.finding import environment_model, find_model
from designer.definition.base import Problem
from designer.definition.calling import all_steps
from designer.definition.checker import linked, runnable
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid, parse
from designer.definition.values import fingerprint
from designer.editor.callees import callees_of
from designer.errors import UserError
from designer.fields import storable
from designer.models import Revision
from evaluations.evaluators import settings_of
from evaluations.evaluators.base import Evaluator
from evaluations.evaluators.judge import Judge
from evaluations.models import Case, EvaluationRun, EvaluationSet, Result, Trial
from evaluations.running.hiding import columns_to_hide
from evaluations.running.leases import wake
from evaluations.sets.checking import cases_of, evaluators_of, set_problems
from evaluations.sets.following import follow_renames
from runs.engine.files import FileAccess
from runs.engine.inputs import read_inputs, read_planned_answers
from runs.engine.leases import lease_end, this_process
from runs.engine.preflight import Preflight
from runs.models import Run
from runs.steps.contract.results import RunOptions
from runs.steps.contract.scope import Scope


@dataclass(frozen=True)
class EvaluationOptions:
    revision: Revision | None = None  # the agent's latest, unless given
    model: str = ""  # in place of every step's own
    reuse: bool = False
    gate: bool = False  # its verdict decides something, so it may not fall back on the local model


def start_evaluation(
    evaluation_set: EvaluationSet,
    user: User,
    *,
    origin: Run.Origin,
    options: EvaluationOptions | None = None,
    on_worker: bool = True,
) -> EvaluationRun:
    """Check everything that can be checked, then queue it. Raises Invalid, with nothing started."""
    options = options or EvaluationOptions()
    revision = options.revision or (evaluation_set.agent.revision if evaluation_set.agent else None)
    to_run = any(not actual for actual in evaluation_set.cases.values_list("actual", flat=True))
    agent = None
    if revision and to_run:
        agent = runnable(revision.definition, callees_of(revision.agent_id, user))
    elif revision:
        agent = parse(revision.definition)
    follow_renames(evaluation_set, agent)
    evaluators = evaluators_of(evaluation_set, agent)
    cases = cases_of(evaluation_set, evaluators)
    if problems := set_problems(cases, evaluators, agent):
        raise Invalid(*problems)
    models = _agents_models(agent if to_run else None, evaluators, options)
    for index, case in enumerate(cases):
        if agent and not case.actual:
            _check_inputs(index, case, evaluators, agent, options, user)

    settings = [settings_of(evaluator) for evaluator in evaluators]
    with transaction.atomic():
        evaluation = evaluation_set.runs.create(
            owner=user,
            origin=origin,
            revision=revision,
            runs_agent=to_run,
            chosen_model=options.model,
            model_name=storable(", ".join(models))[:400],
            reuse=options.reuse,
            cases_key=fingerprint([(case.identity, case.inputs, case.answers, case.expected) for case in cases]),
            evaluators_key=fingerprint(settings),
            on_worker=on_worker,
            holder="" if on_worker else this_process(),
            lease_until=lease_end(),
        )
        evaluation.files.set({file.id for case in cases for file in case.named_files})  # type: ignore[misc]
        Trial.objects.bulk_create(
            Trial(
                evaluation=evaluation,
                name=case.name,
                identity=case.identity,
                runs_agent=not case.actual,
                **case.content,
            )
            for case in cases
        )
        Result.objects.bulk_create(
            Result(evaluation=evaluation, position=position, settings=each) for position, each in enumerate(settings, 1)
        )
        if on_worker:
            wake(evaluation.pk)
    return evaluation


def check_gate(evaluation: EvaluationRun) -> None:
    """For one that is about to be resumed, perhaps where other models are set up."""
    agent = evaluation.definition if evaluation.trials.filter(runs_agent=True).exists() else None
    agent = agent and linked(agent, callees_of(None, evaluation.owner))
    evaluators = [result.evaluator for result in evaluation.results.all()]
    _agents_models(agent, evaluators, EvaluationOptions(model=evaluation.chosen_model, gate=True))


def _agents_models(agent: AgentDefinition | None, evaluators: list[Evaluator], options: EvaluationOptions) -> list[str]:
    """Their names. The judges' models are checked too."""
    _models([each.model for each in evaluators if isinstance(each, Judge)], options)
    steps = all_steps(agent)
    return _models([options.model or step.wanted_model or "" for step in steps if step.uses_model], options)


def _models(specs: list[str | None], options: EvaluationOptions) -> list[str]:
    names = []
    for spec in dict.fromkeys(specs):
        try:
            target = find_model(spec)
        except UserError as error:
            raise Invalid(Problem(("model",), str(error))) from None
        if (
            options.gate
            and target.is_local
            and not (spec or environment_model() or os.environ.get("BRANCHLINE_LOCAL_MODEL", "").strip())
        ):
            message = (
                "No model connection is set up, and a gate uses the local model only if it is named. "
                "Set OPENAI_BASE_URL, OPENAI_API_KEY and BRANCHLINE_MODEL, or else BRANCHLINE_LOCAL_MODEL."
            )
            raise Invalid(Problem(("model",), message))
        names.append(target.model.name)
    return list(dict.fromkeys(names))


def _check_inputs(
    index: int, case: Case, evaluators: list[Evaluator], agent: AgentDefinition, options: EvaluationOptions, user: User
) -> None:
    files = FileAccess(user)
    try:
        values = read_inputs(agent, case.inputs, files)
        read_planned_answers(agent, case.answers, files)
        Preflight(agent, RunOptions(model=options.model or None), files, Scope(values), holds_effects=True).check()
        columns_to_hide(case, evaluators, agent)
    except UserError as error:
        found = error.problems if isinstance(error, Invalid) else [Problem(("inputs",), str(error))]
        placed = (Problem(("cases", index, *each.place), f"Case “{case.name}”: {each.message}") for each in found)
        raise Invalid(*placed) from None
