"""A set follows its agent when an input, an output, a step or a column is renamed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db import transaction

from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid, parse
from evaluations.models import EvaluationSet
from evaluations.renames import Renames, renames_between
from evaluations.sets.checking import branches_in
from evaluations.sets.following_columns import follow_columns

_REVISIONS_BACK = 100
# An output may have the name of a step or an input, so each name goes with its kind: an attribute of Renames.
_KIND_IN = {"inputs": "inputs", "answers": "steps", "expected": "subjects", "actual": "subjects"}
_KIND_OF = {"output": "outputs", "step": "branches"}
_Name = tuple[str, str]


def follow_renames(evaluation_set: EvaluationSet, agent: AgentDefinition | None) -> None:
    """Rewrite the names that `agent` lacks, where one of its other revisions shows what they are called in it."""
    if agent is None or evaluation_set.agent is None:
        return
    unknown = set(_names_used(evaluation_set)) - _names_in(agent)
    revisions = evaluation_set.agent.revisions.order_by("-pk").values_list("definition", flat=True)
    for document in revisions[:_REVISIONS_BACK].iterator() if unknown else ():
        with suppress(Invalid):
            if found := unknown & _names_in(other := parse(document)):
                renames = renames_between(other, agent)
                if any(name in getattr(renames, kind) for kind, name in found):
                    _rewrite(evaluation_set, renames)
                if not (unknown := unknown - found):
                    break
    follow_columns(evaluation_set, agent, revisions[:_REVISIONS_BACK].iterator())


def _names_in(agent: AgentDefinition) -> set[_Name]:
    outputs, branches = [each.name for each in agent.outputs], list(branches_in(agent))
    by_kind = {
        "inputs": [each.name for each in agent.inputs],
        "steps": list(agent.steps_by_id),
        "branches": branches,
        "outputs": outputs,
        "subjects": outputs + branches,
    }
    return {(kind, name) for kind, names in by_kind.items() for name in names}


def _names_used(evaluation_set: EvaluationSet) -> Iterator[_Name]:
    for settings in (evaluation_set.defaults, *evaluation_set.evaluators):
        yield from ((kind, settings[setting]) for setting, kind in _KIND_OF.items() if settings.get(setting))
    for case in evaluation_set.cases.all():
        yield from ((_KIND_IN[part], name) for part, values in case.content.items() for name in values)


@transaction.atomic
def _rewrite(evaluation_set: EvaluationSet, renames: Renames) -> None:
    def pointing_anew(settings: dict[str, Any]) -> dict[str, Any]:
        kinds = {setting: getattr(renames, kind) for setting, kind in _KIND_OF.items()}
        return {name: kinds[name].get(value, value) if name in kinds else value for name, value in settings.items()}

    evaluation_set.refresh_from_db(
        fields=["defaults", "evaluators"], from_queryset=EvaluationSet.objects.select_for_update()
    )
    evaluation_set.defaults = pointing_anew(evaluation_set.defaults)
    evaluation_set.evaluators = list(map(pointing_anew, evaluation_set.evaluators))
    evaluation_set.save(update_fields=["defaults", "evaluators"])
    for case in evaluation_set.cases.all():
        for part, values in case.content.items():
            names = getattr(renames, _KIND_IN[part])
            free = {old: new for old, new in names.items() if new not in values}
            setattr(case, part, {free.get(name, name): value for name, value in values.items()})
        case.save()
