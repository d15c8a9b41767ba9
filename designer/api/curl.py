"""The curl command that starts a run of one agent."""

import shlex
from pathlib import PurePosixPath

from designer.definition.document import Input
from designer.models import Agent

_STAND_INS = {"text": "Your text", "number": "1", "boolean": "true"}


def curl_command(url: str, agent: Agent, inputs: list[Input]) -> str:
    """For a POSIX shell. A file input is sent only if the run needs it."""
    fields = [
        _file_field(item, agent) if item.holds_files else _value_field(item)
        for item in inputs
        if not item.holds_files or item.must_be_given
    ]
    lines = [f"curl -X POST {shlex.quote(url)}", '-H "Authorization: Bearer $BRANCHLINE_TOKEN"', *fields]
    return " \\\n  ".join(lines)


def _file_field(item: Input, agent: Agent) -> str:
    assert agent.revision
    samples = (file.name for file in agent.revision.files.all() if str(file.pk) in item.sample)
    suffix = PurePosixPath(next(samples, "")).suffix
    name = item.name + (suffix if suffix[1:].isalnum() else ".csv")
    return f"-F {shlex.quote(f'{item.name}=@{name}')}"


def _value_field(item: Input) -> str:
    """Not -F, which would read a value that starts with @ or < from a file."""
    given = str(next(iter(item.sample), "") if item.default in (None, "") else item.default)
    usable = given.strip() and given.isprintable() and len(given) <= 200 and not isinstance(item.default, list)
    return f"--form-string {shlex.quote(f'{item.name}={given if usable else _STAND_INS[item.type]}')}"
