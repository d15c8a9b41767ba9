"""The `pivot` operation: a group, with the values of its last key spread over columns."""

from dataclasses import replace

from designer import limits
from designer.definition.steps.table_operations import Aggregate, Group, Pivot
from designer.errors import UserError
from designer.formats.tables import column_labels, new_column_names
from runs.steps.table.frame import Frame, Remarks, frame_of
from runs.steps.table.grouping import group
from runs.steps.table.values import ColumnValues

_NO_VALUE = "(empty)"


def pivot(operation: Pivot, frame: Frame, remarks: Remarks) -> Frame:
    """Rows and columns come in order of first appearance. Where no row falls, a count is 0 and all else is empty."""
    import pandas as pd

    if frame.position(operation.columns) in map(frame.position, operation.rows):
        raise UserError(f"“{operation.columns}” can't give both the rows and the columns. Take it out of the rows.")
    by = [*operation.rows, operation.columns]
    value = Aggregate(name=frame.db.new_name("value"), fn=operation.fn, column=operation.value)
    grouped = group(Group(op="group", by=by, values=[value]), frame, remarks)
    *down, across, figure = (replace(column, original="") for column in grouped.columns)
    keys = [ColumnValues(grouped, column).key() for column in (*down, across)]
    fields = ", ".join(
        [f"to_json([{', '.join(keys[:-1])}])", keys[-1], *(each.cell for each in (*down, across, figure))]
    )
    labels = [column.cell for column in down]
    cells = pd.DataFrame(
        frame.db.execute(f"SELECT {fields} FROM {grouped.table} ORDER BY rowid"),
        columns=["row", "column", *labels, "heading", "figure"],
        dtype=object,
    )
    rows, headings = cells.drop_duplicates("row").set_index("row"), cells.drop_duplicates("column")
    limits.COLUMNS.check(len(down) + len(headings), f"A column for each value of “{across.name}”")
    figures = cells.pivot(index="row", columns="column", values="figure").reindex(
        index=rows.index, columns=headings["column"]
    )
    figures = figures.where(figures.notna(), "0" if operation.fn == "count" else "")
    wanted = column_labels([heading.strip() or _NO_VALUE for heading in headings["heading"]])
    names = new_column_names([column.name for column in down], wanted)
    columns = [*down, *(replace(figure, name=name) for name in names)]
    return frame_of(
        "the pivoted table", columns, frame.db, pd.concat([rows[labels], figures], axis=1).to_numpy().tolist()
    )
