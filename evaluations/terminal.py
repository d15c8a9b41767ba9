"""`branchline eval`: finding the set, running it in this process, and saying how it went."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from designer.errors import UserError
from designer.models import Revision
from evaluations.models import EvaluationRun, EvaluationSet, Result
from evaluations.running.advance import run_here
from evaluations.running.control import stop_evaluation
from evaluations.sets.importing import import_set, read_set_file
from evaluations.wording import breakdown, headline, interval_words, notes_of, place_of_row
from runs.models import Run
from runs.terminal import running
from runs.terminal.arguments import find_revision, names_saved_agent, saved_revision
from runs.terminal.command import EXIT_STATUS

_ROWS_SHOWN = 10


def find_set(name: str, user: User) -> tuple[EvaluationSet, Revision | None]:
    if names_saved_agent(name):  # a set's id has the same shape
        set_id, _, number = name.partition("@")
        if not (found := EvaluationSet.objects.visible_to(user).filter(pk=set_id).first()):
            raise UserError(f"There is no saved evaluation set with the id {set_id}. A set's page shows its id.")
        return found, saved_revision(f"{found.agent_id}@{number}", user) if found.agent else None
    path, revision = Path(name), None
    if agent := read_set_file(path).agent:
        revision = find_revision(agent if names_saved_agent(agent) else str(path.parent / agent), user)
    return import_set(path, revision.agent if revision else None, user), revision


def find_evaluation(evaluation_id: str, user: User) -> EvaluationRun:
    with suppress(ValidationError, EvaluationRun.DoesNotExist):
        return EvaluationRun.objects.visible_to(user).get(pk=evaluation_id)
    raise UserError(f"There is no evaluation run with the id “{evaluation_id}”. Check it, and BRANCHLINE_HOME.")


def carry_out(evaluation: EvaluationRun) -> None:
    print(f"Evaluation run {evaluation.pk}", file=sys.stderr, flush=True)
    try:
        run_here(evaluation.pk, running.carry_out)
    except KeyboardInterrupt:
        stop_evaluation(evaluation)
    evaluation.refresh_from_db()


def _is_below(result: Result, least: float | None) -> bool:
    """Finished outputs that score well must not carry a weak agent through a gate."""
    return least is not None and min(result.overall.share or 0, result.score.share or 0) < least


def exit_status(evaluation: EvaluationRun, least: float | None) -> int:
    if evaluation.status == Run.Status.COMPLETED:
        return int(any(_is_below(result, least) for result in evaluation.results.all()))
    return EXIT_STATUS.get(evaluation.status, 1)


def in_words(evaluation: EvaluationRun, least: float | None) -> Iterator[str]:
    for result in evaluation.results.all() if evaluation.is_scored else ():
        yield f"{result}: {headline(result)}. {interval_words(result)}. {breakdown(result)}".strip()
        for row in result.rows.not_passed()[:_ROWS_SHOWN]:
            yield f"  {row.status:<7} {place_of_row(row.data)}: {row.data['reason']}"
        if (more := result.total - result.passed - _ROWS_SHOWN) > 0:
            yield f"  and {more:,} more; --json lists every row."
        yield from (f"Note: {note}" for note in notes_of(result))
        if _is_below(result, least):
            yield f"This is below --min-pass {least:g}."
    if evaluation.model_name:
        yield f"Model: {evaluation.model_name}"
    if evaluation.status != Run.Status.COMPLETED:
        yield evaluation.error or "Some rows could not be scored."
        yield f"To {'try them again' if evaluation.is_scored else 'go on'}: branchline eval --resume {evaluation.pk}"
