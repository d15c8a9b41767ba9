"""One runner for each step type, in the module or package that is named like the type.

A runner is `async def run(step, ctx: StepContext) -> StepResult`. It may also have `preflight(step, ahead: Ahead)`,
which is called before the run starts. Both raise UserError for what the user can put right.
"""

from importlib import import_module
from types import ModuleType

from designer.definition.base import Step


def runner_of(step: Step) -> ModuleType:
    # Imported on first use, so that a run pays only for the libraries of its own steps.
    return import_module(f"{__name__}.{step.type}")
