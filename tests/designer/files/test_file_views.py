from functools import partial

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from designer import heavy
from designer.files import stored_documents
from designer.files.describe import describe
from designer.files.store import blob_name, store
from designer.files.stored_documents import kept_document, read_document
from designer.formats.documents import ocr
from designer.models import StoredFile
from tests.support.documents import pdf_bytes, with_scanned_page

Kind = StoredFile.Kind


@pytest.fixture
def add(user):
    def add(name, content, kind=Kind.DOCUMENT, owner=user, **fields):
        return store(content.encode() if isinstance(content, str) else content, name, owner=owner, kind=kind, **fields)

    return add


def get(client, name, file, **query):
    return client.get(reverse(name, args=[file.pk]), query)


def test_text_is_extracted_once_per_content(add, monkeypatch):
    first = read_document(add("a.pdf", pdf_bytes("Read once")))
    monkeypatch.setattr(stored_documents, "extract", None)
    assert read_document(add("b.pdf", pdf_bytes("Read once"))) == first


def test_a_scan_is_read_once_tesseract_is_installed(add, monkeypatch):
    file = add("a.pdf", with_scanned_page(pdf_bytes("Typed"), "Scanned"))
    monkeypatch.setattr(heavy, "call", partial(heavy.call, small=True))
    monkeypatch.setattr(ocr, "languages", lambda: "")
    assert read_document(file).unread_pages == [2]
    monkeypatch.setattr(ocr, "languages", lambda: "eng")
    monkeypatch.setattr(ocr, "recognise", lambda picture: ocr.Reading(problem=ocr.FAILED))
    assert read_document(file).unread_pages == [2]
    monkeypatch.setattr(ocr, "recognise", lambda picture: ocr.Reading("Scanned"))
    assert read_document(file).text == "Typed\n\nScanned"


def test_a_guarded_table_is_read_without_its_guard(add):
    twin = add("a.csv", "a,b\n=1+1,x\n", Kind.WORKING)
    assert read_document(add("a.csv", "a,b\n'=1+1,x\n", unguarded=twin)).text == "a | b\n=1+1 | x\n"


def test_describe(add):
    table = describe(add("a.csv", "a;b\n1;é\n".encode("utf-16")))
    assert (table["summary"], table["columns"], table["encoding"]) == ("1 row, 2 columns", ["a", "b"], "utf-16-le")
    assert describe(add("a.pdf", pdf_bytes("a", "b")))["pages"] == 2
    assert "damaged" in describe(add("a.pdf", "%PDF-1.4"))["problem"]


def test_several_files_are_uploaded_once_each_and_a_bad_one_costs_nothing(signed_in):
    for _ in range(2):
        files = [
            SimpleUploadedFile(name, content) for name, content in {"a.txt": b"A", "e.txt": b"", "b.md": b"B"}.items()
        ]
        page = signed_in.post(reverse("documents-upload"), {"files": files}, follow=True).text
    assert sorted(StoredFile.objects.values_list("name", flat=True)) == ["a.txt", "b.md"]
    assert "e.txt is empty." in page


def test_the_list_holds_kept_files_only_and_is_searched_and_paged(signed_in, add, stranger):
    for number in range(30):
        add(f"report {number}.txt", "text")
    add("Made brief.md", "text", Kind.DELIVERED)
    add("input brief.md", "text", Kind.INPUT)
    add("their brief.md", "text", owner=stranger)

    def names(**query):
        return [file.name for file in signed_in.get(reverse("documents"), query).context["page"]]

    assert names(q="BRIEF") == names(kind="delivered") == ["Made brief.md"]
    assert (len(names()), len(names(page=2))) == (25, 6)


def test_the_picker_keeps_what_is_chosen_whatever_is_searched(signed_in, add, stranger):
    chosen, match, _, theirs = add("a.txt", "a"), add("b.txt", "b"), add("c.md", "c"), add("b.txt", "d", owner=stranger)
    query = {"name": "docs", "multiple": "1", "q": "b.", "chosen": f"{chosen.pk},{theirs.pk},nonsense"}
    response = signed_in.get(reverse("documents-picker"), query)
    assert response.context["files"] == [chosen, match]
    assert f'type="checkbox" name="docs" value="{chosen.pk}" checked' in response.text


def test_the_contents_go_with_the_last_file_that_has_them(signed_in, add):
    first, second = add("a.txt", "Shared words"), add("b.txt", "Shared words")
    read_document(first)
    for file, remains in ((first, True), (second, False)):
        signed_in.post(reverse("document-delete", args=[file.pk]))
        assert default_storage.exists(blob_name(file.sha256)) == bool(kept_document(file)) == remains
    assert not StoredFile.objects.exists()


@pytest.mark.parametrize(
    ("name", "disposition"),
    [
        ("../a.csv", 'attachment; filename="a.csv"'),
        ('a"b.html', 'attachment; filename="a_b.html"'),
        ("résumé.svg", "attachment; filename=\"resume.svg\"; filename*=utf-8''r%C3%A9sum%C3%A9.svg"),
        ("a.js", 'attachment; filename="a.js"'),
    ],
)
def test_a_download_is_always_an_attachment(signed_in, add, name, disposition):
    response = get(signed_in, "file-download", add(name, "<script>alert(1)</script>"))
    assert (response["Content-Disposition"], response.getvalue()) == (disposition, b"<script>alert(1)</script>")
    assert response["X-Content-Type-Options"] == "nosniff"
    assert response["Content-Security-Policy"].startswith("sandbox")
    assert "javascript" not in response["Content-Type"]


@pytest.mark.parametrize("name", ["a.html", "a.svg", "a.md", "a.csv"])
@pytest.mark.parametrize("view", ["file-preview", "document"])
def test_markup_in_a_file_stays_text(signed_in, add, name, view):
    page = get(signed_in, view, add(name, "<b id=x>Hello</b>\n&lt;b id=x&gt;\n")).text
    assert "Hello" in page
    assert "<b id=x" not in page


def test_a_table_preview_has_its_first_rows_and_its_count(signed_in, add):
    file = add("a.csv", "id,name\n" + "".join(f"{n:05},n{n}\n" for n in range(1500)))
    first, later = get(signed_in, "file-preview", file).text, get(signed_in, "file-preview", file, rows=2).text
    assert "1,500 rows" in first
    assert ["<td>00019</td>" in first, "<td>00020</td>" in first, "<td>00020</td>" in later] == [True, False, True]


def test_a_link_opens_its_page_with_the_quote_marked(signed_in, add):
    file = add("a.pdf", pdf_bytes("Sales rose here too.", "Last year sales\nrose by a tenth."))
    assert "year <mark>sales\nrose</mark> by" in get(signed_in, "document", file, page=2, quote="Sales rose").text
    assert "Page 2 of 2" in get(signed_in, "document", file, quote="a tenth").text
    assert "was not found" in get(signed_in, "document", file, page="x", quote="Sales fell").text
    images = [signed_in.get(reverse("document-page-image", args=[file.pk, number])) for number in (2, 3, 0)]
    assert (images[0].content[:4], images[1].status_code, images[2].status_code) == (b"\x89PNG", 404, 404)


def test_a_preview_of_a_broken_file_says_why(signed_in, add):
    assert "a.docx is damaged" in get(signed_in, "file-preview", add("a.docx", "PK\x03\x04")).text


def test_documents_are_uploaded_listed_and_deleted_by_api(signed_in, add, stranger):
    url, theirs = "/api/v1/documents", add("theirs.txt", "Private", owner=stranger)
    created = signed_in.post(url, {"file": SimpleUploadedFile("résumé.txt", b"Words")})
    document = created.json()
    assert (created.status_code, document["name"], document["size"]) == (201, "résumé.txt", 5)
    assert signed_in.get(url).json() == [signed_in.get(f"{url}/{document['id']}").json()] == [document]
    assert signed_in.get(url, {"q": "other"}).json() == []
    assert signed_in.get(f"/api/v1/files/{document['id']}").getvalue() == b"Words"
    assert "Send one file" in signed_in.post(url).json()["detail"]
    deletions = [signed_in.delete(f"{url}/{pk}").status_code for pk in (document["id"], document["id"], theirs.pk)]
    assert deletions == [204, 404, 404]


@pytest.mark.parametrize("view", ["file-download", "file-preview", "document", "document-delete"])
def test_anothers_file_is_not_found(signed_in, add, stranger, view):
    assert get(signed_in, view, add("a.txt", "Private", owner=stranger)).status_code == 404
