import io
from datetime import datetime

import openpyxl
from django.core.files.storage import default_storage
from django.urls import reverse

from designer.files.library import discard
from designer.files.store import blob_name
from designer.files.stored_tables import open_table, read_as, store_table
from designer.formats.tables import Reading, TableWriter
from designer.models import StoredFile
from runs.engine.files import stored
from tests.support.engine import content_of, run_agent, triage, upload
from tests.support.tables import CASES, open_path, workbook

TYPED = (CASES / "typed-roundtrip.xlsx").read_bytes()


def facts(content):
    rows = openpyxl.load_workbook(io.BytesIO(content)).active.iter_rows(min_row=2, max_col=6)
    return [
        [(cell.value, cell.number_format, cell.hyperlink and cell.hyperlink.target) for cell in row[1:]] for row in rows
    ]


def without_text_format(rows):
    return [[(value, "General" if style == "@" else style, link) for value, style, link in row] for row in rows]


def test_excel_out_keeps_the_values_formats_and_links_of_excel_in(simulator, batch):
    simulator()
    run = batch(TYPED, name="in.xlsx", file_name="out.xlsx", split_by="Message")
    whole, *parts = (without_text_format(facts(content_of(file))) for file in run.outputs[0]["files"])
    assert whole == [part[0] for part in parts] == facts(TYPED)
    assert [value for value, _, _ in whole[1][1:4]] == [80.125, 0.04, datetime(2024, 4, 2)]
    assert whole[0][0][2] != whole[1][0][2]


def test_they_outlast_a_table_step(user, transactional_db):
    operations = [{"op": "sort", "by": ["Amount"]}, {"op": "rename", "names": {"Date": "Day"}}]
    agent = {
        "format": 1,
        "name": "Sort",
        "inputs": [{"name": "rows", "type": "file"}],
        "steps": [
            {"id": "sorted", "type": "table", "source": "{{rows}}", "operations": operations},
            {"id": "book", "type": "write_file", "file_name": "out.xlsx", "content": "{{sorted}}"},
        ],
        "edges": [{"from": "sorted", "to": "book"}],
        "outputs": [{"name": "Book", "format": "file", "from": "book"}],
    }
    run = run_agent(user, agent, {"rows": upload(user, "in.xlsx", TYPED)})
    assert without_text_format(facts(content_of(run.outputs[0]["files"][0]))) == facts(TYPED)[::-1]


def test_answers_saved_for_cells_as_they_were_shown_are_found(simulator, batch):
    model = simulator()
    batch('message,sum,day\nLate K100001,"4,100",15/03/2024\n')
    typed = ["Late K100001", (4100, "#,##0"), (datetime(2024, 3, 15), "dd/mm/yyyy")]
    batch(workbook(A=[["message", "sum", "day"], typed]), name="in.xlsx")
    assert model.stats()["requests"] == 1


def test_the_grid_downloads_them_too(simulator, batch, client, user):
    simulator()
    run = batch(TYPED, name="in.xlsx")
    client.force_login(user)
    span = run.rows.first().batch
    reply = client.get(reverse("run-rows-download", args=[run.pk, span, "xlsx"]))
    assert without_text_format(facts(b"".join(reply.streaming_content))) == facts(TYPED)


def test_a_layout_from_the_first_release_still_opens(user):
    file = stored(upload(user, "in.xlsx", (CASES / "two-header-rows-b.xlsx").read_bytes()))
    layout = {"header": ["Shop", "Budget", "", "Actual", ""], "rows": 4, "kind": "xlsx", "skip": 1, "sheet": "Sheet1"}
    file.metadata = {"table": layout | {"partly_utf8": False, "margin": 0, "notes": []}}
    fresh = read_as(file, Reading())
    assert [row[1] for row in open_table(file).rows()] == ["Q1", "10", "20", "5"]
    assert open_table(fresh).labels[1] == "Budget Q1"


def test_the_originals_go_with_their_table(user, tmp_path):
    source = open_path(CASES / "typed-roundtrip.xlsx")
    with TableWriter(tmp_path / "out", source.info.header) as writer:
        writer.write(next(source.rows()))
        file = store_table(writer.finish(), "out.csv", owner=user, kind=StoredFile.Kind.WORKING)
    assert next(open_table(file).rows())[2].value == 1234.5
    discard(file)
    assert not default_storage.exists(blob_name(file.metadata["originals"]))


def test_a_text_document_gets_the_encoding_notice_too(simulator, user, transactional_db):
    simulator()
    note = upload(user, "note.txt", "Order K100001: the refund of £40 never came.".encode("cp1252"))
    agent = triage() | {"inputs": [{"name": "tickets", "type": "files"}]}
    run = run_agent(user, agent, {"tickets": [note]})
    assert any("note.txt: It isn't UTF-8, and was read as cp1252, which gives “£40”." in each for each in run.notices)
