"""What a list says about one run."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.utils.text import Truncator

from designer.definition.values import files_in
from runs.engine.start import inputs_of
from runs.models import Run
from runs.models.run import RunQuerySet


def for_listing(runs: RunQuerySet) -> RunQuerySet:
    """Newest first, without the columns that can be large."""
    large = ("outputs", "warnings", "notices", "questions", "steps", "agent__draft", "revision__definition")
    return runs.select_related("agent", "owner", "revision").defer(*large).order_by("-created_at", "pk")


def unfinished(runs: Iterable[Run]) -> list[UUID]:
    return [run.pk for run in runs if run.is_active or run.status == Run.Status.WAITING]


@dataclass(frozen=True)
class ListedRun:
    run: Run
    took: timedelta | None = None  # its working time

    @property
    def subject(self) -> str:
        """What it was given, which is how people tell one run of an agent from another."""
        values = list(inputs_of(self.run).values())
        if files := files_in(values):
            return files[0].name + (f" and {len(files) - 1:,} more" if files[1:] else "")
        texts = [str(value)[:200] for value in values if value not in (None, "") and not isinstance(value, bool)]
        return Truncator(", ".join(texts)).chars(80) or f"Run {str(self.run.pk)[:8]}"
