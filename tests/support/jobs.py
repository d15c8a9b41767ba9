"""Big jobs of different shapes, each as an agent with its inputs, for holding a quote against what was then paid."""

import random

from runs.engine.whole_job import start_whole_job
from runs.models import Run
from tests.support.agents import agent, writer
from tests.support.documents import fact, report
from tests.support.engine import example, finish, run_agent, tickets_csv, upload

TRIAGE = example("triage")["steps"][0]
SCORE = {"name": "score", "type": "integer"}


def batch(id, source, **settings):
    return {"id": id, "type": "batch_transform", "source": source, "task": "Score it.", "columns": [SCORE]} | settings


def table(*operations, source="{{triage}}"):
    return {"id": "some", "type": "table", "source": source, "operations": list(operations)}


def only(category):
    return {"op": "filter", "column": "category", "value": category}


def job(*steps, content=None, output="file", **more):
    """Inputs are `(name, content)`, or a list of those."""
    inputs = {
        "tickets": content if isinstance(content, list) else ("tickets.csv", content or tickets_csv(1_000))
    } | more
    kinds = {name: "files" if isinstance(value, list) else "file" for name, value in inputs.items()}
    last = [step["id"] for step in steps if "tool_of" not in step][-1]
    return agent(*steps, inputs=kinds, outputs=[(last, output)]), inputs


def rehearse(user, document, given, **options):
    inputs = {
        name: [upload(user, *each) for each in value] if isinstance(value, list) else upload(user, *value)
        for name, value in given.items()
    }
    return run_agent(user, document, inputs, rehearse=True, **options)


def whole_job(rehearsal, **arguments):
    return finish(start_whole_job(rehearsal, rehearsal.owner, origin=Run.Origin.COMMAND, on_worker=False, **arguments))


def used(*runs):
    return sum(run.prompt_tokens + run.completion_tokens for run in runs)


def messages(texts):
    return "message\n" + "".join(f"{text}\n" for text in texts)


def repeated(count, distinct, seed=1):
    """A few messages come very often, and most seldom."""
    picks = random.Random(seed).choices(range(distinct), [1 / (rank + 1) for rank in range(distinct)], k=count)
    return messages(f"My order K{100000 + number} has not arrived." for number in picks)


def documents(count, long_every=0):
    """Mostly short, as letters and contracts are, with a few many times longer."""
    dice = random.Random(2)
    sizes = [min(30_000, int(dice.lognormvariate(7, 1.2))) for _ in range(count)]
    sizes = [150_000 if long_every and n % long_every == 7 else size for n, size in enumerate(sizes)]
    return [(f"{n}.txt", report(size, [n], seed=n)) for n, size in enumerate(sizes)]


def lookups(share_misspelt):
    dice = random.Random(3)
    names = [f"Supplier {number} Trading" for number in range(3_000)]
    bills = messages(name.replace("Trading", "Tradng") if dice.random() < share_misspelt else name for name in names)
    column = {"name": "supplier", "type": "lookup", "table": "{{master}}", "column": "message"}
    return job(TRIAGE | {"columns": [column]}, content=bills, master=("master.csv", messages(names)))


def _many_facts():
    dice = random.Random(4)
    counts = [dice.choice([0, 1, 1, 2, 3, 9]) for _ in range(1_000)]
    return messages(f"Note {n}. " + " ".join(fact(10 * n + k) for k in range(count)) for n, count in enumerate(counts))


def _customers():
    dice = random.Random(5)
    return "customer,message\n" + "".join(
        f"C{dice.randrange(150)},Order K{100000 + n} is late.\n" for n in range(1_000)
    )


MANY = TRIAGE | {"rows": "many"}
BY_CATEGORY = {"op": "group", "by": ["category"], "values": [{"name": "tickets"}]}
ANALYSIS = {
    "id": "read",
    "type": "information_analysis",
    "intent": "What is late?",
    "document_ids": ["{{triage.file}}"],
}

JOBS = {
    "documents": lambda: job(TRIAGE, content=documents(300)),
    "long documents": lambda: job(TRIAGE, content=documents(200, long_every=67)),
    "lookups, nearly all exact": lambda: lookups(0.04),
    "one row to many": lambda: job(MANY, content=_many_facts()),
    "one row to many, then a batch": lambda: job(MANY, batch("again", "{{triage}}"), content=_many_facts()),
    "duplicates": lambda: job(TRIAGE, content=repeated(5_000, 1_000)),
    "chain": lambda: job(TRIAGE, batch("again", "{{triage}}")),
    "chain of duplicates": lambda: job(TRIAGE, batch("again", "{{triage}}"), content=repeated(5_000, 1_000)),
    "chain on a repeating column": lambda: job(
        TRIAGE, batch("again", "{{triage}}", use_columns=["customer"], rows_per_request=1), content=_customers()
    ),
    "filter between": lambda: job(TRIAGE, table(only("billing")), batch("again", "{{some}}")),
    "top between": lambda: job(
        TRIAGE, table({"op": "top", "count": 500}), batch("again", "{{some}}", rows_per_request=5)
    ),
    "dedupe between": lambda: job(
        TRIAGE, table({"op": "dedupe", "by": ["customer"]}), batch("again", "{{some}}"), content=_customers()
    ),
    "join between": lambda: job(
        TRIAGE,
        table({"op": "join", "table": "{{triage}}", "on": "id", "how": "inner"}, source="{{tickets}}"),
        batch("again", "{{some}}"),
    ),
    "a row for each part": lambda: job(TRIAGE | {"split_by": "category"}, batch("again", "{{triage.parts}}")),
    "agent before": lambda: job(
        writer(prompt="Draw up rules from {{policy}}"),
        TRIAGE | {"context": "{{write}}"},
        policy=("policy.txt", report(30_000, [1])),
    ),
    "agent on the counts": lambda: job(
        TRIAGE,
        table(BY_CATEGORY),
        writer(prompt="Report on {{some}} by {{policy}}"),
        output="text",
        policy=("policy.txt", report(30_000, [1])),
    ),
    "agent on the rows": lambda: job(
        TRIAGE, writer(prompt="Report on {{triage}}"), content=tickets_csv(400), output="text"
    ),
}
