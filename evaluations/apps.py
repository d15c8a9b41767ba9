from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.apps import AppConfig

from designer.signals import example_copied
from runs.signals import run_settled, sweep
from runs.upkeep.chores import Chore

if TYPE_CHECKING:
    from designer.models import Agent
    from runs.models import Run


class EvaluationsConfig(AppConfig):
    name = "evaluations"

    def ready(self) -> None:
        run_settled.connect(_follow_run)
        sweep.connect(_recover)
        example_copied.connect(_add_bundled_set)
        sweep.connect(Chore("evaluations.running.retention.remove_old_evaluations", every_seconds=3_600), weak=False)


# These import late, so that no command pays for the engine before it needs it.
def _follow_run(run: "Run", **_: Any) -> None:
    if run.origin == run.Origin.EVALUATION:
        from evaluations.running.leases import wake_for

        wake_for(run)


def _recover(**_: Any) -> None:
    from evaluations.running.control import recover_evaluations

    recover_evaluations()


def _add_bundled_set(agent: "Agent", folder: Path, **_: Any) -> None:
    if (path := folder / "evaluation.json").is_file():
        from evaluations.sets.importing import import_set

        bundled = import_set(path, agent, agent.owner)
        bundled.origin = ""  # the user's own from now on, which no later reading of the file replaces
        bundled.save(update_fields=["origin"])
