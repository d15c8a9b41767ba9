"""The tools that the model edits a draft with. Their arguments derive from the settings classes."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, reduce

from designer.definition.base import Part
from designer.definition.document import AgentDefinition, Edge, Input, Output
from designer.definition.steps import STEP_TYPES
from designer.llm.portable_schemas import portable_schema, undescribed
from designer.llm.types import Json, Tool

_TEXT = {"type": "string"}
_USUAL_INPUT = ("name", "type", "description", "required", "default")


def _object(required: list[str], /, **properties: Json) -> Json:
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


READ_STEP = Tool("read_step", "Show all the settings of one step.", _object(["id"], id=_TEXT))
READ_STEP_TYPE = Tool("read_step_type", "Show the settings that a type of step has.", _object(["type"], type=_TEXT))


@cache
def brief_tools() -> tuple[Tool, ...]:
    """For a small context. `set_step` takes the same settings, which `read_step_type` shows one type at a time."""
    tools = [READ_STEP_TYPE]
    for tool in editing_tools():
        properties = {name: undescribed(each) for name, each in tool.parameters["properties"].items()}
        parameters = tool.parameters | {"properties": properties}
        if tool.name == "set_step":
            parameters |= {"properties": {"id": _TEXT, "type": _TEXT}, "additionalProperties": True}
        if tool.name == "set_input":  # without the settings for reading a file, which are seldom needed
            parameters |= {
                "properties": {name: properties[name] for name in _USUAL_INPUT},
                "additionalProperties": True,
            }
        tools.append(replace(tool, parameters=parameters))
    return tuple(tools)


def nested_settings(step_type: str) -> str:
    """The shape of the settings that hold lists or a choice, with less punctuation than a schema."""
    properties = _properties(STEP_TYPES[step_type])
    shaped = {name: each for name, each in properties.items() if "items" in each or "enum" in each}
    return "\n".join(f"{name} is {_shape(each)}" for name, each in shaped.items() if name not in ("type", "thinking"))


def _shape(schema: Json) -> str:
    if "items" in schema:
        return f"[{_shape(schema['items'])}]"
    if "properties" in schema:
        shapes = {name: _shape(each) for name, each in schema["properties"].items()}
        return (
            "{" + ", ".join(name if shape == "string" else f"{name}: {shape}" for name, shape in shapes.items()) + "}"
        )
    return "|".join(schema["enum"]) if "enum" in schema else str(schema["type"])


@cache
def editing_tools() -> tuple[Tool, ...]:
    # Steps give one name different meanings, so the system prompt describes their settings type by type.
    steps = [{name: undescribed(each) for name, each in _properties(kind).items()} for kind in STEP_TYPES.values()]
    step = _united(_object([], **properties) for properties in steps)["properties"]
    agent = {name: _properties(AgentDefinition)[name] for name in ("name", "description")}
    kind = {"type": "string", "enum": ["input", "step", "output", "edge"]}
    return (
        Tool("set_input", "Add an input, or replace the one of this name.", _object(["name"], **_properties(Input))),
        Tool(
            "set_step",
            "With `type`: add a step, or replace the whole step of this id. Give only that type's settings. "
            "Without `type`: change just the given settings of an existing step.",
            _object(["id"], **step),
        ),
        Tool(
            "set_output",
            "Add an output, or replace the one of this name. `from` is a step's id.",
            _object(["name", "format", "description", "from"], **_properties(Output)),
        ),
        Tool(
            "connect",
            "Add an edge between two existing steps, by id. Give `path` only when `from` is a branch.",
            _object(["from", "to"], **_properties(Edge)),
        ),
        Tool(
            "remove",
            "Remove an input, step or output by `name` (a step's id), or an edge by `from` and `to`. "
            "A step takes its edges and tool nodes with it.",
            _object([], kind=kind, name=_TEXT, **_properties(Edge)),
        ),
        Tool(
            "rename",
            "Change an input's name or a step's id, with all references to it.",
            _object(["from", "to"], **{"from": _TEXT, "to": _TEXT}),
        ),
        Tool("set_agent", "Name the agent, or describe it in one sentence.", _object([], **agent)),
    )


@cache
def _properties(kind: type[Part]) -> Json:
    schema = kind.model_json_schema()
    plain = _plain(portable_schema(schema, schema.get("$defs", {}), describe_fields=True))
    return {name: each for name, each in plain["properties"].items() if name != "position"}


def _plain(schema: Json) -> Json:
    """A portable schema made shorter still: one type for each value, with no unions, bounds or required keys."""
    described = {"description": schema["description"]} if "description" in schema else {}
    if sides := schema.get("anyOf"):
        return _united(_plain(side) for side in sides if side.get("type") != "null") | described
    result = {"type": schema.get("type", "string")} | described
    if "enum" in schema:
        result["enum"] = schema["enum"]
    if "items" in schema:
        result["items"] = _plain(schema["items"])
    elif "properties" in schema:
        result["properties"] = {key: _plain(each) for key, each in schema["properties"].items()}
    elif result["type"] == "object":
        result["additionalProperties"] = _TEXT
    return result


def _united(schemas: Iterable[Json]) -> Json:
    return reduce(_either, schemas)


def _list_or_either(first: Json, second: Json) -> Json:
    """Where one operation takes a list and another one name, text would leave the first no way to be written."""
    lists = [each for each in (first, second) if each["type"] == "array"]
    return undescribed(lists[0]) if len(lists) == 1 else _either(first, second)


def _either(first: Json, second: Json) -> Json:
    """One schema for both. Where their types differ it is text, which the settings read as a number if need be."""
    if first["type"] != second["type"]:
        return _TEXT
    result = first | second
    if first.get("description") != second.get("description"):
        result = undescribed(result)
    if "enum" in first and "enum" in second:
        result["enum"] = list(dict.fromkeys(first["enum"] + second["enum"]))
    else:
        result.pop("enum", None)
    if "items" in result:
        result["items"] = _either(first["items"], second["items"])
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        shared = {name: _list_or_either(ours[name], theirs[name]) for name in ours.keys() & theirs.keys()}
        result["properties"] = ours | theirs | shared
    return result
