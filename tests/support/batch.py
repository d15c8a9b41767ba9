"""Reading what a batch delivered, and writing the replies that a scripted model gives it."""

import json

from tests.support.engine import events, rows_of

CATEGORIES = ["billing", "delivery", "returns", "account", "other"]


def right_answer(number):
    """What the simulator gives the triage agent for a row of `tickets_csv`."""
    return [CATEGORIES[number % 5], f"K{100000 + number}"]


def table_of(run, file=0, **arguments):
    return rows_of(run.outputs[0]["files"][file], **arguments)


def new_cells(run, old=2):
    return [row[old:] for row in table_of(run)[1:]]


def file_names(run):
    return [file["name"] for file in run.outputs[0]["files"]]


def notes(run):
    return " ".join(event["data"]["message"] for event in events(run, "note"))


def keyed(*answers):
    return {"text": json.dumps({f"r{number}": answer for number, answer in enumerate(answers, 1) if answer is not ...})}


def user_prompts(model):
    return [request["messages"][-1]["content"] for request in model.requests()]
