"""What is wrong with a formula or a query, in the words of someone who knows spreadsheets."""

import json
import re

from designer.errors import UserError

_NO_MATCH = re.compile(r"argument types '(.+?)\((.*?)\)'")
_UNLIKE = re.compile(r"Cannot (?:compare|mix) values of type (\S+) and (?:type )?(\S+)")
_KINDS = (
    ("VARCHAR|STRING", "text"),
    ("BOOL", "true or false"),
    ("INTERVAL", "a time"),
    ("DATE|TIME", "a date"),
    ("NULL", "nothing"),
)


class Mistake(UserError):
    """`start` and `end` are its place in the text, in characters. They are equal if it has none."""

    def __init__(self, message: str, start: int = 0, end: int = 0) -> None:
        super().__init__(message)
        self.start, self.end = start, end


def message_of(error: Exception) -> str:
    text = str(error)
    try:
        return str(json.loads(text[text.index("{") :])["exception_message"])
    except (ValueError, KeyError):
        return text


def explained(error: Exception) -> Mistake:
    """DuckDB's error, reworded where it is one that people often meet."""
    message = message_of(error)
    if "division by zero" in message.lower():
        return Mistake("It divides by zero. To leave such a cell empty, divide by nullif(…, 0).")
    if found := _NO_MATCH.search(message):
        kinds = " and ".join(
            map(_kind, re.sub(r"\(.*?\)", "", message[found.start(2) :].partition(")'")[0]).split(","))
        )
        hint = " To join texts, use concat(…)." if found[1] == "+" and "text" in kinds else ""
        return Mistake(f"“{found[1]}” doesn't work on {kinds}.{hint}")
    if found := _UNLIKE.search(message):
        return Mistake(f"It mixes {_kind(found[1])} with {_kind(found[2])}, where both must be of one kind.")
    if found := re.search(r"Could not convert string ['\"](.*?)['\"] to (\w+)", message):
        return Mistake(f"“{found[1][:80]}” is used as {_kind(found[2])}, and can't be read as that.")
    if message.startswith("Overflow") or "Needed scale" in message:
        return Mistake("A number grows past the digits that can be held exactly. Round a part of the calculation.")
    first_lines = re.split(r"\n\s*\n|\n\s*Candidate (?:functions|macros)", message)[0]
    return Mistake(" ".join(first_lines.split())[:600])


def _kind(sql_type: str) -> str:
    return next(
        (words for pattern, words in _KINDS if re.search(pattern, sql_type)),
        "a number" if sql_type.strip() else "nothing",
    )
