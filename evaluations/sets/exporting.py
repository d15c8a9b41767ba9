"""A set as a zip that `branchline eval set.json` runs once it is unpacked, and that Import takes back."""

import zipfile
from typing import IO, Any

from designer.definition.values import FileRef
from designer.files.store import local_path
from designer.json_text import json_file
from evaluations.models import EvaluationSet
from runs.engine.readings import settings_in


def write_zip(evaluation_set: EvaluationSet, target: IO[bytes]) -> None:
    paths: dict[tuple[str, str], str] = {}

    def written(value: Any) -> Any:
        if isinstance(value, list):
            return [written(item) for item in value]
        if isinstance(value, FileRef):
            # An output is named after its input, so two files of one name get a folder each and keep it.
            namesakes = sum(name.casefold() == value.name.casefold() for name, _ in paths)
            folder = f"files-{namesakes + 1}" if namesakes else "files"
            return "@" + paths.setdefault((value.name, value.sha256), f"{folder}/{value.name}")
        return f"@{value}" if isinstance(value, str) and value.startswith("@") else value

    cases = [
        {"name": case.name}
        | {part: {name: written(v) for name, v in values.items()} for part, values in case.content.items() if values}
        | ({"inputs": {name: written(v) for name, v in (case.inputs | settings).items()}} if settings else {})
        for case in evaluation_set.cases.all()
        for settings in [settings_in(case.inputs)]
    ]
    revision = evaluation_set.agent.revision if evaluation_set.agent else None
    document = {"format": 1, "name": evaluation_set.name} | ({"agent": "agent.json"} if revision else {})
    document |= evaluation_set.defaults | {"cases": cases, "evaluators": evaluation_set.evaluators}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("set.json", json_file(document))
        if revision:
            archive.writestr("agent.json", json_file(revision.definition))
        for (_, sha256), path in paths.items():
            archive.write(local_path(sha256), path)
