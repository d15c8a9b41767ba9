"""From bytes to a document, and from a document to typed settings, with errors in the user's words."""

import difflib
import json
from typing import Any, NoReturn

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from designer import limits
from designer.definition.base import Part, Place, Problem
from designer.definition.document import FORMAT, AgentDefinition
from designer.definition.steps import STEP_TYPES
from designer.errors import UserError

_WHOLE_NUMBER = "a whole number in plain digits, such as 25 or 100000"
_NUMBER = "a number in plain digits, such as 2.5 or 1000"
_WANTED = {
    **dict.fromkeys(["int_parsing", "int_type", "int_from_float", "int_parsing_size"], _WHOLE_NUMBER),
    **dict.fromkeys(["float_parsing", "float_type", "finite_number"], _NUMBER),
    **dict.fromkeys(["bool_parsing", "bool_type"], "true or false"),
    "string_type": "text",
    "list_type": "a list",
    "dict_type": "a JSON object",
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "string_too_long": "at most {max_length} characters long",
}


class Invalid(UserError):
    """An agent, or what it was given, can't be run. Raised before any model request."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(" ".join(problem.message for problem in problems))
        self.problems = list(problems)


def read_document(content: bytes | str) -> dict[str, Any]:
    """Raises Invalid for what can't even be kept as a draft. Anything else saves, with its problems."""
    try:
        limits.AGENT_BYTES.check(len(content), "The agent")
        document = json.loads(content, parse_constant=_refuse_constant)
        _check_outline(document)
    except json.JSONDecodeError as error:
        place = (f"line {error.lineno}, column {error.colno}",)
        raise Invalid(Problem(place, f"This is not valid JSON: {error.msg} at {place[0]}.")) from None
    except RecursionError:
        raise Invalid(Problem((), str(limits.NESTING.exceeded("The agent")))) from None
    except ValueError:
        raise Invalid(Problem((), "This is not JSON text. Save the agent as UTF-8.")) from None
    except UserError as error:
        raise Invalid(Problem((), str(error))) from None
    return dict(document)


def _refuse_constant(name: str) -> NoReturn:
    raise UserError(f"{name} is not a JSON value. Write a number in its place.")


def _check_outline(document: Any) -> None:
    if not isinstance(document, dict):
        raise UserError('An agent is a JSON object, as in {"format": 1, "name": "…", "steps": […]}.')
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise UserError(f"This agent is in format {version}, and this Branchline reads format {FORMAT}. Upgrade it.")
    if isinstance(document.get("steps"), list):
        limits.STEPS.check(len(document["steps"]), "The agent")
    depth = 0
    level: list[Any] = [document]
    while level:
        depth += 1
        limits.NESTING.check(depth, "The agent")
        inner = (item for value in level for item in (value.values() if isinstance(value, dict) else value))
        level = [item for item in inner if isinstance(item, dict | list)]


def parse(document: dict[str, Any]) -> AgentDefinition:
    """Raises Invalid if the document has the wrong shape. Whether it makes sense is for the checker to say."""
    try:
        return AgentDefinition.model_validate(document)
    except ValidationError as error:
        raise Invalid(*shape_problems(error, document)) from None


def shape_problems(error: ValidationError, document: Any) -> list[Problem]:
    found: dict[Place, Problem] = {}
    failed: dict[Place, ErrorDetails] = {}
    for detail in error.errors():
        place = _place(detail, document)
        # A value that fits no side of a union fails once for each side: say it once.
        if place not in found or _is_word_or_number(failed[place], detail):
            message = _message(detail)
            if place in found:
                message = message.replace("should be", f"should be {failed[place]['ctx']['expected']} or", 1)
            if detail["type"] in _WANTED and (title := _title_of(place)):
                message = message.replace("This", f"“{title}”", 1)
            found[place], failed[place] = Problem(place, message), detail
    return list(found.values())


def _title_of(place: Place) -> str | None:
    """What the panel calls the setting, if all settings of that name are called the same."""
    kinds, titles = [Part], set()
    for kind in kinds if place else ():
        kinds += kind.__subclasses__()
        titles |= {field.title for name, field in kind.model_fields.items() if name == place[-1]}
    return titles.pop() if len(titles) == 1 else None


def _is_word_or_number(first: ErrorDetails, second: ErrorDetails) -> bool:
    return first["type"] == "literal_error" and second["type"] in _WANTED


def _place(detail: ErrorDetails, value: Any) -> Place:
    """Pydantic's location, less the names of union members, and with a step's id for its index."""
    place: list[str | int] = []
    location = list(detail["loc"])
    tagged = False
    for part in location:
        if isinstance(value, dict) and not tagged and part in (value.get("type"), value.get("op")):
            tagged = part in STEP_TYPES or "operations" in place
            if tagged:
                continue
        if (isinstance(value, dict) and part in value) or (isinstance(value, list) and isinstance(part, int)):
            value, tagged = value[part], False  # type: ignore[index]
            named = place == ["steps"] and isinstance(value, dict) and isinstance(value.get("id"), str)
            place.append(value["id"] if named and value["id"] else part)
        elif detail["type"] == "missing" and part == location[-1]:
            place.append(part)
    return tuple(place)


def _message(detail: ErrorDetails) -> str:
    name, context = detail["loc"][-1] if detail["loc"] else "", detail.get("ctx", {})
    match detail["type"]:
        case "missing":
            return f"“{name}” is missing. Add it."
        case "extra_forbidden":
            kind = next((STEP_TYPES[str(part)] for part in detail["loc"] if part in STEP_TYPES), AgentDefinition)
            close = difflib.get_close_matches(str(name), kind.model_fields, n=1)
            fix = f"Did you mean “{close[0]}”?" if close and close[0] != name else "Remove it."
            return f"There is no setting “{name}” here. {fix}"
        case "union_tag_invalid":
            return f"“{context['tag']}” is not known here. Use one of {context['expected_tags']}."
        case "union_tag_not_found":
            return f"{context['discriminator']} is missing. Add it."
        case "string_pattern_mismatch":
            return f"“{detail['input']}” can't be used as a name. Use only letters, digits, _ and -."
        case "model_type" | "model_attributes_type":
            return "This should be a JSON object."
    value = detail["input"]
    given = f"“{value[:80]}”" if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)[:80]
    if wanted := _WANTED.get(detail["type"]):
        limits_written = {key: f"{limit:g}" if isinstance(limit, float) else limit for key, limit in context.items()}
        return f"This should be {wanted.format_map(limits_written)}, not {given}."
    return f"{detail['msg'].replace('Input should', 'This should')}, not {given}."
