"""Least sure first, as the grid sees it: a worker sorts a batch's rows once, and every page then reads that order."""

from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q
from django.utils.timezone import now

from designer.errors import UserError
from designer.wording import clipped
from runs.engine.leases import lease_end, renewing
from runs.engine.perform import explain
from runs.models import Ranking, RowRank, Run
from runs.pages.grid.batches import Batch, batch_or_404
from runs.sending import send_task


class Neighbour(NamedTuple):
    number: int
    text: str
    label: str


def current_ranking(batch: Batch) -> Ranking | None:
    run = batch.run
    return None if run.is_active else run.rankings.filter(batch=batch.span, run_attempt=run.attempt).first()


def start_ranking(batch: Batch) -> None:
    """Does nothing if it is done or under way. The page asks again when the lease lapses, as after a crash."""
    if not batch.label_columns:
        raise UserError("Only a table's rows with a choice or a yes-or-no column can be sorted this way.")
    run = batch.run
    if run.is_active:
        return
    ranking, _ = run.rankings.get_or_create(batch=batch.span, defaults={"run_attempt": run.attempt})
    due = (
        Q(run_attempt__lt=run.attempt) | Q(status=Run.Status.FAILED) | Q(status__in=Run.ACTIVE, lease_until__lte=now())
    )
    fields = {"run_attempt": run.attempt, "lease_until": lease_end(), "message": "", "done": 0, "total": 0}
    if run.rankings.filter(due, pk=ranking.pk).update(status=Run.Status.QUEUED, **fields):
        transaction.on_commit(lambda: send_task("runs.tasks.rank_rows", str(ranking.pk)))


def rank(ranking_id: UUID) -> None:
    """A worker's part. A doubled message finds nothing queued."""
    from runs.pages.grid.sorting import Replaced, Sorting

    queued = Ranking.objects.filter(pk=ranking_id, status=Run.Status.QUEUED)
    if not (ranking := queued.select_related("run").first()):
        return
    claim = {"status": Run.Status.RUNNING, "attempt": F("attempt") + 1, "lease_until": lease_end()}
    if not queued.filter(attempt=ranking.attempt, run_attempt=ranking.run_attempt).update(**claim):
        return
    ranking.attempt += 1
    held = Ranking.objects.filter(pk=ranking_id, attempt=ranking.attempt, status=Run.Status.RUNNING)
    try:
        with renewing(Ranking, ranking_id, ranking.attempt):
            Sorting(batch_or_404(ranking.run, ranking.batch), ranking, held).run()
    except Replaced:
        pass
    except Exception as error:
        held.update(status=Run.Status.FAILED, message=explain(error))


def neighbours_of(batch: Batch, rank: RowRank) -> list[Neighbour]:
    if not rank.compared:
        return []
    column = [each.name for each in batch.columns].index(rank.column)
    records = sorted(batch.rows.filter(number__in=rank.nearest), key=lambda each: rank.nearest.index(each.number))
    texts = (" · ".join(filter(None, (record.cells[at] for at in batch.sent))) for record in records)
    return [
        Neighbour(record.number, clipped(text, 300), batch.lines_of(record)[0][column])
        for record, text in zip(records, texts, strict=True)
    ]
