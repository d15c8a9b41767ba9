"""A called agent as a tool: the inputs that its node leaves empty are the tool's parameters."""

from designer.definition.document import Input
from designer.definition.references import Reference
from designer.definition.steps.run_agent import RunAgent
from designer.definition.values import files_in
from designer.llm.types import Json, Tool, strict_object
from runs.steps.contract.context import StepContext
from runs.steps.contract.tools import Offer


async def tools(step: RunAgent, ctx: StepContext) -> list[Offer]:
    agent = await ctx.calls.agent(step.callee)
    open_inputs = {item.name: item for item in agent.inputs if item.name not in step.filled_inputs}
    at_hand = files_in([ctx.look_up(Reference(item.name)) for item in ctx.agent.inputs])
    names = [file.name for file in at_hand]
    ids = {file.name: file.id for file in at_hand if names.count(file.name) == 1}

    def with_ids(value: object) -> object:
        """Models often give a file's name for its id."""
        if isinstance(value, list):
            return list(map(with_ids, value))
        return ids.get(value, value) if isinstance(value, str) else value

    def settings(arguments: Json) -> Json:
        given = {
            name: with_ids(value) if open_inputs[name].holds_files else value
            for name, value in arguments.items()
            if name in open_inputs and value is not None
        }
        return {"inputs": given | step.filled_inputs}

    gives = "; ".join(f"{output.name}: {output.description}".removesuffix(": ") for output in agent.outputs)
    words = [step.name and f"{step.name}.", f"Runs the agent “{agent.name}”.", agent.description, f"It gives {gives}"]
    parameters = strict_object({name: _parameter(item) for name, item in open_inputs.items()})
    return [Offer(Tool(step.id, " ".join(filter(None, words)), parameters), settings)]


def _parameter(item: Input) -> Json:
    kind = {"text": "string", "file": "string", "files": "array"}.get(item.type, item.type)
    optional = not item.must_be_given
    about = [item.description, {"file": "The id of a file.", "files": "Ids of files."}.get(item.type, "")]
    return {
        "type": [kind, "null"] if optional else kind,
        "description": " ".join(filter(None, [*about, "May be null." * optional])),
    } | ({"items": {"type": "string"}} if item.type == "files" else {})
