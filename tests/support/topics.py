"""Messages on a few topics, each with its own words, for tests of what is like what."""

import csv
import io

from tests.support.agents import agent

TOPICS = {
    "billing": "invoice charged twice payment",
    "delivery": "parcel courier late tracking",
    "returns": "refund unwanted exchange label",
    "account": "password login locked profile",
    "other": "weather compliment hello chatting",
}
FILLERS = ["kindly", "fast", "truly", "frankly", "sadly", "now", "quickly", "soon", "today", "again", "maybe", "surely"]


def message(topic, number):
    return f"{TOPICS[topic]} {FILLERS[number % 12]} {FILLERS[number // 12 % 12]}ish"


def labelled(each):
    return [(message(topic, number), topic) for number in range(each) for topic in TOPICS]


def table(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *rows])
    return text.getvalue()


def sorter(**settings):
    column = {"name": "category", "type": "choice", "choices": list(TOPICS)}
    step = {"id": "sort", "type": "batch_transform", "source": "{{rows}}", "task": "Sort.", "columns": [column]}
    inputs = {"rows": "file"} | ({"checked": "file"} if settings.get("examples") == "{{checked}}" else {})
    return agent(step | settings, inputs=inputs, outputs=[("sort", "file")])


def shown_examples(request):
    """The lines of a request that are examples."""
    return [line for line in request["messages"][-1]["content"].splitlines() if " => " in line]
