"""What must hold before a model is asked: one that is up to the job, and a message of a sensible size."""

from designer.connections.finding import find_model
from designer.errors import UserError
from designer.fields import storable
from designer.llm.local.catalog import local_state
from designer.llm.target import Target
from designer.llm.types import Model

MOST_CHARACTERS = 20_000


def chat_model() -> Target:
    """The default model. Nothing is downloaded or asked."""
    target = find_model()
    refuse_small(target.model)
    if target.is_local and not local_state().downloaded:
        # A download that fails falls back on the demo model, so the chat never starts one.
        raise UserError(
            f"No model is connected, {target.model.name} has not been downloaded yet, and the small demo model is "
            "too small to build agents in chat. Connect a model on the Settings page, or run an example first to "
            "download this one."
        )
    return target


def refuse_small(model: Model) -> None:
    if model.small:
        raise UserError(
            f"{model.name} is too small to build agents in chat. Connect a larger model on the Settings page."
        )


def checked_message(message: str) -> str:
    message = storable(message.replace("\r\n", "\n").strip())
    if not message:
        raise UserError("Write what the agent should do, or what should change.")
    if len(message) > MOST_CHARACTERS:
        raise UserError(f"A message holds {MOST_CHARACTERS:,} characters at most. Attach long text as a file.")
    return message
