"""What must hold before a model is asked: one that is up to the job, and a message of a sensible size."""

from designer.errors import UserError
from designer.fields import storable
from designer.llm.connections import find_model
from designer.llm.target import Target

MOST_CHARACTERS = 20_000


def chat_model() -> Target:
    """The default model. Nothing is downloaded or asked."""
    target = find_model()
    if target.model.small:
        raise UserError(
            f"The small demo model ({target.model.name}) is too small to build agents in chat. "
            "Connect a larger model on the Settings page."
        )
    return target


def checked_message(message: str) -> str:
    message = storable(message.replace("\r\n", "\n").strip())
    if not message:
        raise UserError("Write what the agent should do, or what should change.")
    if len(message) > MOST_CHARACTERS:
        raise UserError(f"A message holds {MOST_CHARACTERS:,} characters at most. Attach long text as a file.")
    return message
