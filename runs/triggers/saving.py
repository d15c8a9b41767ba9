"""Making, changing and deleting a trigger, for its page and for the API."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.utils.timezone import now

from designer.definition.base import Problem
from designer.definition.checker import runnable
from designer.definition.parsing import Invalid
from designer.definition.values import encode, files_in
from designer.encryption import digest
from designer.errors import UserError
from designer.fields import storable
from runs.engine.uploads import discard_unused
from runs.models import Trigger
from runs.steps.contract.results import RunOptions
from runs.steps.contract.texts import plain_text
from runs.triggers import callbacks, disk, folders, webhooks
from runs.triggers.rules import check_not_archived
from runs.triggers.starting import check_receiving_input, read_saved_inputs, receiving_inputs, saved_inputs

Kind = Trigger.Kind
_SECRET_FIELDS = ["sha256", "hint", "encrypted_secret", "encrypted_old_secret", "rotated_at"]
_CHOSEN_FIELDS = ["name", "input", "arguments", "summary", "path", "pattern", "events", "encrypted_url"]


@dataclass(frozen=True)
class Chosen:
    """What a person chose. Each kind of trigger reads its own part."""

    name: str = ""
    input: str = ""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    options: RunOptions = field(default_factory=RunOptions)
    path: str = ""
    pattern: str = ""
    existing: bool = False
    url: str = ""
    events: list[str] = field(default_factory=list)


@contextmanager
def _about(setting: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise Invalid(Problem((setting,), str(error))) from None


def save_trigger(trigger: Trigger, chosen: Chosen) -> str:
    """Returns a new trigger's secret, if its kind has one. Raises Invalid, with nothing saved."""
    check_not_archived(trigger.agent)
    is_new, watched_before = trigger._state.adding, (trigger.path, trigger.pattern)
    trigger.name = storable(chosen.name).strip()
    if trigger.kind == Kind.CALLBACK:
        _choose_address(trigger, chosen)
    else:
        _choose_inputs(trigger, chosen)
    if trigger.kind == Kind.FOLDER:
        _choose_folder(trigger, chosen)
    secret = _new_secret(trigger) if is_new else ""
    trigger.edited_at, trigger.last_error, trigger.blocked = now(), None, False
    changed = [*_CHOSEN_FIELDS, "edited_at", "last_error", "blocked", *(["hint"] if chosen.url else [])]
    with transaction.atomic():
        # Only what was chosen, since workers and requests write the other fields meanwhile.
        trigger.save(force_insert=is_new, update_fields=None if is_new else changed)
        trigger.files.set([file.id for file in files_in(saved_inputs(trigger))])  # type: ignore[misc]
        if trigger.kind == Kind.FOLDER and (chosen.existing or watched_before != (trigger.path, trigger.pattern)):
            with _about("path"):
                folders.begin_watching(trigger, existing=chosen.existing, before=watched_before)
    return secret


def _choose_inputs(trigger: Trigger, chosen: Chosen) -> None:
    assert trigger.agent.revision
    agent = runnable(trigger.agent.revision.definition)
    trigger.input, able = chosen.input, receiving_inputs(agent, trigger.kind)
    if trigger.kind == Kind.FOLDER and not chosen.input and len(able) == 1:
        trigger.input = able[0].name
    with _about("input"):
        check_receiving_input(agent, trigger)
    values = read_saved_inputs(agent, trigger, chosen.inputs)
    trigger.arguments = {"inputs": encode(values), "options": asdict(chosen.options)}
    trigger.summary = ", ".join(f"{name}: {plain_text(value)[:60]}" for name, value in values.items())


def _choose_folder(trigger: Trigger, chosen: Chosen) -> None:
    with _about("pattern"):
        trigger.pattern = storable(chosen.pattern).strip()
        for part in disk.patterns_in(trigger.pattern):
            if "/" in part:
                raise UserError(f"“{part}” would match no file. Give only names here, and the subfolder as the folder.")
            if part.startswith("."):
                raise UserError(f"“{part}” would match no file. Write *{part} for names that end that way.")
            if re.search(r"\*\.\w+\s+\*\.", part):
                raise UserError(f"“{part}” would be read as one name. Put a comma between the patterns.")
    with _about("path"):
        if not chosen.path.strip():
            raise UserError("Name the folder to watch.")
        trigger.path = disk.relative_path(chosen.path.strip())
        others = trigger.agent.triggers.filter(kind=Kind.FOLDER, path=trigger.path).exclude(pk=trigger.pk)
        if any(disk.patterns_overlap(other.pattern, trigger.pattern) for other in others):
            raise UserError("This agent watches that folder already, and a second trigger would run its files twice.")


def _choose_address(trigger: Trigger, chosen: Chosen) -> None:
    with _about("events"):
        if not chosen.events:
            raise UserError("Choose when to call.")
        trigger.events = [event for event in callbacks.EVENTS if event in chosen.events]
    with _about("url"):
        if chosen.url or not trigger.encrypted_url:
            callbacks.set_address(trigger, chosen.url)
            last_part = urlsplit(chosen.url.strip()).path.rpartition("/")[2]
            if trigger.agent.triggers.filter(sha256=digest(last_part)).exists():
                raise UserError("That is this agent's own webhook, so each run would start another without end.")


def _new_secret(trigger: Trigger) -> str:
    if trigger.kind == Kind.FOLDER:
        return ""
    return webhooks.give_new_address(trigger) if trigger.kind == Kind.WEBHOOK else callbacks.give_new_secret(trigger)


def rotate(trigger: Trigger) -> str:
    if not (secret := _new_secret(trigger)):
        raise UserError("A watched folder has no secret.")
    trigger.rotated_at = now()
    trigger.save(update_fields=_SECRET_FIELDS)
    return secret


def set_paused(trigger: Trigger, paused: bool) -> None:
    trigger.paused = paused
    trigger.save(update_fields=["paused"])


def delete_with_files(trigger: Trigger) -> None:
    files = list(trigger.files.all())
    trigger.delete()
    discard_unused(files)
