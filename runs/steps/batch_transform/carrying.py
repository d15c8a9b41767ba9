"""When a batch runs again on a changed input, each corrected row that is still there keeps its corrections."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator

from designer.wording import counted
from runs.journal.events import BatchStarted
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.source import Numbered
from runs.steps.contract.context import StepContext
from runs.steps.contract.rows import CorrectedRow


async def carry_corrections(job: Job, rows: Iterator[Numbered], ctx: StepContext) -> None:
    if job.step.tool_of:  # a tool's calls are independent, not versions of one another
        return
    earlier = await ctx.rows.corrected_earlier()
    places = await asyncio.to_thread(_find_again, earlier, job, rows) if earlier else {}
    await ctx.rows.supersede_earlier(places)
    if places:
        ctx.note(f"Kept the corrections of {counted(len(places), 'row')} from an earlier version.", kept=len(places))
    if left := len(earlier) - len(places):
        message = (
            f"The corrections of {counted(left, 'row')} stay with an earlier version: the input has changed there."
        )
        ctx.note(message, left=left)
        if ctx.options.rehearsal and len(await ctx.emitted(BatchStarted)) <= 1:
            ctx.notice(
                f"The rehearsal's corrections of {counted(left, 'row')} of “{job.step.label}” were not used: "
                "in the whole job that step's input has changed there."
            )


def _find_again(earlier: list[CorrectedRow], job: Job, rows: Iterator[Numbered]) -> dict[CorrectedRow, int]:
    """Rows are matched by all their cells, or else by the cells sent to the model, if those are unique."""
    cells_wanted, keys_wanted = {row.cells for row in earlier}, {row.key for row in earlier}
    by_cells: defaultdict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    by_key: defaultdict[str | None, list[int]] = defaultdict(list)
    for number, cells in rows:
        key = job.row_key(number, job.sent_cells(cells))
        if tuple(cells) in cells_wanted:
            by_cells[tuple(cells)][number] = key
        if key in keys_wanted:
            by_key[key].append(number)

    places: dict[CorrectedRow, int] = {}
    taken: set[int] = set()
    # Among identical rows, one that has not moved keeps its place.
    for row in sorted(earlier, key=lambda row: row.number not in by_cells[row.cells]):
        same = [number for number, key in by_cells[row.cells].items() if row.key in (key, None)]
        if not same and not row.key_is_shared and len(by_key[row.key]) == 1:
            same = by_key[row.key]
        if free := [number for number in same if number not in taken]:
            places[row] = row.number if row.number in free else free[0]
            taken.add(places[row])
    return places
