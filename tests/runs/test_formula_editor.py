"""The formula editor's live result."""

import json

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from designer.models import Agent
from tests.support.agents import agent
from tests.support.browser import assert_accessible
from tests.support.columns import batch
from tests.support.editor import Editor
from tests.support.engine import example, upload

SALES = "item,qty,unit price\nBolt,3,$1.50\nNut,0,$0.25\n"


def of_sales(sample, *operations, before=()):
    source = "{{" + (before[-1]["id"] if before else "sales") + "}}"
    step = {"id": "work", "type": "table", "source": source, "operations": list(operations)}
    edges = [{"from": each["id"], "to": "work"} for each in before]
    document = agent(*before, step, outputs=[("work", "table")]) | {"edges": edges}
    return document | {"inputs": [{"name": "sales", "type": "file", "sample": [sample]}]}


@pytest.fixture
def tried(client, user):
    client.force_login(user)
    url = reverse("debug-formula", args=[Agent.objects.create_from(example("review"), user).pk])

    def ask(text, *operations, before=(), owner=user):
        document = of_sales(upload(owner, "sales.csv", SALES).id, *operations, before=before)
        fields = {"document": json.dumps(document), "subject": "work", "operation": len(operations) - 1, "text": text}
        return client.post(url, fields).json()

    return ask


def test_the_result_follows_the_operations_before_it(tried):
    reply = tried("total > 1", {"op": "compute", "name": "total", "formula": 'qty * "unit price"'}, {"op": "filter"})
    assert (reply["header"], reply["rows"]) == (["Kept", "total"], [["Yes", "4.50"], ["No", "0.00"]])
    assert reply["columns"] == ["item", "qty", '"unit price"', "total"]
    assert tried("select sum(qty) as n from source", {"op": "sql"})["rows"] == [["3"]]


def test_a_mistake_comes_with_its_place(tried):
    reply = tried("2 * item", {"op": "compute"})
    assert (reply["start"], reply["end"]) == (4, 8)
    assert "In row 2 of sales.csv: It divides by zero" in tried("1 / qty", {"op": "compute"})["mistake"]


def test_columns_that_a_model_will_fill_get_examples(tried):
    label = batch("label", [{"name": "risk", "type": "choice", "choices": ["high", "low"]}], source="{{sales}}")
    reply = tried("if(risk = 'high', qty, -1)", {"op": "compute"}, before=[label])
    assert reply["rows"] == [["3", "high", "3"], ["-1", "low", "0"]]
    assert "A run will fill in risk" in reply["caption"]


def test_another_persons_sample_shows_nothing(tried, stranger):
    reply = tried("qty", {"op": "compute"}, owner=stranger)
    assert (reply["columns"], reply.get("rows")) == ([], None)


@pytest.mark.browser
def test_typing_a_formula(page, server):
    sample = server.api("POST", "/documents", files={"file": ("sales.csv", SALES)}).json()["id"]
    editor = Editor(page).open(server.create_agent(of_sales(sample, {"op": "compute", "name": "total"})))
    editor.select("work")
    result = page.locator(".formula-result")
    expect(page.get_by_role("button", name='"unit price"')).to_be_visible()
    editor.field("Formula").press_sequentially("round(qty * un")
    page.keyboard.press("Tab")
    expect(result).to_contain_text("This bracket is never closed")
    page.keyboard.type(", 2)")
    expect(result.locator("td").first).to_have_text("4.50")
    assert editor.steps()["work"]["operations"][0]["formula"] == 'round(qty * "unit price", 2)'
    assert_accessible(page)
