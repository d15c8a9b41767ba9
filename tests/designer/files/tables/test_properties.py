import csv
import io
import re
from contextlib import suppress

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from designer.errors import UserError
from designer.formats.tables import Table, TableInfo, TableWriter, column_labels, write_xlsx
from designer.formats.tables.stored_cells import shown
from tests.support.tables import cells_of, open_path

DELIMITERS, NEWLINES = st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n", "\r"])
AWKWARD = st.text(",;\t|\"'\r\n =-+@.01aZé中", max_size=8)
NAMES = st.sampled_from(["id", "text", "Customer name", "amount (EUR)", "größe", "内容", "Q1", "note"])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "blob"


@st.composite
def tables(draw, names, cells):
    header = draw(st.lists(names, min_size=1, max_size=4, unique=True))
    return header, draw(st.lists(st.lists(cells, min_size=len(header), max_size=len(header)), max_size=5))


def with_text(rows):
    return [row for row in rows if any(map(str.strip, row))]


@given(tables(st.text() | AWKWARD, st.text() | AWKWARD), DELIMITERS, NEWLINES, st.booleans())
def test_any_written_table_reads_back(path, table, delimiter, newline, bom):
    header, rows = table
    like = TableInfo([], 0, delimiter=delimiter, newline=newline, bom=bom)
    with TableWriter(path, header, like=like, new_from=1) as writer:
        for row in rows:
            writer.write(row)
        written = writer.finish()
    assert list(Table(written.plain_path or path, "t", written.info).rows()) == rows
    assert not any(cell.startswith("=") for row in Table(path, "t", written.info).rows() for cell in row)


@given(
    tables(NAMES, AWKWARD),
    DELIMITERS,
    NEWLINES,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_saved_by_another_program_is_recognised(path, table, delimiter, newline, encoding, quoting):
    header, rows = table
    if len(header) == 1:
        # These have the very shape of a title above a header: a line like `a;b` below, or words and an empty row.
        assume(not any(re.search("[aZé中]", cell) and re.search("[,;|\t]", cell) for [cell] in rows))
        assume(" " not in header[0] or rows == with_text(rows))
    lines = []
    for row in [header, *rows]:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + newline)
    path.write_bytes("".join(lines).encode(encoding))
    assert cells_of(open_path(path)) == [header, *with_text(rows)]


@given(tables(NAMES, AWKWARD | st.from_regex(r"-?[0-9,]{1,18}(\.[0-9]{1,4})?", fullmatch=True)))
def test_a_workbook_shows_every_cell_as_written(path, table):
    header, rows = table
    write_xlsx(path, header, rows)
    assert [list(map(shown, row)) for row in cells_of(open_path(path))] == [header, *with_text(rows)]


@given(st.binary(max_size=60) | st.lists(AWKWARD, max_size=12).map(lambda parts: "".join(parts).encode()))
def test_any_bytes_give_a_table_or_a_clear_error(path, content):
    path.write_bytes(content)
    table = None
    with suppress(UserError):
        table = open_path(path)
    if table:
        assert {len(row) for row in cells_of(table)} == {len(table.labels)}


@given(st.lists(st.sampled_from(["a", "A", " a", "a_2", "", "column_2"])))
def test_labels_are_distinct(header):
    labels = column_labels(header)
    assert len(set(labels) - {""}) == len(header)
