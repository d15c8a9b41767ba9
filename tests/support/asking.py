"""Ask a model from a test, and record what its observer is told."""

import asyncio

from designer.llm.client import connect
from designer.llm.presets import PRESETS
from designer.llm.target import Limits, Target
from designer.llm.types import Model, Observer, Request

KEY = "sk-very-secret-0123456789"
SCHEMA = {
    "type": "object",
    "properties": {"ref": {"type": "string"}},
    "required": ["ref"],
    "additionalProperties": False,
}


class Recorder(Observer):
    def __init__(self):
        self.sends, self.attempts, self.waits, self.texts, self.statuses = 0, [], [], [], []

    async def before_send(self, request):
        self.sends += 1

    def on_attempt(self, attempt):
        self.attempts.append(attempt)

    def on_wait(self, seconds, reason):
        self.waits.append(seconds)

    def on_text(self, text):
        self.texts.append(text)

    def on_status(self, message, done=None, total=None):
        self.statuses.append(message)


def target(server, provider="other", **limits):
    model = Model("env", server.url, "sim", slots=limits.get("requests_at_once"))
    return Target(model, server.url, KEY, PRESETS[provider], Limits(**limits))


def question(text="Hello K123456", **options):
    return Request([{"role": "user", "content": text}], **options)


def ask_all(where, requests, observer=None):
    async def main():
        async with connect(where, observer) as client:
            return await asyncio.gather(*(client.ask(r, observer) for r in requests), return_exceptions=True)

    return asyncio.run(main())


def ask(where, request=None, observer=None):
    (outcome,) = ask_all(where, [request or question()], observer)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
