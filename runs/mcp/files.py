"""Files in a call's arguments, and files that a client reads."""

import base64
from typing import Any

from designer.definition.values import FILE_ID
from designer.errors import UserError
from designer.files.store import visible_files
from designer.models import StoredFile
from runs.engine.uploads import Keep
from runs.mcp.caller import Caller

FILE_URI = "branchline://files/"


def file_schema(caller: Caller) -> dict[str, Any]:
    paths = f", or the path of a file under {caller.folder}" if caller.folder else ""
    content = {
        "name": {"type": "string", "description": "With its extension, such as tickets.csv"},
        "text": {"type": "string", "description": "The content of a text file"},
        "base64": {"type": "string", "description": "The content of any other file"},
    }
    return {
        "anyOf": [
            {"type": "string", "description": f"A file's id, from list_documents or from a run{paths}"},
            {"type": "object", "properties": content, "required": ["name"]},
        ]
    }


def take_files(given: Any, caller: Caller, keep: Keep) -> Any:
    """The value, with the id of a stored file in place of each content or path."""
    if isinstance(given, list):
        return [take_files(item, caller, keep) for item in given]
    if isinstance(given, dict):
        return keep(_content(given), given["name"]).id
    if not isinstance(given, str) or not given or FILE_ID.fullmatch(given.strip()):
        return given
    if not (folder := caller.folder):
        raise UserError('A file is its id, or {"name", "text"}, or {"name", "base64"}. A path can’t be read here.')
    try:
        if not (path := (folder / given).resolve()).is_relative_to(folder):
            raise UserError(f"{given} is outside {folder}, the only folder that this server reads.")
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        return keep(path, path.name).id
    except (OSError, ValueError) as error:
        raise UserError(f"{given[:200]} can’t be read: {error}.") from None


def _content(given: dict[str, Any]) -> bytes:
    match given:
        case {"name": str(), "text": str(text)} if not given.get("base64"):
            return text.encode(errors="replace")
        case {"name": str(name), "base64": str(encoded)} if not given.get("text"):
            try:
                return base64.b64decode("".join(encoded.split()), validate=True)
            except ValueError:
                raise UserError(f"The content of {name} is not valid base64.") from None
    raise UserError("A file needs its “name”, and either “text” or “base64”.")


def visible_file(caller: Caller, name: str) -> StoredFile:
    file_id = name.removeprefix(FILE_URI)
    if file := visible_files([file_id], caller.user).get(file_id):
        return file
    raise UserError(f"There is no file with the id “{file_id[:80]}”.")
