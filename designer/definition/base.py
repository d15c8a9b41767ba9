"""What every part of an agent document has in common, and how a setting describes itself."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, final

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic.fields import FieldInfo

from designer.definition.calling import Called, all_steps
from designer.definition.references import ROW, Reference, references_in
from designer.definition.shapes import Gives
from designer.definition.traits import Asks, Calls, Fills, Group, Reuse

if TYPE_CHECKING:
    from designer.definition.account import Survey

Format = Literal["text", "file", "table"]
Identifier = Annotated[str, StringConstraints(pattern=r"^[\w-]+$", max_length=100)]
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    """`place` is a path into the document, such as ("steps", "triage", "columns", 0, "name").

    Steps are addressed by id, and other list items by index.
    """

    place: Place
    message: str

    @property
    def where(self) -> str:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.place)
        return path.removeprefix(".") or "agent"

    def to_json(self) -> dict[str, str]:
        return {"where": self.where, "message": self.message}


@dataclass(frozen=True)
class Caution(Problem):
    """A setting that is valid but almost certainly a mistake. With `path`, it applies only if that path is taken."""

    path: str = ""


def setting(
    default: Any,
    title: str,
    description: str = "",
    *,
    needed: bool = False,
    references: bool = False,
    advanced: bool = False,
    editor: str = "",
    followed: bool = False,
    only_with: tuple[str, list[str]] | None = None,
    **constraints: Any,
) -> Any:
    """A field, with what the checker, the panel and the chat need to know about it.

    A `needed` setting still has an empty default: a draft may lack it, and a tool node leaves it to the agent.
    `references` says that `{{...}}` is looked up in it. `editor` names a richer control than its type suggests.
    A `followed` setting holds names or choices that other settings repeat, so the editor carries a change into those.
    `only_with` names another setting and those of its values beside which the panel shows this one.
    """
    hints: dict[str, Any] = {"needed": needed, "references": references, "advanced": advanced, "editor": editor}
    hints |= {"followed": followed, "only_with": only_with}
    extra = {name: value for name, value in hints.items() if value}
    return Field(default, title=title, description=description or None, json_schema_extra=extra, **constraints)


def hint(field: FieldInfo, name: str) -> Any:
    return field.json_schema_extra.get(name) if isinstance(field.json_schema_extra, dict) else None


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True, allow_inf_nan=False)

    def missing(self) -> list[str]:
        """The needed settings that are still empty."""
        needed = [name for name, field in type(self).model_fields.items() if hint(field, "needed")]
        values = {name: getattr(self, name) for name in needed}
        return [name for name, value in values.items() if not (value.strip() if isinstance(value, str) else value)]

    def problems(self) -> Iterator[Problem]:
        """What is wrong with these settings taken alone, placed relative to this part."""
        return iter(())

    def cautions(self) -> Iterator[Problem]:
        """Like `problems`, for settings that are valid but almost certainly a mistake."""
        return iter(())

    def parts(self, place: Place = ()) -> Iterator[tuple[Place, "Part"]]:
        """This part and all those inside it."""
        yield place, self
        for name in type(self).model_fields:
            for inner_place, value in _items(getattr(self, name), (*place, name)):
                if isinstance(value, Part):
                    yield from value.parts(inner_place)

    def templates(self) -> Iterator[tuple[Place, str]]:
        """Every text, at any depth, in which references are looked up."""
        return self._texts(looked_up=True)

    def references(self) -> list[Reference]:
        """Those in its `templates`, in order, with any repeats."""
        return [reference for _, text in self.templates() for reference in references_in(text)]

    def plain_texts(self) -> Iterator[tuple[Place, str]]:
        """The texts of all other settings."""
        return self._texts(looked_up=False)

    def _texts(self, *, looked_up: bool) -> Iterator[tuple[Place, str]]:
        for place, part in self.parts():
            for name, field in type(part).model_fields.items():
                if field.title and bool(hint(field, "references")) == looked_up:
                    items = _items(getattr(part, name), (*place, field.alias or name))
                    yield from ((where, text) for where, text in items if isinstance(text, str))


def _items(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    """The value itself, or every value nested in its lists and dicts."""
    if isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _items(item, (*place, key))
    else:
        yield place, value


def name_from_id(step_id: str) -> str:
    return " ".join(step_id.replace("_", " ").replace("-", " ").split())


class Position(Part):
    x: float
    y: float


class Step(Part):
    """The settings of one step, and all that the engine, the checker and the pages know of its type."""

    title: ClassVar[str]
    purpose: ClassVar[str]
    advice: ClassVar[str] = ""  # what the chat's model must know beyond the settings
    icon: ClassVar[str]
    group: ClassVar[Group] = "tool"
    runner_module: ClassVar[str] = ""  # if not the module of `runs.steps` that is named like its `type`
    is_tool: ClassVar[bool] = False  # whether an agent step may call it
    calls_tools: ClassVar[bool] = False  # whether tool nodes may be attached to it
    own_tools: ClassVar[tuple[str, ...]] = ()  # the names of the tools that it has without any attached
    redoes_drafts: ClassVar[bool] = False  # whether a reviewer may send its result back with a comment
    follows_outputs: ClassVar[bool] = False  # whether a model writes its result, to suit its outputs' descriptions
    reads_values: ClassVar[bool] = False  # whether the input files' date order and total rows change its result
    has_exits: ClassVar[bool] = False  # whether each edge from it names one of its `exits`
    formats: ClassVar[frozenset[Format]] = frozenset()  # the outputs that may come from it
    # Initial settings for a new step, where the default can't change without breaking saved agents.
    starts_with: ClassVar[dict[str, Any]] = {}

    id: Identifier
    type: str
    name: str = ""
    position: Position | None = None
    tool_of: str | None = None

    @property
    def label(self) -> str:
        """The name that people see for the step. Headings capitalise it."""
        return self.name or name_from_id(self.id)

    @property
    def uses_model(self) -> bool:
        return False

    def asks(self) -> list[str]:
        """If later runs reuse its answers: the settings that hold its instructions, without the material to read."""
        return []

    @property
    def wanted_model(self) -> str | None:
        """None is the default model."""
        return None

    @property
    def wanted_thinking(self) -> Literal["off", "low", "high"] | None:
        """None leaves it to each request."""
        return None

    @property
    def has_effects(self) -> bool:
        """Whether it has side effects with these settings.

        If so, a rehearsal, evaluation or Debug run holds it back.
        """
        return False

    @property
    def may_send(self) -> bool:
        """Whether it has effects, or calls an agent that has."""
        return self.has_effects or any(step.has_effects for step in all_steps(self.called.agent))

    @property
    def reuse(self) -> Reuse:
        """A step that reads outside data returns NEVER. Callers use `may_reuse`, which also allows for side effects."""
        return Reuse.BY_LATER_RUNS if self.uses_model else Reuse.AS_TOOL

    @final
    def may_reuse(self, by: Reuse) -> bool:
        return not self.has_effects and self.reuse >= by

    @property
    def has_rows(self) -> bool:
        """Whether it works row by row through `ctx.rows`. If so, it has a grid, and does a sample in a rehearsal."""
        return False

    @property
    def goes_through(self) -> str:
        """The table, if any, for each row of which it runs. See ForEachStep."""
        return ""

    @final
    def is_cell(self, reference: Reference) -> bool:
        return reference.name == ROW and bool(self.goes_through)

    @property
    def reads_any_value(self) -> bool:
        """Whether it may use inputs and earlier results that its settings don't name, as a Word template does."""
        return False

    @property
    def takes_sample(self) -> bool:
        """Whether it does only some of its rows in a rehearsal."""
        return self.has_rows or bool(self.goes_through)

    @property
    def callee(self) -> str:
        """The agent, if any, that it runs."""
        return ""

    @property
    def called(self) -> Called:
        """What the checker found for `callee`, and gave to `link`."""
        return Called()

    def link(self, called: Called) -> None:
        pass

    @property
    def knows_its_parts(self) -> bool:
        """If False, `gives` is incomplete, and no reference to this step is flagged."""
        return True

    @property
    def fills(self) -> Fills | None:
        return None

    @property
    def assignment(self) -> str:
        """Its task as the designer set it, which lets a model tell two tool nodes of one type apart."""
        return ""

    @property
    def field_names(self) -> list[str]:
        """The values that the designer asked it for. Its text only repeats them."""
        return []

    @property
    def question(self) -> Asks | None:
        return None

    @property
    def calls(self) -> Calls | None:
        return None

    @property
    def reviews(self) -> str:
        """The id of the step whose draft it puts up for approval."""
        return ""

    def searches_all_documents(self, never_empty: Container[str]) -> bool:
        """Whether it may read all of the user's documents. `never_empty` are the references to required inputs."""
        return False

    @classmethod
    def edited_as(cls, *editors: str) -> list[str]:
        """The settings that have one of these `editor` hints."""
        return [name for name, field in cls.model_fields.items() if hint(field, "editor") in editors]

    def optional_arguments(self) -> list[str]:
        """Settings besides the missing ones that an agent may fill in when it calls this step as a tool."""
        return []

    def possible_formats(self) -> frozenset[Format]:
        """Those of its type's `formats` that it can give with these settings."""
        return self.formats

    def gives(self) -> list[str]:
        """What may follow the dot in a reference to this step."""
        return ["text"]

    @property
    def gives_more(self) -> bool:
        """Whether it may have other parts too, which only its runner can check."""
        return False

    def survey(self, survey: "Survey") -> Gives:
        """Records the columns and values that it uses, and returns what is known of those that it produces."""
        return Gives()

    def exits(self) -> dict[str, Place]:
        """For a step that picks a path: each path's name and place in the settings, with the fallback last."""
        return {}

    def deciding(self, exit: str) -> Any:
        """Those of its settings that decide whether this exit is taken, as JSON."""
        return self.settings()

    def settings(self) -> dict[str, Any]:
        """Everything that can change the step's result. Its name and its position on the canvas are left out."""
        return self.model_dump(mode="json", by_alias=True, exclude={"name", "position"}, exclude_defaults=True)


class ModelStep(Step):
    model: str | None = setting(
        None, "Model", "MODEL or CONNECTION:MODEL. Leave it empty for the default.", advanced=True, editor="model"
    )
    thinking: Literal["auto", "off", "low", "high"] = setting(
        "auto", "Thinking", "How long the model may reason first. More is slower, and costs more.", advanced=True
    )

    @property
    def uses_model(self) -> bool:
        return True

    @property
    def wanted_model(self) -> str | None:
        return self.model or None

    @property
    def wanted_thinking(self) -> Literal["off", "low", "high"] | None:
        default = type(self).model_fields["thinking"].default
        return None if self.thinking == "auto" or self.thinking == default else self.thinking
