"""The panel's controls, derived from a settings class: its fields' types and hints choose each widget."""

import json
from dataclasses import replace
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from designer.connections.finding import model_choices
from designer.definition.base import Part, Place, Step, hint
from designer.editor.catalogue import BLANK_RULE
from designer.editor.drafts import kind_of, objects, strings, text, title_of
from designer.editor.panel.calling import agent_inputs, agent_picker
from designer.editor.panel.controls import Control, Option, choosing
from designer.editor.panel.deliverables import content_control, template_control
from designer.editor.panel.examples import examples_control
from designer.editor.panel.mcp import McpControls
from designer.editor.panel.requests import preview_of
from designer.editor.panel.surroundings import Surroundings, choices_of
from designer.editor.words import COMPARISONS, word_for
from designer.files.describe import is_table
from designer.files.library import kept_files
from designer.models import Credential
from designer.models.agents import AgentJson

_YES_OR_NO: dict[Any, str] = {True: "Yes", False: "No"}
_NOUNS = {"columns": "column", "fields": "field", "values": "value", "operations": "operation"}


def _members(annotation: Any) -> list[Any]:
    """The types that an annotation allows, with unions and constraints unwrapped."""
    if get_origin(annotation) is Annotated:
        return _members(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for side in get_args(annotation) for member in _members(side) if member is not NoneType]
    return [annotation]


def _parts_in(annotation: Any) -> list[type[Part]]:
    inner = _members(get_args(annotation)[0]) if get_origin(annotation) is list else []
    return [kind for kind in inner if isinstance(kind, type) and issubclass(kind, Part)]


def _tag_of(kind: type[Part]) -> str:
    return str(get_args(kind.model_fields["op"].annotation)[0])


def _promises(chosen: Any) -> list[Option]:
    """The usual ones, and any other that the document has."""
    own = chosen.get("agreement", 0.95) if isinstance(chosen, dict) else None
    promises = {share: {"agreement": share} for share in (0.9, 0.95, 0.98, 0.99)}
    promises |= {own: chosen} if isinstance(own, float) else {}
    return [
        Option(None, "Off: the model answers every row"),
        *(Option(value, f"On: at least {share * 100:g}% agree") for share, value in sorted(promises.items())),
    ]


class Form:
    def __init__(self, around: Surroundings) -> None:
        self.around = around
        self._mcp = McpControls(around.step)

    def controls(self, kind: type[Part], values: AgentJson, place: Place = ()) -> list[Control]:
        """One for each setting that has a title, and one to remove each setting that doesn't exist."""
        fields = {info.alias or name: info for name, info in kind.model_fields.items()}
        made = []
        for name, info in fields.items():
            other, wanted = hint(info, "only_with") or ("", [])
            if info.title and (not other or values.get(other) in wanted or values.get(name)):
                made.append(self._control(info, (*place, name), values))
        unknown = [name for name in values if name not in fields and name not in kind.model_fields]
        return [each for each in made if each.widget] + [Control("unknown", (*place, name), name) for name in unknown]

    def _control(self, info: FieldInfo, place: Place, values: AgentJson) -> Control:
        hints = ("needed", "advanced", "references", "followed")
        flags: dict[str, Any] = {name: bool(hint(info, name)) for name in hints}
        value = values.get(str(place[-1]), info.default)
        control = Control("text", place, info.title or "", value, info.description or "", **flags)
        control = replace(control, suggestions=self.around.columns_for(place) or self.around.choices_for(place))
        return self._by_hint(control, hint(info, "editor")) or self._by_type(control, info)

    def _by_hint(self, control: Control, editor: str | None) -> Control | None:
        match editor:
            case "prompt":
                return replace(control, widget="textarea")
            case "json":
                value = control.value
                shown = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
                return replace(control, widget="textarea", value=shown)
            case "line":
                return replace(control, value=", ".join(strings(control.value)))
            case "address":
                return replace(control, widget="address")
            case "named":
                pairs = [*(control.value.items() if isinstance(control.value, dict) else ()), ("", "")]
                return replace(control, widget="named", value=pairs)
            case "tables":
                return self._tables(control)
            case "mcp":
                return self._mcp.control(control)
            case "credential":
                saved = Credential.objects.usable_by(self.around.user)
                options = [Option("", "None"), *(Option(each.name, f"{each.name} ({each.hosts})") for each in saved)]
                return choosing(control, options, "credential")
            case "content":
                return content_control(control, self.around)
            case "template":
                return template_control(control, self.around)
            case "learn":
                return choosing(control, _promises(control.value))
            case "formula":
                return replace(control, widget="formula")
            case "model":
                return replace(control, suggestions=model_choices(), placeholder="The default model")
            case "column_names":
                return replace(control, widget="lines", reads="lines")
            case "source":
                return self._source(control)
            case "optional_source":
                return self._source(control, Option("", "None"))
            case "examples":
                return examples_control(control, lambda table: self._source(table, Option("", "No table")))
            case "rows":
                return self._source(control, Option("", "No table: run once"))
            case "documents":
                return self._documents(control)
            case "agent":
                return agent_picker(control, self.around)
            case "agent_inputs":
                return agent_inputs(control, self.around)
            case "step":
                return self._step(control)
            case "paths":
                paths = objects(control.value)
                cards = [self._path(path, (*control.place, n), n == len(paths) - 1) for n, path in enumerate(paths)]
                return replace(control, widget="paths", children=cards)
        return None

    def _by_type(self, control: Control, info: FieldInfo) -> Control:
        members = _members(info.annotation)
        first, origin = members[0], get_origin(members[0])
        if kinds := _parts_in(first):
            return self._list(control, kinds)
        if isinstance(first, type) and issubclass(first, Part):
            values = control.value if isinstance(control.value, dict) else {}
            return replace(control, widget="folded", children=self.controls(first, values, control.place))
        if origin is list:
            return replace(control, widget="lines", reads="lines")
        if origin is dict:
            pairs = [*(control.value.items() if isinstance(control.value, dict) else ()), ("", "")]
            return replace(control, widget="pairs", reads="pairs", value=pairs)
        if members == [bool]:
            return replace(control, widget="checkbox", reads="checkbox")
        if origin is Literal and len(members) == 1:
            return choosing(control, (Option(value, word_for(value)) for value in get_args(first)))
        if members == [str]:
            return replace(control, widget="textarea" if control.label == "Description" else "text")
        placeholder = "" if info.default is None else str(info.default)
        reads = "integer" if members == [int] else "number" if set(members) <= {int, float} else "scalar"
        return replace(control, reads=reads, placeholder=placeholder)

    def _list(self, control: Control, kinds: list[type[Part]]) -> Control:
        tagged = {_tag_of(kind): kind for kind in kinds} if len(kinds) > 1 else {}
        cards = []
        for index, item in enumerate(objects(control.value)):
            place, tag = (*control.place, index), text(item.get("op"))
            kind = tagged.get(tag) if tagged else kinds[0]
            children = self.controls(kind, item, place) if kind else []
            cards.append(Control("card", place, word_for(tag), children=children))
        noun = _NOUNS.get(control.setting, "item")
        blanks = [Option({"op": tag}, word_for(tag)) for tag in tagged] or [Option({}, noun)]
        return replace(control, widget="list", children=cards, options=blanks, extra={"noun": noun})

    def _source(self, control: Control, *leading: Option) -> Control:
        around = self.around
        options = [Option(each.reference, each.label, each.group) for each in around.offers if each.holds != "value"]
        kept = [*around.files(control.value), *filter(is_table, kept_files(around.user)[:50])]
        options += [Option(str(file.pk), file.name, "Documents") for file in dict.fromkeys(kept)]
        if around.step.get("tool_of") and len(control.place) == 1 and not leading:
            options.insert(0, Option("", "The agent chooses"))
        extra = {"sample": around.sample_of(control.value), "input": around.input_behind(control.value)}
        return choosing(replace(control, extra=extra), [*leading, *options], "source")

    def _tables(self, control: Control) -> Control:
        named = [*(control.value.items() if isinstance(control.value, dict) else ()), ("", "")]
        rows = [self._source(Control("", control.place, name, table), Option("", "No table")) for name, table in named]
        return replace(control, widget="tables", children=rows)

    def _documents(self, control: Control) -> Control:
        chosen = strings(control.value)
        labels = {value: value for value in chosen if "{{" in value}
        labels |= {offer.reference: offer.label for offer in self.around.offers if offer.holds == "file"}
        options = [Option(value, label, selected=value in chosen) for value, label in labels.items()]
        extra = {"kept": [value for value in chosen if value not in labels]}
        return replace(control, widget="documents", reads="checked", options=options, extra=extra)

    def _step(self, control: Control) -> Control:
        around = self.around
        if around.step:
            steps = [step for step in around.upstream if kind_of(step).redoes_drafts]
        else:
            steps = [step for step in around.steps.values() if kind_of(step).formats and not step.get("tool_of")]
        return choosing(control, [Option("", "Choose…"), *(Option(step["id"], title_of(step)) for step in steps)])

    def _path(self, path: AgentJson, place: Place, is_last: bool) -> Control:
        children = [Control("text", (*place, "name"), "Path name", path.get("name"), reads="path-name")]
        if isinstance(rule := path.get("when"), dict):
            mode = "rule"
            children.append(self._rules(rule, (*place, "when")))
        elif path.get("description") or not is_last:
            mode = "model"
            when = path.get("description")
            children.append(Control("textarea", (*place, "description"), "Take it when", when, references=True))
        else:
            mode = "otherwise"
        return Control("path", place, children=children, extra={"mode": mode, "is_last": is_last})

    def _rules(self, rule: AgentJson, place: Place) -> Control:
        joint = next((name for name in ("all", "any") if isinstance(rule.get(name), list)), "")
        if not joint:
            return Control("rules", place, children=[self._comparison(rule, place)])
        rows = [
            (self._rules if "all" in inner or "any" in inner else self._comparison)(inner, (*place, joint, index))
            for index, inner in enumerate(objects(rule[joint]))
        ]
        return Control("rules", place, value=joint, children=rows)

    def _comparison(self, rule: AgentJson, place: Place) -> Control:
        rule = BLANK_RULE | {"op": None} | rule
        offers = self.around.offers
        values = [Option(offer.reference, offer.label, offer.group) for offer in offers]
        row = [
            choosing(Control("", (*place, "left"), "Field", rule["left"]), values),
            choosing(
                Control("", (*place, "op"), "Comparison", rule["op"]), map(Option, COMPARISONS, COMPARISONS.values())
            ),
        ]
        if rule["op"] not in ("empty", "not_empty"):
            choices = choices_of(self.around.account.value(text(rule["left"])))
            right = Control("text", (*place, "right"), "Value", rule["right"], reads="scalar", references=True)
            fixed = choices and rule["op"] in ("==", "!=") and "{{" not in text(rule["right"])
            options = [Option(choice, _YES_OR_NO.get(choice, choice)) for choice in choices]
            row.append(choosing(right, options) if fixed else replace(right, placeholder="Value"))
        return Control("comparison", place, children=row)


def step_controls(kind: type[Step], around: Surroundings) -> list[Control]:
    """Needed settings first. In a tool node, one that is left empty is the agent's to fill."""
    controls = sorted(Form(around).controls(kind, around.step), key=lambda control: not control.needed)
    if kind.edited_as("address"):
        controls.append(Control("request", ("request",), value=preview_of(around)))
    paths = objects(around.step.get("paths"))
    if paths and all("when" in path for path in paths[:-1]):
        # Rules alone decide, so the model's prompt is of no use yet.
        controls = [replace(each, advanced=True) if each.setting == "prompt" else each for each in controls]
    if around.step.get("tool_of"):
        return [replace(each, placeholder="Empty: the agent decides") if each.needed else each for each in controls]
    return [each for each in controls if each.setting not in kind.edited_as("tool_only")]
