"""A run as the API and the command line show it."""

from runs.journal.learned import accounts_of
from runs.models import Run
from runs.shapes import RunReport


def run_json(run: Run) -> RunReport:
    report: RunReport = {
        "run": str(run.pk),
        "status": run.status,
        "error": run.error,
        "warnings": run.warnings,
        "notices": run.notices,
        "question": run.questions[0] if run.questions else None,
        "steps": run.steps,
        "outputs": run.outputs,
        "usage": {
            "requests": run.request_count,
            "prompt_tokens": run.prompt_tokens,
            "completion_tokens": run.completion_tokens,
            "cost": run.cost,
        },
    }
    if run.estimate:
        report["estimate"] = run.estimate
    if accounts := accounts_of(run):
        report["learning"] = accounts
    if run.in_flight:
        report["in_flight"] = run.in_flight
    if run.possibly_billed:
        report["possibly_billed"] = run.possibly_billed
    return report
