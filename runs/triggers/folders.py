"""Watched folders. The database knows each file, so it is taken once, whoever looks and however often.

Folders are polled: file system events are lost during downtime, and network shares send none.
"""

from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.timezone import now

from designer.errors import UserError
from designer.files.library import discard
from designer.files.store import store
from designer.models import Revision, StoredFile
from designer.wording import counted
from runs.engine.perform import explain
from runs.models import Run, Trigger, WatchedFile
from runs.triggers.disk import Found, StillChanging, copy_of, files_in_folder, fits, name_fitting_both, open_for_writing
from runs.triggers.history import add_line, record, set_outcome
from runs.triggers.starting import ready_revision, start_for

MOST_RUNS_AT_ONCE = 4  # of one folder, so that a thousand files don't hold up other people's runs
CLAIM = timedelta(seconds=20)
_KEYS_A_QUERY = 500
State = WatchedFile.State


def look_at_folders() -> None:
    for trigger in Trigger.objects.filter(kind=Trigger.Kind.FOLDER, paused=False).select_related("owner"):
        try:
            look_at(trigger)
        except Exception as error:
            reason = explain(error)
            if Trigger.objects.filter(pk=trigger.pk).exclude(blocked=True, last_error=reason).exists():
                record(trigger, "Folder", error=reason, blocked=True)


def look_at(trigger: Trigger) -> None:
    """Raises what holds up every file. They then wait until it is mended."""
    present = files_in_folder(trigger.path, trigger.pattern)
    waiting = _bring_up_to_date(trigger, present)
    if ready := [known for known in waiting if known.due_at <= now()]:
        revision, _ = ready_revision(trigger)
        room = MOST_RUNS_AT_ONCE - Run.objects.filter(firings__trigger=trigger, status__in=Run.ACTIVE).count()
        being_written = cache(open_for_writing)
        for known in ready:
            if room <= 0:
                break
            if str(present[known.key].path) in being_written():
                _unchanged(known).update(due_at=now() + _quiet_time())
            # Putting it off is the claim, which only spares others the copying: the run's key makes it happen once.
            elif _unchanged(known).filter(due_at=known.due_at).update(due_at=now() + CLAIM):
                room -= _take(trigger, revision, known, present)
    if trigger.blocked and (ready or not waiting):
        set_outcome(trigger, None)


def _quiet_time() -> timedelta:
    return timedelta(seconds=settings.WATCH_QUIET_SECONDS)


def _unchanged(known: WatchedFile) -> QuerySet[WatchedFile]:
    return WatchedFile.objects.filter(pk=known.pk, stamp=known.stamp, state=known.state, turn=known.turn)


def _known_files(trigger: Trigger, keys: list[str]) -> dict[str, WatchedFile]:
    groups = (keys[start : start + _KEYS_A_QUERY] for start in range(0, len(keys), _KEYS_A_QUERY))
    return {known.key: known for group in groups for known in trigger.watched.filter(key__in=group)}


def _bring_up_to_date(trigger: Trigger, present: dict[str, Found]) -> list[WatchedFile]:
    """A file's quiet time counts from when we saw it change, since a copy can carry any modification time."""
    known_files, due_at = _known_files(trigger, list(present)), now() + _quiet_time()
    new = [file for key, file in present.items() if key not in known_files]
    fresh = [WatchedFile(trigger=trigger, key=file.key, stamp=file.stamp, due_at=due_at) for file in new]
    WatchedFile.objects.bulk_create(fresh, ignore_conflicts=True)
    for key, known in known_files.items():
        if known.stamp != present[key].stamp:
            _unchanged(known).update(stamp=present[key].stamp, state=State.WAITING, due_at=due_at)
    waiting = {}
    for known in trigger.watched.filter(state__in=(State.WAITING, State.REFUSED)):
        if known.key not in present:  # with no stamp, it waits anew if it comes back
            _unchanged(known).update(stamp="", state=State.PASSED, insisted=False)
        elif known.state == State.WAITING and known.stamp == present[known.key].stamp:
            waiting[known.key] = known
    return [waiting[key] for key in present if key in waiting]


def _take(trigger: Trigger, revision: Revision, known: WatchedFile, present: dict[str, Found]) -> bool:
    """Whether it started a run."""
    file, stored = present[known.key], None
    if not file.size:
        _conclude(trigger, known, file, State.PASSED, note="It is empty, and will be taken once it has content.")
        return False
    try:
        with copy_of(file) as copy:
            stored = store(copy, file.name, owner=trigger.owner, kind=StoredFile.Kind.INPUT)
        if repeat := _why_a_repeat(known, stored.sha256, present):
            _conclude(trigger, known, file, State.PASSED, sha256=stored.sha256, note=repeat)
            return False
        key = f"{known.pk}:{known.turn}:{stored.sha256}"
        run = start_for(trigger, revision, {trigger.input: stored.ref}, key)
    except StillChanging:
        _unchanged(known).update(due_at=now() + _quiet_time())
        return False
    except UserError as error:
        reason = str(error) if file.name in str(error) else f"{file.name}: {error}"
        _conclude(trigger, known, file, State.REFUSED, error=reason)
        return False
    finally:
        if stored and not stored.runs.exists():
            discard(stored)
    note = "It has changed since it was last taken." if known.sha256 not in ("", stored.sha256) else ""
    if twin := next((each for each in _others_on_its_folder(trigger) if fits(file.name, each.pattern)), None):
        note = f"{note} It also fits {_named_for(trigger, twin)}, which starts a run of its own.".strip()
    _conclude(trigger, known, file, State.TAKEN, sha256=stored.sha256, run=run, note=note)
    return True


def _others_on_its_folder(trigger: Trigger) -> QuerySet[Trigger]:
    return trigger.agent.triggers.filter(kind=Trigger.Kind.FOLDER, path=trigger.path, paused=False).exclude(
        pk=trigger.pk
    )


def _named_for(reader: Trigger, other: Trigger) -> str:
    """The name of someone else's trigger may not be for the reader's owner to see."""
    if other.owner_id != reader.owner_id:
        return "another person's trigger of this agent"
    return f"“{other.name}”" if other.name else f"the trigger for {other.pattern}"


def overlap_warning(trigger: Trigger) -> str:
    """If a file could fit another trigger of the same agent too. That may be meant, since their inputs can differ."""
    for other in _others_on_its_folder(trigger) if trigger.kind == Trigger.Kind.FOLDER and not trigger.paused else ():
        if name := name_fitting_both(trigger.pattern, other.pattern):
            twin = _named_for(trigger, other)
            return f"A file such as {name} also fits {twin}, and would get two runs. To avoid that, narrow a pattern."
    return ""


def _why_a_repeat(known: WatchedFile, sha256: str, present: dict[str, Found]) -> str:
    if known.insisted:
        return ""
    if known.sha256 == sha256:
        return "It has the same name and content as before, so it was not taken again."
    alike = known.trigger.watched.filter(settled_stamp=known.stamp, sha256__in=(sha256, "")).exclude(pk=known.pk)
    gone = [each for each in alike if each.key not in present or present[each.key].stamp != known.stamp]
    return "It was here before under another name, so it was not taken." if gone else ""


@transaction.atomic
def _conclude(
    trigger: Trigger, known: WatchedFile, file: Found, state: WatchedFile.State, *, sha256: str = "", **line: Any
) -> None:
    """Only the first to get here writes the history. A file that has changed meanwhile goes on waiting."""
    this = WatchedFile.objects.filter(pk=known.pk)
    if not this.filter(turn=known.turn).update(turn=known.turn + 1, insisted=False):
        return
    if sha256:
        this.update(sha256=sha256, settled_stamp=known.stamp)
    this.filter(stamp=known.stamp).update(state=state)
    if state == State.PASSED:
        add_line(trigger, what=file.name, watched=known, **line)
    else:
        record(trigger, file.name, watched=known, **line)


def begin_watching(trigger: Trigger, *, existing: bool, before: tuple[str, str]) -> None:
    """Settles what becomes of the files that are there already. `before` is the path and pattern that it had."""
    present = files_in_folder(trigger.path, trigger.pattern)
    if existing:
        take_again(trigger.watched.filter(state=State.PASSED, turn=0))
        return
    known_files = _known_files(trigger, list(present))
    # What arrived while it was paused, or no worker ran, is still to be taken.
    watched = files_in_folder(*before) if before[0] == trigger.path else {}
    old = [file for key, file in present.items() if key not in known_files and key not in watched]
    passed = [
        WatchedFile(trigger=trigger, key=file.key, stamp=file.stamp, settled_stamp=file.stamp, state=State.PASSED)
        for file in old
    ]
    WatchedFile.objects.bulk_create(passed, ignore_conflicts=True)
    if old:
        note = f"Left alone: {counted(len(old), 'file')} that the folder held already. Edit it to have them taken."
        add_line(trigger, what="Folder", note=note)


def take_again(files: QuerySet[WatchedFile]) -> int:
    """Of those that were refused or passed over. One that started a run is run again from that run's page."""
    return files.filter(state__in=(State.REFUSED, State.PASSED)).update(
        state=State.WAITING, insisted=True, due_at=now()
    )
