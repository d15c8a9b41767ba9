"""A zip as it really arrives: two PDFs, a photo, and a PDF inside an e-mail."""

import json
import re
from pathlib import Path

import pytest

from designer.llm.pictures import pictures_in
from tests.support.batch import table_of
from tests.support.document_parts import needs_tesseract
from tests.support.endpoint import completion, running_endpoint
from tests.support.engine import run_agent, triage, upload

PHOTO = "Corner Print Shop\nInvoice CP-19 7 October 2026\nTotal due EUR 45.00"


def copy_from_the_prompt(body):
    """Stands for a model. It knows nothing of an invoice but what the request holds."""
    if pictures_in(message := body["messages"][-1]):
        return completion(PHOTO)
    number = re.search(r"Invoice ([A-Z]*-?\d+)", message["content"])
    total = re.search(r"Total due EUR[ |]*([\d,.]*\d)", message["content"])
    return completion(json.dumps({"r1": {"number": number and number[1], "total": total and total[1]}}))


@pytest.mark.parametrize(("sees", "pictures"), [pytest.param("no", 0, marks=needs_tesseract), ("yes", 1)])
def test_each_of_the_four_invoices_gives_a_filled_row(user, transactional_db, monkeypatch, sees, pictures):
    agent = triage(columns=[{"name": "number"}, {"name": "total", "type": "quote"}])
    agent["inputs"][0]["type"] = "files"
    archive = upload(user, "invoices.zip", (Path(__file__).parent / "cases/invoices.zip").read_bytes())
    with running_endpoint(copy_from_the_prompt) as server:
        for name, value in {
            "OPENAI_BASE_URL": server.url,
            "BRANCHLINE_MODEL": "sim",
            "BRANCHLINE_MODEL_SEES": sees,
        }.items():
            monkeypatch.setenv(name, value)
        run = run_agent(user, agent, {"tickets": [archive]})
    assert (run.status, run.warnings, len(server.bodies)) == ("completed", [], 4 + pictures)
    assert [row[:3] for row in table_of(run)[1:]] == [
        ["alder.pdf", "AF-0071", "515.50"],
        ["birch.eml", "B-55", "1600,00"],
        ["north.pdf", "00912", "1,420.00"],
        ["photo.jpg", "CP-19", "45.00"],
    ]
