import re
import threading
from contextvars import copy_context

import pytest
from django.urls import reverse

from designer import heavy
from designer.errors import UserError
from designer.files import slow_reading
from designer.files.store import store
from designer.formats.documents import extract, ocr
from designer.formats.documents.document import paged
from designer.models import StoredFile
from tests.support.documents import pdf_bytes, with_scanned_page

HTMX = {"HX-Request": "true"}


@pytest.fixture
def show(signed_in, user):
    def opened(name, content):
        file = store(content, name, owner=user, kind=StoredFile.Kind.DOCUMENT)
        return lambda view="document", headers=None, **query: signed_in.get(
            reverse(view, args=[file.pk]), query, headers=headers
        )

    return opened


def test_a_search_goes_from_match_to_match_and_round_again(show):
    get = show("a.pdf", pdf_bytes("One depot, a second Depot.", "No depots.", "The last depot."))

    def shown(**query):
        page = get(quote="depot", **query).text
        return (
            re.search(r"Match (\d of \d)", page)[1],
            re.search(r"(\w+) <mark>", page)[1],
            re.findall(r"match=(\d)", page),
        )

    assert shown() == shown(match="x") == ("1 of 3", "One", ["3", "2"])
    assert shown(match=2) == ("2 of 3", "second", ["1", "3"])
    assert shown(match=3) == ("3 of 3", "last", ["2", "1"])


@pytest.mark.parametrize(("fails", "at_last"), [(False, "Scanned words"), (True, "Nothing is legible.")])
def test_a_slow_preview_shows_progress_at_once_and_is_read_only_once(show, monkeypatch, fails, at_last):
    go_on, started = threading.Event(), []

    def read(file):
        started.append(threading.current_thread())
        heavy.report(1, 4)
        go_on.wait(30)
        if fails:
            raise UserError(at_last)
        return paged("pdf", [at_last])

    monkeypatch.setattr(slow_reading, "read_document", read)
    get = show("scan.pdf", pdf_bytes("Slow"))
    for reply in (get(), get(headers=HTMX), get("file-preview")):
        assert "Reading the pictures: page 2 of 4" in reply.text
    go_on.set()
    started[0].join(30)
    assert get(headers=HTMX)["HX-Refresh"] == "true"
    assert (at_last in get().text, at_last in get("file-preview").text, len(started)) == (True, True, 1)


def test_the_reader_counts_only_the_scanned_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(ocr, "languages", lambda: "eng")
    monkeypatch.setattr(ocr, "recognise", lambda picture: ocr.Reading("Some words"))
    (tmp_path / "a").write_bytes(with_scanned_page(with_scanned_page(pdf_bytes("Cover"), "One"), "Two"))
    heard, context = [], copy_context()
    context.run(heavy.listener.set, lambda *counts: heard.append(counts))
    context.run(extract, tmp_path / "a", "a.pdf")
    assert heard == [(0, 2), (0, 2), (1, 2)]


def test_a_citation_that_a_model_read_from_a_picture_opens_the_picture(show, monkeypatch):
    monkeypatch.setattr(ocr, "languages", lambda: "")
    page = show("a.pdf", with_scanned_page(pdf_bytes("Cover"), "Scan"))("file-preview", page=2, quote="Seen words").text
    assert ("Compare it with the picture" in page, "was not found" in page, "pages/2.png" in page) == (
        True,
        False,
        True,
    )


def test_a_page_shows_lists_and_whole_tables(show):
    html = b"<ul><li>One</li></ul><table><tr><td>a</td><td>b</td><td>c</td></tr><tr><td>d</td><td>e</td></tr></table>"
    page = show("a.html", html)("file-preview", HTMX).text
    assert re.findall(r'<li dir="auto">(\w+)', page) == ["One"] and "Page 1 of 1" not in page
    assert re.findall(r'<td dir="auto">(\w*)', page) == ["a", "b", "c", "d", "e", ""]
