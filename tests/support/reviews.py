"""An agent whose rows a person reviews, and short ways to drive the grid's requests."""

from django.urls import reverse

from tests.support.agents import agent, question, says

CLAIMS = 'id,note\n007,"Taxi,\nlate"\n008,=1+1\n009,Hotel\n'
COLUMNS = [
    {"name": "amount", "type": "number"},
    {"name": "kind", "type": "choice", "choices": ["travel", "other"]},
]
LABELS = says({f"r{n}": {"amount": n * 10, "kind": "travel"} for n in (1, 2, 3)})


def claims_review(**settings):
    read = {"id": "read", "type": "batch_transform", "source": "{{claims}}", "task": "Read.", "columns": COLUMNS}
    ask = question(answer="rows", source="{{read}}", **{"editable": ["amount", "kind"]} | settings)
    return agent(read, ask, inputs={"claims": "file"}, outputs=[("ask", "table")])


def file_review(**settings):
    ask = question(answer="rows", source="{{claims}}", **settings)
    return agent(ask, inputs={"claims": "file"}, outputs=[("ask", "table")])


class Grid:
    def __init__(self, client, run):
        self.client, self.url = client, f"{reverse('run-review', args=[run.pk])}?key={run.questions[0]['key']}"
        self.look()

    def look(self, query=""):
        self.shown = self.client.get(f"{self.url}&{query}").json()
        return self.shown

    def do(self, do, **change):
        self.shown = self.client.post(self.url, {"do": do} | change, "application/json").json()
        return self.shown

    def edit(self, row, column, text):
        return self.do("edit", row=row, column=column, text=text, was=self.shown["rows"][row - 1]["cells"][column])

    def finish(self):
        return self.do("finish", version=self.shown["version"])
