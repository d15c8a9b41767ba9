"""The model as judge. It is a batch run like any other, so it is paced, traced, saved and resumed."""

from collections.abc import Iterator
from itertools import count

from django.contrib.auth.models import User

from designer.definition.withheld import Withheld
from designer.files.library import discard
from designer.models import Agent, Revision
from evaluations.evaluators.base import Verdict
from evaluations.evaluators.judge import JUDGE_AGENT, Judge
from evaluations.models import Result, Trial
from evaluations.running.leases import fence
from evaluations.scoring.lines import Notes
from evaluations.scoring.score import lines_of
from evaluations.sets.files import keep_table
from runs.engine.control import resume_run
from runs.engine.start import inputs_of, start_run
from runs.models import Run
from runs.steps.contract.results import RunOptions

ORIGIN = "internal:judge"


def start_judging(result: Result, judge: Judge, trials: list[Trial]) -> None:
    """Start the judge's run, or resume the earlier one if the answers are still those that it was given."""
    evaluation, earlier = result.evaluation, result.judge_run
    lines = (line for trial in trials for line in lines_of(judge, trial, Notes()) if not line.status)
    withheld = Withheld.by(evaluation.revision.definition if evaluation.revision and judge.reads_table else None)
    rows = (
        [_as_text(part) for part in (withheld.shown_inputs(line.input), line.actual, line.expected)] for line in lines
    )
    answers = keep_table("answers.csv", ["given", "answer", "reference"], rows, evaluation.owner)
    # The agent's budget also bounds what judging it may spend.
    budget = evaluation.definition.budget.model_dump() if evaluation.definition else {}
    try:
        with fence(evaluation):
            if earlier and inputs_of(earlier)["answers"].sha256 == answers.sha256:
                resume_run(earlier, evaluation.owner, on_worker=evaluation.on_worker)
            else:
                result.judge_run = start_run(
                    _judge_revision(evaluation.owner),
                    evaluation.owner,
                    {"answers": answers.ref, "rubric": judge.rubric},
                    origin=Run.Origin.EVALUATION,
                    options=RunOptions(fresh=not evaluation.reuse, model=judge.model or None, **budget),
                    on_worker=evaluation.on_worker,
                )
            result.retry = False
            result.save(update_fields=["judge_run", "retry"])
    finally:
        discard(answers)  # unless a run took it


def _as_text(values: dict[str, str] | None) -> str:
    return "\n".join(f"{name}: {value}" for name, value in (values or {}).items())


def _judge_revision(owner: User) -> Revision:
    found = Agent.objects.filter(owner=owner, origin=ORIGIN).first()
    return (found or Agent.objects.create_from(JUDGE_AGENT, owner, ORIGIN)).publish(JUDGE_AGENT, owner)


def verdicts_of(run: Run) -> Iterator[Verdict]:
    """One for each row of the judge's table, in order. A row that it never answered is an error."""
    records = {number: rest for number, *rest in run.rows.values_list("number", "answer", "error").iterator()}
    for number in count(1):
        answer, error = records.get(number, ([], run.error))
        if answer:
            reason, verdict = answer[0]
            yield Verdict("passed" if verdict == "pass" else "failed", reason)
        else:
            yield Verdict("error", f"The judge gave no verdict. {error or ''}".strip())
