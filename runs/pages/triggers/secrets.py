"""Showing a secret, the one time that it is known."""

import json
import shlex
from typing import Any

from django.conf import settings
from django.urls import reverse

from designer.definition.document import Input
from designer.definition.parsing import parse
from designer.web.http import Request, public_url
from runs.models import Trigger
from runs.triggers.starting import saved_inputs

_EXAMPLES = {"number": 1, "boolean": True}


def secret_context(request: Request, trigger: Trigger, secret: str) -> dict[str, Any]:
    context = {"agent": trigger.agent, "trigger": trigger, "secret": secret}
    if trigger.kind != Trigger.Kind.WEBHOOK or not trigger.agent.revision:
        return context
    url = public_url(request, reverse("hook", args=[secret]))
    inputs = parse(trigger.agent.revision.definition).inputs
    return context | {"secret": url, "curl": _curl(url, trigger, inputs), "only_here": not settings.PUBLIC_URL}


def _curl(url: str, trigger: Trigger, inputs: list[Input]) -> str:
    saved = saved_inputs(trigger)
    wanted = [item for item in inputs if item.must_be_given and item.name not in saved]
    examples = {item.name: "@data.csv" if item.holds_files else _EXAMPLES.get(item.type, "…") for item in wanted}
    if trigger.input:
        options = [("-H", "Content-Type: text/csv"), ("--data-binary", "@data.csv")]
    elif any(item.holds_files for item in wanted):
        options = [("-F", f"{name}={value}") for name, value in examples.items()]
    else:
        options = [("-H", "Content-Type: application/json"), ("-d", json.dumps(examples, ensure_ascii=False))]
    lines = [("curl", url), ("-H", "Idempotency-Key: example-1"), *options]
    return " \\\n  ".join(map(shlex.join, lines))
