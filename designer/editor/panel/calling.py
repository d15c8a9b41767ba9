"""The controls of a step that runs another agent: which one, and a field for each of its inputs."""

from dataclasses import replace

from designer.definition.document import Input
from designer.editor.callees import callable_by
from designer.editor.drafts import text
from designer.editor.panel.controls import Control, Option, choosing
from designer.editor.panel.surroundings import Surroundings
from designer.editor.words import word_for


def agent_picker(control: Control, around: Surroundings) -> Control:
    others = callable_by(around.user).exclude(pk=around.agent_id) if around.agent_id else callable_by(around.user)
    options = [Option(str(agent.pk), agent.name) for agent in others.defer("draft", "revision__definition")]
    chosen, called = text(control.value), around.called
    agent_id, _, number = chosen.partition("@")
    if chosen and all(option.value != chosen for option in options):
        name = called.name if called else "An agent that can't be run"
        options.insert(0, Option(chosen, f"{name}, revision {number}" if number and called else name))
    about = f"Revision {number} runs, whatever is saved later." if number else control.help
    extra = {"id": agent_id, "outputs": called.outputs} if called else {}
    return choosing(replace(control, help=about, extra=extra), options, "agent")


def agent_inputs(control: Control, around: Surroundings) -> Control:
    given = control.value if isinstance(control.value, dict) else {}
    items = around.called.inputs if around.called else []
    fields = [_field(control, item, given.get(item.name), bool(around.step.get("tool_of"))) for item in items]
    known = {item.name for item in items}
    others = [name for name in given if name not in known]
    for name in others:
        place = (*control.place, name)
        is_left_over = around.called and name.partition(".")[0] not in known
        fields.append(Control("unknown" if is_left_over else "text", place, name, given[name], references=True))
    return replace(control, widget="agent_inputs", children=fields)


def _field(control: Control, item: Input, value: object, is_tool: bool) -> Control:
    if is_tool:
        empty = "Empty: the agent decides"
    elif item.has_default:
        empty = "Empty: its default"
    else:
        empty = "" if item.required else "Optional"
    about = f"{word_for(item.type)}. {item.description}".strip()
    return Control("text", (*control.place, item.name), item.name, value, about, references=True, placeholder=empty)
