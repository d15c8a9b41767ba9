"""A batch pays for a document's row again only if a newer reader gives other text."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from designer.formats.documents import Omission, pdf, readers
from tests.support.document_parts import shapes, with_picture
from tests.support.documents import fact, pdf_bytes
from tests.support.engine import run_agent, triage, upload

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def older_reader(version, change):
    """It reads 0.pdf differently."""
    read = pdf.read

    def older(path, name):
        document = read(path, name)
        return replace(document, pages=[replace(document.pages[0], **change)]) if name == "0.pdf" else document

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(readers, "_VERSION", version)
        patch.setattr(pdf, "read", older)
        yield


def batch(user, files):
    agent = triage(columns=[{"name": "ref"}])
    agent["inputs"][0]["type"] = "files"
    return run_agent(user, agent, {"tickets": files})


@pytest.fixture
def files(user):
    return [upload(user, f"{number}.pdf", pdf_bytes(fact(number))) for number in range(3)]


@pytest.mark.parametrize("version", [4, 7], ids=["the first release", "a later one"])
@pytest.mark.parametrize("change", [{"text": "The fee is $2501."}, {"omissions": (Omission("stamp"),)}])
def test_only_a_document_that_now_reads_differently_is_asked_again(simulator, user, files, version, change):
    simulator()
    with older_reader(version, change):
        assert batch(user, files).request_count == 3
    assert [batch(user, files).request_count for _ in range(2)] == [1, 0]


def test_minor_things_that_were_not_read_are_told_on_the_runs_page(simulator, user):
    simulator()
    run = batch(user, [upload(user, "a.pdf", with_picture(pdf_bytes(fact(1)), shapes(), 500, 20, 60, 30))])
    assert (run.status, "such as logos" in run.notices[0]) == ("completed", True)
