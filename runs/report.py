"""A run as the API and the command line show it."""

from typing import Any

from runs.models import Run


def run_json(run: Run) -> dict[str, Any]:
    report = {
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
    sometimes = {"estimate": run.estimate, "in_flight": run.in_flight, "possibly_billed": run.possibly_billed}
    return report | {name: value for name, value in sometimes.items() if value}
