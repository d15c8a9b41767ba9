"""Turning a run into a case: what went in, and what came out with people's corrections."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from designer.definition.values import FileRef, decode, files_in
from designer.errors import UserError
from designer.files.describe import is_table
from designer.files.stored_tables import open_table
from evaluations.models import Case, EvaluationSet
from evaluations.scoring.columns import folded, has_column
from evaluations.scoring.origins import renamed_columns
from evaluations.scoring.outputs import choose_file
from evaluations.scoring.tables import table_in
from evaluations.scoring.texts import path_taken
from evaluations.sets.checking import branches_in, evaluators_of
from evaluations.sets.editing import replace_evaluator
from evaluations.sets.files import discard_inputs, keep_table
from evaluations.sets.following import follow_renames
from evaluations.sets.suggesting import evaluator_of_text, first_evaluator
from runs.engine.files import stored
from runs.engine.start import inputs_of
from runs.models import Run
from runs.pages.grid.batches import Batch, batches_of


def check_can_become_a_case(run: Run) -> None:
    if run.status not in Run.COMPLETE:
        raise UserError("Only a completed run can become a case. Resume this one first.")
    if run.options.get("rehearse"):
        raise UserError("A rehearsal covers only a sample of its file. Run the whole job, then make a case of that.")


def sets_to_join(run: Run) -> list[EvaluationSet]:
    """Newest first. A set that was read from a file is not among them: reading the file again would undo it."""
    found = list(run.agent.evaluation_sets.filter(origin="").order_by("-created_at"))
    for each in found:
        follow_renames(each, run.definition)
    return found


def twin_in(target: EvaluationSet, run: Run) -> Case | None:
    """The case with the same inputs and answers. A file counts by its content, whatever it is called."""
    wanted = _contents([_inputs(run), _answers(run)])
    return next((case for case in target.cases.all() if _contents([case.inputs, case.answers]) == wanted), None)


def corrected_columns(run: Run) -> list[str]:
    batches = [batch for batch in batches_of(run) if not batch.replaced]
    corrected = ((batch, set(batch.corrections.values_list("column", flat=True))) for batch in batches)
    return list(dict.fromkeys(batch.columns[at].name for batch, places in corrected for at in sorted(places)))


@dataclass(frozen=True)
class Made:
    case: Case
    replaced: bool
    unchecked: list[str]  # corrected columns that no evaluator looks at


@transaction.atomic
def make_case(run: Run, user: User, target: EvaluationSet, *, judged: bool = False) -> Made:
    """`target` may be new. With `judged`, a model judges the corrected columns that no evaluator checks yet."""
    check_can_become_a_case(run)
    expected = _expected(run, target, user)
    if target._state.adding:
        target.evaluators = list(_first_evaluators(run, expected))
        target.save()
    target.refresh_from_db(from_queryset=EvaluationSet.objects.select_for_update())  # a second click waits here
    twin, inputs = twin_in(target, run), _inputs(run)
    name = next((file.name for file in files_in(inputs)), f"Run of {run.created_at:%d %b %Y}")
    case = twin or Case(set=target, name=name[:200], inputs=inputs, answers=_answers(run))
    held = list(twin.files.all()) if twin else []
    case.expected = expected
    case.save()
    discard_inputs(held)
    return Made(case, twin is not None, _check_corrected_columns(case, run, judged))


def _inputs(run: Run) -> dict[str, Any]:
    return {name: value for name, value in inputs_of(run).items() if value is not None}


def _answers(run: Run) -> dict[str, list[Any]]:
    answers: dict[str, list[Any]] = {}
    for answer in run.answers.order_by("pk"):
        answers.setdefault(answer.step, []).append(decode(answer.value))
    return answers


def _contents(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _contents(item if isinstance(item, list) else [item]) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_contents, value))
    return value.sha256 if isinstance(value, FileRef) else value


def _check_corrected_columns(case: Case, run: Run, judged: bool) -> list[str]:
    """Add an evaluator for corrections that would go unnoticed. Returns the columns for which none could be added."""
    target, asked_as = case.set, {written: name for name, written in renamed_columns(run).items()}
    left = [asked_as.get(name, name) for name in corrected_columns(run)]
    for output in case.expected:
        checks = [each for each in evaluators_of(target, run.definition) if each.output == output and each.reads_table]
        tables = [table_in(file) for each in target.cases.all() for file in files_in(each.expected.get(output))[:1]]
        in_all = [name for name in left if tables and all(table and has_column(table, name) for table in tables)]
        checked = {folded(name) for each in checks for name in each.columns or in_all}
        if columns := [name for name in in_all if folded(name) not in checked]:
            key = next(({"key": each.key} for each in checks if each.key), {})
            replace_evaluator(target, None, evaluator_of_text(columns, judged=judged) | {"output": output} | key)
        left = [name for name in left if name not in in_all and folded(name) not in checked]
    return left


def _expected(run: Run, target: EvaluationSet, user: User) -> dict[str, Any]:
    evaluators = {each.output: each for each in evaluators_of(target, run.definition)}
    pending = {batch.step.id: batch for batch in batches_of(run) if not batch.replaced and batch.counts["pending"]}
    taken_in = set()
    expected: dict[str, Any] = {step: path for step in branches_in(run.definition) if (path := path_taken(run, step))}
    for output in (output for output in run.outputs if output["delivered"]):
        name, files = output["name"], [run.files.get(pk=file["id"]) for file in output["files"]]
        evaluator = evaluators.get(name)
        if not files:
            expected[name] = output["data"].get(evaluator.field if evaluator else "", output["text"])
            continue
        file = choose_file(files, evaluator) if evaluator else files[0]
        if file == files[0] and (batch := pending.get(output["step"])):
            info = open_table(file).info
            stem = file.name.rpartition(".")[0]
            file = keep_table(f"{stem}.csv", info.header, _corrected_rows(batch), user, info)
            taken_in.add(output["step"])
        expected[name] = file.ref
    if pending.keys() - taken_in:
        raise UserError("Some corrections have not reached the output yet. Put them into the file, then make the case.")
    return expected


def _corrected_rows(batch: Batch) -> Iterator[list[str]]:
    changes: dict[tuple[int, int], dict[int, str]] = {}
    for each in batch.corrections.order_by("pk"):
        changes.setdefault((each.number, each.line), {})[each.column] = each.value
    for record in batch.rows.order_by("number").iterator():
        for index, line in enumerate(batch.lines_of(record)):
            changed = changes.get((record.number, index), {})
            yield [*record.cells, *(changed.get(column, cell) for column, cell in enumerate(line))]


def _first_evaluators(run: Run, expected: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for output in run.definition.outputs:
        if (value := expected.get(output.name)) is not None:
            holds_table = isinstance(value, FileRef) and is_table(stored(value))
            yield first_evaluator(run.definition, output, is_table=holds_table) | {"output": output.name}
    yield from ({"type": "branch_path", "step": step} for step in branches_in(run.definition) if step in expected)
