import codecs
from decimal import Decimal

import pytest

from designer.files.store import local_path, store
from designer.files.stored_tables import open_table, store_table
from designer.formats.tables import TableWriter, csv_chunks, parse_number
from designer.formats.tables.guard import needs_guard
from designer.models import StoredFile
from tests.support.tables import cells_of


def write(path, header, rows, **options):
    with TableWriter(path, header, **options) as writer:
        for row in rows:
            writer.write(row)
        return writer.finish()


@pytest.mark.parametrize(
    ("encoding", "bom"), [("utf-8", False), ("utf-8-sig", True), ("utf-16", True), ("cp1252", True)]
)
def test_output_is_utf8_in_the_style_of_the_input(read, tmp_path, encoding, bom):
    text = 'a;b\nCafé;"x;\ry"\n'
    table = read(text.encode(encoding))
    written = write(tmp_path / "out", table.info.header, table.rows(), like=table.info)
    assert written.path.read_bytes() == codecs.BOM_UTF8 * bom + text.encode()
    assert b"".join(csv_chunks(table.info.header, table.rows(), table.info)) == written.path.read_bytes()
    assert written.plain_path is None


@pytest.mark.parametrize(
    ("cells", "as_new", "as_original"),
    [
        (["=1+1", "=", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+LOG10(5)", '\t=HYPERLINK ("x")'], True, True),
        (["- see the note (below)", "@ann", "+1+1", "\tindented", "\r5", "-5 degrees"], True, False),
        (["-1E+131", "-1.234,5", "+5", "+44 (20) 7946-0958", "-", "+", "a=b", "", "'=1"], False, False),
    ],
)
def test_which_cells_are_guarded(cells, as_new, as_original):
    for cell in cells:
        assert (needs_guard(cell, new=True), needs_guard(cell, new=False)) == (as_new, as_original), cell


def test_later_steps_see_cells_without_the_guard(tmp_path, user):
    rows = [["ok", "ok"], ["@ann", "@ann"], ["=1", "'=2"]]
    written = write(tmp_path / "out", ["old", "new"], rows, new_from=1)
    file = store_table(written, "out.csv", owner=user, kind=StoredFile.Kind.DELIVERED)
    assert written.guarded == 2
    assert local_path(file.sha256).read_text("utf-8-sig").split() == ["old,new", "ok,ok", "@ann,'@ann", "'=1,'=2"]
    assert list(open_table(StoredFile.objects.get(pk=file.pk)).rows()) == rows


def test_the_guard_can_be_turned_off(tmp_path):
    written = write(tmp_path / "out", ["a"], [["=1"]], guard=False)
    assert (written.guarded, written.path.read_text("utf-8-sig")) == (0, "a\n=1\n")


def test_a_failed_write_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="doesn't fit"):
        write(tmp_path / "out", ["a"], [["=1"], ["1", "2"]])
    assert list(tmp_path.iterdir()) == []


def test_an_upload_is_scanned_once(user):
    file = store(b"Title\na;b\n1;2\n", "a.csv", owner=user, kind=StoredFile.Kind.INPUT)
    assert cells_of(open_table(file)) == [["a", "b"], ["1", "2"]]
    file.refresh_from_db()
    assert file.metadata["table"]["delimiter"] == ";"


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ("1,234.5", "1234.5", None),
        ("1.234,5", None, "1234.5"),
        ("1,234", "1234", "1.234"),
        ("0,123", None, "0.123"),
        ("1\xa0234,5", None, "1234.5"),
        ("12,34,567", "1234567", None),
        (" −1e3 ", "-1000", "-1000"),
        ("(5)", "-5", "-5"),
        ("５-", "-5", "-5"),
        (".5", "0.5", None),
        *((text, None, None) for text in ("", "-", "NaN", "1_000", "1.2.3", "10²", "2024-03-01", "1e99999", "(-5)")),
    ],
)
def test_numbers(text, with_point, with_comma):
    assert parse_number(text, False) == (with_point and Decimal(with_point))
    assert parse_number(text, True) == (with_comma and Decimal(with_comma))
