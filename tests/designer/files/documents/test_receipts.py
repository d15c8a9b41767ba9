"""What was not read reaches the person who ran the agent, and earlier readers' text is kept only for old quotes."""

import gzip
import json

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.urls import reverse

from designer.files.stored_documents import kept_document, read_document
from designer.formats.documents import readers
from designer.models import StoredFile
from runs.report import run_json
from runs.steps.batch_transform import job
from tests.support.batch import table_of
from tests.support.document_parts import CASES, shapes, with_picture
from tests.support.documents import fact, pdf_bytes
from tests.support.engine import example, resume, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)

WITH_FIGURE = with_picture(pdf_bytes("\n".join([fact(1)] * 9)), shapes(), 50, 300, 400, 300)
WITH_LOGO = with_picture(pdf_bytes(fact(2)), shapes(), 500, 20, 60, 30)
FIGURE_WARNING = "1 picture on page 1 of figure.pdf was not read: that needs Tesseract."


def row_per_document(user, files, **options):
    agent = example("triage")
    agent["inputs"][0]["type"] = "files"
    agent["steps"][0]["columns"] = [{"name": "ref"}]
    return run_agent(user, agent, {"tickets": [upload(user, *each) for each in files.items()]}, **options)


@pytest.mark.parametrize(
    ("content", "status", "said"),
    [
        (pdf_bytes(fact(3)), "completed", "Read in full"),
        (WITH_LOGO, "completed", "1 small picture on page 1 of figure.pdf was not read."),
        (WITH_FIGURE, "completed_with_warnings", FIGURE_WARNING),
    ],
    ids=["text", "logo", "figure"],
)
def test_the_receipt_says_read_in_full_only_when_nothing_is_left(
    user, signed_in, simulator, no_tesseract, content, status, said
):
    simulator()
    run = run_agent(user, example("analysis"), {"documents": [upload(user, "figure.pdf", content)], "goal": "Sites?"})
    receipt = signed_in.get(run.get_absolute_url()).text
    assert (run.status, said in receipt) == (status, True)
    assert ("Read in full" in receipt) == (said == "Read in full") != ("1 item not read" in receipt)


def test_a_batch_names_what_was_not_read_also_when_it_reuses_its_answers(user, simulator, no_tesseract):
    simulator()
    for _ in range(2):
        run = row_per_document(user, {"figure.pdf": WITH_FIGURE, "logo.pdf": WITH_LOGO})
        assert [row[1] for row in table_of(run)[1:]] == ["K000001", "K000002"]
        assert run_json(run)["warnings"] == [FIGURE_WARNING]


def test_an_earlier_readers_text_is_not_used_but_its_quotes_still_open(user, signed_in):
    upload(user, "fees.docx", (CASES / "fraction.docx").read_bytes())
    file = StoredFile.objects.get()
    old = ["docx", True, [[1, "The tenant pays 34 of the cost.", "", False, False, ""]]]
    default_storage.save(f"text/{file.sha256}/4-docx-eng.json.gz", ContentFile(gzip.compress(json.dumps(old).encode())))
    assert read_document(file).text == "The tenant pays 3/4 of the cost."
    assert kept_document(file) == read_document(file)

    def page_for(quote):
        return signed_in.get(reverse("document", args=[file.id]), {"page": 1, "quote": quote}).text

    assert "pays 34 of</mark>" in page_for("pays 34 of") and "as it was read when" in page_for("pays 34 of")
    assert "pays 3/4 of</mark>" in page_for("pays 3/4 of") and "as it was read when" not in page_for("pays 3/4 of")


@pytest.mark.parametrize("first_release", [False, True])
def test_a_batch_resumed_after_an_upgrade_pays_only_for_its_open_rows(user, simulator, monkeypatch, first_release):
    async def no_readings(files, *_):
        return [""] * len(files)

    model = simulator()
    with monkeypatch.context() as before:
        before.setenv("BRANCHLINE_MAX_PAGES", "1")
        if first_release:
            before.setattr(job, "readings", no_readings)
        run = row_per_document(user, {"one.pdf": pdf_bytes(fact(1)), "two.pdf": pdf_bytes(fact(2), "More")})
    assert [row[1] for row in table_of(run)[1:]] == ["K000001", ""]
    monkeypatch.setattr(readers, "_VERSION", 1_000)
    assert [row[1] for row in table_of(resume(run))[1:]] == ["K000001", "K000002"]
    assert len(model.requests()) == 2
