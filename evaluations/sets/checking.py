"""What is wrong with a set, found before any model is asked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from designer.definition.account import take_account
from designer.definition.base import Problem, Step
from designer.definition.document import AgentDefinition
from designer.definition.parsing import parse
from designer.definition.references import Reference, sole_reference
from designer.definition.shapes import Known, Shape
from designer.definition.values import FileRef, files_in
from designer.errors import UserError
from designer.formats.tables import Table
from designer.wording import listed
from evaluations.evaluators import load_evaluator
from evaluations.evaluators.base import Evaluator
from evaluations.evaluators.branch_path import BranchPath
from evaluations.models import Case, EvaluationSet
from evaluations.scoring.columns import compared_columns, has_column, with_new_names
from evaluations.scoring.score import applies
from evaluations.scoring.tables import expected_side, expected_table, table_in
from runs.engine.readings import files_as_read


def evaluators_of(evaluation_set: EvaluationSet, agent: AgentDefinition | None) -> list[Evaluator]:
    """With the set's defaults filled in. Where there is only one output, it need not be named."""
    outputs = output_names([] if agent else list(evaluation_set.cases.all()), agent)
    only = {"output": outputs[0]} if len(outputs) == 1 else {}
    return [load_evaluator(only | evaluation_set.defaults | settings) for settings in evaluation_set.evaluators]


def cases_of(evaluation_set: EvaluationSet, evaluators: list[Evaluator]) -> list[Case]:
    """A case that names nothing to expect takes it from an input file that has the compared columns."""
    cases = list(evaluation_set.cases.all())
    comparing = [evaluator for evaluator in evaluators if evaluator.columns and evaluator.needs_expected]
    for case in (case for case in cases if not case.expected):
        for file, evaluator in product(files_in(_inputs_as_read(evaluation_set, case)) if comparing else (), comparing):
            if (table := table_in(file)) and all(
                has_column(with_new_names(table, evaluator), name) for name in evaluator.columns
            ):
                case.expected.setdefault(evaluator.output, file)
    return cases


def _inputs_as_read(evaluation_set: EvaluationSet, case: Case) -> dict[str, Any]:
    """Starting the evaluation says what is wrong with an agent or a setting."""
    with suppress(UserError):
        if evaluation_set.agent and evaluation_set.agent.revision:
            return files_as_read(parse(evaluation_set.agent.revision.definition), case.inputs)
    return dict(case.inputs)


def output_names(cases: Sequence[Case], agent: AgentDefinition | None) -> list[str]:
    if agent:
        return [output.name for output in agent.outputs]
    return list(dict.fromkeys(name for case in cases for name in case.actual))


def branches_in(agent: AgentDefinition | None) -> dict[str, Step]:
    return {step.id: step for step in agent.steps if step.has_exits} if agent else {}


def own_problems(evaluator: Evaluator) -> Iterator[Problem]:
    for name in evaluator.missing():
        yield Problem((name,), f"“{evaluator.label}” needs its {name}. Fill it in.")
    yield from evaluator.problems()


def set_problems(cases: Sequence[Case], evaluators: list[Evaluator], agent: AgentDefinition | None) -> list[Problem]:
    problems = [
        *([] if cases else [Problem(("cases",), "The set has no case. Add one.")]),
        *([] if evaluators else [Problem(("evaluators",), "The set has no evaluator. Add one.")]),
    ]
    for index, evaluator in enumerate(evaluators):
        found = [*own_problems(evaluator), *_subject_problems(evaluator, cases, agent)]
        problems += [Problem(("evaluators", index, *problem.place), problem.message) for problem in found]
    if problems:
        return problems
    for index, case in enumerate(cases):
        messages = dict.fromkeys(_case_problems(case, evaluators, agent))
        problems += [Problem(("cases", index), f"Case “{case.name}”: {message}") for message in messages]
    return problems


def _subject_problems(evaluator: Evaluator, cases: Sequence[Case], agent: AgentDefinition | None) -> Iterator[Problem]:
    is_branch = isinstance(evaluator, BranchPath)
    setting, kind = ("step", "branch") if is_branch else ("output", "output")
    names = list(branches_in(agent)) if is_branch and agent else output_names(cases, agent)
    names += [name for case in cases for name in case.actual if name not in names]
    there = f"Choose one of: {', '.join(dict.fromkeys(names))}." if names else "There is none."
    if not evaluator.subject:
        if not is_branch:
            yield Problem((setting,), f"“{evaluator.label}” does not say which output it checks. {there}")
    elif evaluator.subject not in names:
        yield Problem(
            (setting,), f"“{evaluator.label}” checks the {kind} “{evaluator.subject}”, which is absent. {there}"
        )
    elif cases and not any(applies(evaluator, case.expected) for case in cases):
        yield Problem((), f"No case has an expected value for “{evaluator.subject}”, which “{evaluator.label}” needs.")


def _case_problems(case: Case, evaluators: list[Evaluator], agent: AgentDefinition | None) -> Iterator[str]:
    if agent is None and not case.actual:
        yield "It has no actual output, and the set names no agent to make one."
    if agent and not case.actual:
        known = [*output_names([], agent), *branches_in(agent)]
        for name in case.expected.keys() - known:
            yield f"It expects “{name}”, which the agent does not have. Use one of: {', '.join(known)}."
    if not (applying := [evaluator for evaluator in evaluators if applies(evaluator, case.expected)]):
        yield f"Nothing would be checked. Give it an expected value for “{evaluators[0].subject}”."
    for evaluator in applying:
        try:
            if evaluator.reads_table and (table := expected_table(evaluator, case.expected.get(evaluator.output))):
                expected_side(evaluator, table, {})
            if agent and not case.actual:
                yield from _absent_from_output(evaluator, case, agent)
        except UserError as error:
            yield str(error)


def _absent_from_output(evaluator: Evaluator, case: Case, agent: AgentDefinition) -> Iterator[str]:
    """Only where all of the output's columns or fields are known before the run."""
    output = next((each for each in agent.outputs if each.name == evaluator.output), None)
    if not output or evaluator.file or isinstance(evaluator, BranchPath):
        return
    step, wanted, kind = agent.steps_by_id[output.source], [evaluator.field], "field"
    known = Shape(tuple(map(Known, step.gives())), complete=bool(step.field_names))
    if evaluator.reads_table:

        def file_of(template: str) -> Table | None:
            reference = sole_reference(template)
            given = files_as_read(agent, case.inputs).get(reference.name) if reference and not reference.part else None
            return table_in(given) if isinstance(given, FileRef) else None

        expected = expected_table(evaluator, case.expected.get(evaluator.output))
        wanted, kind = [*compared_columns(evaluator, expected), evaluator.key], "column"
        known = take_account(agent, file_of).table(str(Reference(step.id)))
    if known.complete and (absent := next((name for name in wanted if name and not known.find(name)), None)):
        yield (
            f"“{evaluator.label}” checks the {kind} “{absent}”, which “{output.name}” won't have. "
            f"It has {listed(known.names)}. Edit the evaluator."
        )
