"""An OpenAPI schema as the rows of a page. Swagger UI and Redoc would both need a looser Content-Security-Policy."""

import json
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
Words = list[tuple[str, str]]  # pieces of text, each with the name of the shape that it links to, or ""


@dataclass(frozen=True)
class Value:
    name: str
    type: Words
    required: bool = False
    description: str = ""
    default: str = ""


@dataclass(frozen=True)
class Route:
    id: str
    method: str
    path: str
    summary: str
    description: str
    values: list[tuple[str, Value]]  # each with where it goes
    answers: list[tuple[int, Words]]


def routes_by_tag(schema: Json) -> dict[str, list[Route]]:
    groups: dict[str, list[Route]] = {}
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            groups.setdefault(operation["tags"][0], []).append(_route(method, path, operation))
    return groups


def shapes(schema: Json) -> list[tuple[str, str, list[Value]]]:
    """Each named shape that a route takes or gives, with its description and its fields."""
    written = json.dumps(schema)
    return [
        (name, shape.get("description", ""), _fields(shape) or [Value("", _type(shape))])
        for name, shape in sorted(schema["components"]["schemas"].items())
        if f'/schemas/{name}"' in written
    ]


def _route(method: str, path: str, operation: Json) -> Route:
    values = [(each["in"], _value(each["name"], each["schema"], each["required"])) for each in operation["parameters"]]
    body = operation.get("requestBody", {})
    for kind, content in body.get("content", {}).items():
        whole = Value("", _type(content["schema"]), body.get("required", False), _description(content["schema"]))
        values += [(kind, value) for value in _fields(content["schema"]) or [whole]]
    answers = [(int(code), _answer(answer)) for code, answer in operation["responses"].items() if int(code) < 400]
    summary, description = operation["summary"].capitalize(), operation.get("description", "")
    return Route(operation["operationId"], method.upper(), path, summary, description, values, answers)


def _answer(answer: Json) -> Words:
    shape = answer.get("content", {}).get("application/json", {}).get("schema")
    return _type(shape) if shape else [(answer["description"].capitalize(), "")]


def _fields(shape: Json) -> list[Value]:
    required = shape.get("required", [])
    return [_value(name, field, name in required) for name, field in shape.get("properties", {}).items()]


def _value(name: str, shape: Json, required: bool) -> Value:
    default = "" if shape.get("default") in (None, "", [], {}) else json.dumps(shape["default"])
    return Value(name, _type(shape), required or shape.get("needed", False), _description(shape), default)


def _description(shape: Json) -> str:
    return str(shape.get("description", ""))


def _type(shape: Json) -> Words:
    if target := shape.get("$ref", "").rpartition("/")[2]:
        return [(target, target)]
    if alternatives := shape.get("anyOf") or shape.get("oneOf") or shape.get("allOf"):
        return [piece for each in alternatives for piece in [(" or ", ""), *_type(each)]][1:]
    if constants := [shape["const"]] if "const" in shape else shape.get("enum"):
        return [(" or ".join(map(json.dumps, constants)), "")]
    if shape.get("type") == "array":
        return [("list of ", ""), *_type(shape.get("items", {}))]
    special = {"uuid": "UUID", "binary": "file", "date-time": "ISO time"}.get(shape.get("format", ""))
    return [(special or str(shape.get("type", "anything")), "")]
