from uuid import UUID

from django.shortcuts import get_object_or_404

from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid, parse
from designer.errors import Conflict
from designer.models import Agent
from designer.web.http import Request
from evaluations.models import EvaluationRun, EvaluationSet, Result
from evaluations.sets.following import follow_renames


def visible_set(request: Request, set_id: UUID) -> EvaluationSet:
    found = get_object_or_404(EvaluationSet.objects.visible_to(request.user).select_related("agent"), pk=set_id)
    follow_renames(found, definition_of(found.agent))
    return found


def visible_evaluation(request: Request, evaluation_id: UUID) -> EvaluationRun:
    found = EvaluationRun.objects.visible_to(request.user).select_related("set__agent", "revision")
    return get_object_or_404(found, pk=evaluation_id)


def chosen_result(request: Request, evaluation: EvaluationRun) -> Result:
    """The one that `?evaluator=` names, or else the first."""
    if not evaluation.is_scored:
        raise Conflict("This evaluation run has no results yet. Reload the page to see how far it is.")
    results = {str(result.position): result for result in evaluation.results.all()}
    return results.get(request.GET.get("evaluator", ""), results["1"])


def definition_of(agent: Agent | None) -> AgentDefinition | None:
    """None also while the saved agent can't be read."""
    try:
        return parse(agent.revision.definition) if agent and agent.revision else None
    except Invalid:
        return None
