"""Trimming a settings class's JSON Schema to the few keywords that every provider accepts."""

from designer.llm.types import Json

_KEYWORDS = ("type", "description", "enum", "required", "minimum", "maximum")
_MOST_NESTED = 2  # a rule inside a rule is shown; deeper ones are accepted all the same


def portable_schema(schema: Json, definitions: Json, *, describe_fields: bool = False) -> Json:
    """Inline each `$ref`, and leave out any part that would recurse for ever.

    An inlined part takes its class's description, or with `describe_fields` that of the field that refers to it.
    """

    def trim(part: Json, inside: tuple[str, ...]) -> Json | None:
        if name := part.get("$ref", "").rpartition("/")[2]:
            definition = definitions[name]
            if describe_fields:
                definition = undescribed(definition) | {key: part[key] for key in part.keys() & {"description"}}
            return trim(definition, (*inside, name)) if inside.count(name) < _MOST_NESTED else None
        kept = {keyword: part[keyword] for keyword in _KEYWORDS if keyword in part}
        if "const" in part:
            kept["enum"] = [part["const"]]
        if options := part.get("anyOf") or part.get("oneOf"):
            kept["anyOf"] = [found for option in options if (found := trim(option, inside)) is not None]
            if all(option.get("type") == "null" for option in kept["anyOf"]):
                return None
        for keyword in ("items", "additionalProperties"):
            if isinstance(part.get(keyword), dict):
                kept[keyword] = trim(part[keyword], inside)
                if kept[keyword] is None:
                    return None
        if properties := part.get("properties"):
            trimmed = {key: found for key, each in properties.items() if (found := trim(each, inside)) is not None}
            needed = [key for key in trimmed if properties[key].get("needed") or "default" not in properties[key]]
            kept |= {"properties": trimmed, "required": needed}
        return kept

    return trim(schema, ()) or {}


def undescribed(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if key != "description"}
