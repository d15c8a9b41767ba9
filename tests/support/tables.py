from designer.files.tables import Table, scan_table


def open_path(path, name="data.csv"):
    return Table(path, name, scan_table(path, name))


def cells_of(table):
    """The header and the rows."""
    rows = list(table.rows())
    assert len(rows) == table.info.rows
    return [table.info.header, *rows]
