"""What a step type does. mypy checks each function against its Protocol, for the type's own settings class."""

from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from designer.definition.base import Step

if TYPE_CHECKING:
    from designer.definition.account import Account
    from designer.formats.tables import Table
    from designer.formats.tables.reading import Doubt
    from runs.steps.contract.context import StepContext
    from runs.steps.contract.forecasts import Forecast, Rehearsed
    from runs.steps.contract.preflight import Ahead
    from runs.steps.contract.results import StepResult
    from runs.steps.contract.tools import Offer

S = TypeVar("S", bound=Step)
S_contra = TypeVar("S_contra", bound=Step, contravariant=True)


class Runs(Protocol[S_contra]):
    def __call__(self, step: S_contra, ctx: "StepContext", /) -> Awaitable["StepResult"]: ...


class Preflights(Protocol[S_contra]):
    def __call__(self, step: S_contra, ahead: "Ahead", /) -> None: ...


class Estimates(Protocol[S_contra]):
    def __call__(self, step: S_contra, rehearsed: "Rehearsed", /) -> "Forecast": ...


class OffersTools(Protocol[S_contra]):
    def __call__(self, step: S_contra, ctx: "StepContext", /) -> Awaitable[list["Offer"] | None]: ...


class Doubts(Protocol[S_contra]):
    def __call__(self, step: S_contra, table: "Table", /) -> Iterable["Doubt"]: ...


@dataclass(frozen=True)
class Typing:
    """A formula or a query as it now stands in the editor."""

    operation: str  # its number in the step, from 0, as the browser sent it
    text: str
    today: date


class TriesOut(Protocol[S_contra]):
    def __call__(self, step: S_contra, typing: Typing, account: "Account", /) -> dict[str, object]: ...


@dataclass(frozen=True)
class Runner(Generic[S]):
    """The `RUNNER` of a type's module. Its functions raise UserError for what the user can put right."""

    settings: type[S]
    run: Runs[S]
    preflight: Preflights[S] | None = None  # rejects, before the run starts, what is certain to fail
    estimate: Estimates[S] | None = None  # the step's remaining cost in the whole job
    tools: OffersTools[S] | None = None  # what it offers as a tool node, if not one tool made from its open settings
    dry_run: Runs[S] | None = None  # replaces `run` in a trial, and shows what would have been sent
    tells_if_held: bool = False  # its `dry_run` finds out whether there is a side effect, and adds the notice itself
    doubts: Doubts[S] | None = None  # ambiguities in an input table, for the run form
    try_out: TriesOut[S] | None = None  # what the formula editor shows while someone types


def runner_of(step: Step) -> Runner[Any]:
    # Imported on first use, so that a run pays only for the libraries of its own steps.
    runner: Runner[Any] = import_module(step.runner_module or f"runs.steps.{step.type}").RUNNER
    return runner


def held_notice(step: Step) -> str:
    return f"“{step.label}” was not carried out, because this run is a trial and changes nothing elsewhere."
