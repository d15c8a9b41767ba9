"""The `cluster` operation."""

from collections import Counter

from designer.definition.steps.table_operations import Cluster
from designer.formats.tables import new_column_names
from designer.formats.values.clustering import cluster_numbers
from designer.wording import counted
from runs.steps.table.frame import Column, Frame, Remarks
from runs.steps.table.values import filled


def cluster(operation: Cluster, frame: Frame, remarks: Remarks) -> Frame:
    """Rows are together if they are near-duplicates in every column. One with an empty key stands alone."""
    cells = [frame.column(name).cell for name in operation.by]
    alone = f"if({filled('concat(' + ', '.join(cells) + ')')}, NULL, rowid)"
    keys = frame.db.create(f"SELECT rowid AS key_row, {alone} AS alone, [{', '.join(cells)}] AS key FROM {frame.table}")
    found = frame.db.execute(f"SELECT min(key_row), alone, key FROM {keys} GROUP BY alone, key ORDER BY 1")
    by_column = [cluster_numbers([key[at] for _, _, key in found]) for at in range(len(cells))]
    numbers: dict[tuple[object, ...], int] = {}
    firsts = [
        (str(row), str(numbers.setdefault((alone, *clusters), len(numbers) + 1)))
        for (row, alone, _), *clusters in zip(found, *by_column, strict=True)
    ]
    joined = sum(size > 1 for size in Counter(number for _, number in firsts).values())
    remarks.notes.append(f"{counted(len(numbers), 'cluster')}, of which {joined:,} hold several spellings.")
    rows = f"SELECT key_row, min(key_row) OVER (PARTITION BY alone, key)::VARCHAR AS first_row FROM {keys}"
    numbered = frame.db.create_from(["first_row", "number"], firsts)
    [name] = new_column_names(frame.header, [operation.name.strip() or "cluster"])
    return frame.with_column(
        Column(name, "integer"), "number", f"JOIN ({rows}) ON key_row = r JOIN {numbered} USING (first_row)"
    )
