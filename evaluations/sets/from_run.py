"""Turning a run into a case: what went in, and what came out with people's corrections."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from designer.definition.values import FileRef, decode, files_in
from designer.errors import UserError
from designer.files.describe import is_table
from designer.files.stored_tables import open_table
from evaluations.models import Case, EvaluationSet
from evaluations.models.runs import SCORED
from evaluations.running.hiding import keep_table
from evaluations.scoring.outputs import choose_file
from evaluations.scoring.texts import path_taken
from evaluations.sets.checking import branches_in, evaluators_of
from evaluations.sets.suggesting import first_evaluator
from runs.engine.files import stored
from runs.engine.start import inputs_of
from runs.grid.batches import Batch, batches_of
from runs.models import Run


@transaction.atomic
def make_case(run: Run, user: User) -> Case:
    """It joins the agent's newest set, or starts one. A set read from a file is left alone: the file would undo it."""
    if run.status not in SCORED:
        raise UserError("Only a completed run can become a case. Resume this one first.")
    if run.options.get("rehearse"):
        raise UserError("A rehearsal covers only a sample of its file. Run the whole job, then make a case of that.")
    own = run.agent.evaluation_sets.filter(origin="").order_by("created_at").last()
    target = own or EvaluationSet(owner=user, agent=run.agent, name="Checked runs", defaults={"line_by_line": True})
    expected = _expected(run, target, user)
    if not own:
        target.evaluators = list(_first_evaluators(run, expected))
        target.save()
    answers: dict[str, list[Any]] = {}
    for answer in run.answers.order_by("pk"):
        answers.setdefault(answer.step, []).append(decode(answer.value))
    inputs = {name: value for name, value in inputs_of(run).items() if value is not None}
    name = next((file.name for file in files_in(inputs)), f"Run of {run.created_at:%d %b %Y}")
    return target.cases.create(name=name[:200], inputs=inputs, answers=answers, expected=expected)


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
