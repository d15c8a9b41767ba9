"""The checker's cautions, as warnings of a run that reached them."""

from designer.definition.base import Caution
from designer.definition.checker import cautions_with_files
from runs.engine.preflight import Preflight
from runs.engine.state import RunState

_REACHED = ("completed", "failed")


def cautions_reached(state: RunState) -> list[str]:
    """Worked out afresh and not saved with a step's result, which a later revision may take over."""
    agent = state.agent

    def step_of(caution: Caution) -> str:
        kind, which = caution.place[:2]
        return agent.outputs[int(which)].source if kind == "outputs" else str(which)

    def was_reached(caution: Caution) -> bool:
        if result := state.scope.results.get(step_of(caution)):
            return caution.path in ("", result.data.get("path"))
        return not caution.path and state.run.steps.get(step_of(caution)) in _REACHED

    found = cautions_with_files(agent, Preflight(agent, state.options, state.files, state.scope).table)
    told = (
        f"In the step “{agent.steps_by_id[step_of(each)].label}”: {each.message}" for each in found if was_reached(each)
    )
    return list(dict.fromkeys(told))
