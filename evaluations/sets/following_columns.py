"""A set's evaluators follow the columns and fields that were renamed in its agent."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db import transaction

from designer.definition.account import Account, take_account
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid, parse
from designer.definition.references import Reference
from designer.definition.shapes import Shape
from designer.definition.values import files_in
from designer.editor import renaming
from designer.editor.following import name_now
from designer.formats.tables.columns import folded
from evaluations.evaluators.base import Evaluator
from evaluations.models import EvaluationSet
from evaluations.renames import renames_between
from evaluations.scoring.columns import with_new_names
from evaluations.scoring.tables import table_in
from evaluations.sets.checking import evaluators_of


def follow_columns(evaluation_set: EvaluationSet, agent: AgentDefinition, revisions: Iterator[Any]) -> None:
    """`revisions` are the agent's documents, newest first. The first in which a step makes a name decides."""
    evaluators, account = evaluators_of(evaluation_set, agent), take_account(agent)
    unknown = {
        (at, name)
        for at, evaluator in enumerate(evaluators)
        for name in _names_checked(evaluator, evaluation_set)
        if not ((known := _checked(account, evaluator.output, evaluator).find(name)) and known.is_made_by_a_step)
    }
    texts_now = Counter(_texts(agent.model_dump(mode="json", by_alias=True, exclude_defaults=True)))
    new_names: list[dict[str, str]] = [{} for _ in evaluators]
    for document in revisions if unknown else ():
        # Most unknown names are an input file's, so a revision is read only if it has one more often than the agent.
        gone = Counter(_texts(document)) - texts_now
        if not (likely := [(at, name) for at, name in unknown if folded(name) in gone]):
            continue
        with suppress(Invalid):
            renames = renames_between(other := parse(document), agent)
            earlier = take_account(parse(renaming.rename(document, renames.steps)) if renames.steps else other)
            old_outputs = {new: old for old, new in renames.outputs.items()}
            for at, name in likely:
                evaluator, output = evaluators[at], evaluators[at].output
                before = _checked(earlier, old_outputs.get(output, output), evaluator)
                if (column := before.find(name)) and column.is_made_by_a_step:
                    unknown.remove((at, name))
                    if new := name_now(column, name, before, _checked(account, output, evaluator)):
                        new_names[at][name] = new
    if any(new_names):
        followed = list(map(_renamed, evaluation_set.evaluators, evaluators, new_names))
        _save(evaluation_set, followed)


@transaction.atomic
def _save(evaluation_set: EvaluationSet, followed: list[dict[str, Any]]) -> None:
    """Unless someone has edited the evaluators meanwhile. Theirs follow the next time that the set is opened."""
    read = evaluation_set.evaluators
    evaluation_set.refresh_from_db(fields=["evaluators"], from_queryset=EvaluationSet.objects.select_for_update())
    if evaluation_set.evaluators == read:
        evaluation_set.evaluators = followed
        evaluation_set.save(update_fields=["evaluators"])


def _names_checked(evaluator: Evaluator, evaluation_set: EvaluationSet) -> set[str]:
    names = {*evaluator.columns, evaluator.key} if evaluator.reads_table else {evaluator.field}
    if evaluator.reads_table and not evaluator.columns:
        files = files_in([case.expected.get(evaluator.output) for case in evaluation_set.cases.all()])
        names |= {name for table in map(table_in, files) if table for name in with_new_names(table, evaluator).labels}
    return names - {""}


def _checked(account: Account, output: str, evaluator: Evaluator) -> Shape:
    """The columns or the fields that the evaluator chooses from."""
    source = next((each.source for each in account.agent.outputs if each.name == output), "")
    if source not in account.gives:
        return Shape()
    if evaluator.reads_table:
        return account.table(str(Reference(source)))
    return Shape(tuple(account.gives[source].values.values()))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield folded(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _renamed(settings: dict[str, Any], evaluator: Evaluator, names: dict[str, str]) -> dict[str, Any]:
    if not names:
        return settings
    if not evaluator.reads_table:
        return settings | {"field": names[evaluator.field]}
    formerly = {old: names.get(new, new) for old, new in evaluator.formerly.items()} | names
    changed = {
        "columns": [names.get(name, name) for name in evaluator.columns],
        "key": names.get(evaluator.key, evaluator.key),
        "formerly": {old: new for old, new in formerly.items() if old != new},
    }
    return settings | {name: value for name, value in changed.items() if value or name in settings}
