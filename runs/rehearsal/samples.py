"""Which of a rehearsal's files hold only a sample's rows."""

from designer.definition.values import files_in
from runs.models import Run
from runs.steps.contract.results import StepResult
from runs.steps.contract.samples import Sample


def samples_of(run: Run) -> dict[str, Sample]:
    """Keyed by file id. Read from the saved results, since those include tool calls."""
    results = map(StepResult.from_stored, run.results.filter(whole_step=True).values_list("value", flat=True))
    return {
        file.id: Sample(**result.sample)
        for result in results
        if result.sample
        for file in files_in([result.files, result.table])
    }
