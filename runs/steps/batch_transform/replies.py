"""Reading a reply: for each row of the pack, its values or why there are none."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from designer.definition.steps.batch_transform import BatchTransform
from designer.llm.replies import read_json, read_partial_object
from designer.llm.types import Reply
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.prompts import key_of
from runs.steps.quotes import as_document, page_of
from runs.steps.typed_values import Rejected, Typed, read_object, shown

_KEY = re.compile(r'"(r\d+)"\s*:\s*[{\[]')


class Miss(NamedTuple):
    reason: str
    answered: bool = False  # the model gave this row an answer, or refused to; otherwise the reply was at fault


def read_pack(step: BatchTransform, pack: Sequence[Item], reply: Reply) -> list[list[list[Typed]] | Miss]:
    if reply.finish == "refusal":
        said = f": {shown(reply.text)}" if reply.text.strip() else "."
        return [Miss(f"The model refused to answer{said}", answered=True)] * len(pack)
    keys = [key_of(index) for index in range(len(pack))]
    members, absent = _members(reply)
    if len(pack) > 1 and members:
        # An unknown or repeated key means that the model lost count, so any answer may belong to another row.
        written = _KEY.findall(reply.text)
        if len(set(written)) < len(written) or not set(written) <= set(keys):
            return [Miss("The reply's keys were not those of the rows.")] * len(pack)
    results: list[list[list[Typed]] | Miss] = []
    for key, item in zip(keys, pack, strict=True):
        try:
            results.append(_lines(step, item, members[key]) if key in members else absent)
        except Rejected as reason:
            results.append(Miss(str(reason), answered=True))
    return results


def _members(reply: Reply) -> tuple[dict[str, Any], Miss]:
    """The complete answers, and the error message for a row that has none."""
    try:
        if isinstance(value := read_json(reply.text), dict):
            said = "." if _KEY.search(reply.text) else f": {shown(reply.text)}"  # never other rows' answers
            return value, Miss(f"The reply had no answer under this row's key{said}")
        members = {}
    except ValueError:
        members = read_partial_object(reply.text)
    if reply.finish == "length":
        return members, Miss("The reply was cut off before this row's answer was complete.")
    if not reply.text.strip():
        return members, Miss("The reply was empty.")
    said = "." if members else f": {shown(reply.text)}"
    return members, Miss(f"The reply was not the JSON object that was asked for{said}")


def _lines(step: BatchTransform, item: Item, given: Any) -> list[list[Typed]]:
    if step.rows == "one":
        return [line_of(step, item, given)]
    if not isinstance(given, list):
        raise Rejected(f"The answer is {shown(given)}, which is not a list.")
    return [line_of(step, item, each) for each in given]


def line_of(step: BatchTransform, item: Item, given: Any) -> list[Typed]:
    """The new values of one output row, in the order of `layout.new_columns`."""
    columns = step.columns
    if item.shortlists:
        lists = item.shortlists
        columns = [
            c.model_copy(update={"choices": lists[c.name].candidates}) if c.name in lists else c for c in columns
        ]
        if isinstance(given, dict):
            given = given | {name: "".join(found.candidates) for name, found in lists.items() if found.settled}
    quotable = item.document or as_document(item.cells) if any(c.type == "quote" for c in columns) else None
    line: list[Typed] = []
    for column, value in zip(columns, read_object(columns, given, quotable).values(), strict=True):
        line.append(value)
        if column.type == "lookup":
            line.append("none" if value is None else "exact" if item.shortlists[column.name].exact else "likely")
        elif column.type == "quote" and item.document:
            line.append(page_of(item.document, str(value)) if value else None)
    return [*line, "; ".join(item.addresses)] if step.web_search else line
