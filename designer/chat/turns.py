"""The stored conversation. A thread answers each message, and pages read its progress from the database."""

import logging
import threading
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.timezone import now

from designer.chat.context import as_evidence
from designer.chat.proposals import offer
from designer.chat.work import Work, awaited
from designer.editor.changes import describe_changes
from designer.errors import Conflict
from designer.fields import storable
from designer.llm.types import Json
from designer.models import Agent, ChatTurn, StoredFile
from designer.models.agents import AgentJson

logger = logging.getLogger(__name__)
Status, Decision = ChatTurn.Status, ChatTurn.Decision

TICK_SECONDS = 0.1
_HEARTBEAT_SECONDS = 2
_PRESUMED_DEAD = timedelta(seconds=20)
_TURNS_REMEMBERED = 30
_OUTCOMES: dict[str, str] = {
    Decision.OPEN: "is not applied yet, but the draft that you see includes it",
    Decision.APPLIED: "was applied, unless the draft that you see shows that it was undone",
    Decision.DISCARDED: "was discarded",
}


@dataclass(frozen=True)
class Evidence:
    title: str
    url: str
    text: str


def chat_url(agent: Agent) -> str:
    return f"{reverse('agent-edit', args=[agent.pk])}?chat=1"


def turns_of(agent: Agent, user: User) -> QuerySet[ChatTurn]:
    """Each editor has their own conversation, since it may quote runs and files that only they can see."""
    turns = agent.chat_turns.filter(author=user)
    if (dead := turns.filter(status=Status.RUNNING, alive_at__lt=now() - _PRESUMED_DEAD)).exists():
        dead.update(status=Status.FAILED, error="Branchline was stopped during this reply. The draft is unchanged.")
    return turns


def latest(turns: QuerySet[ChatTurn], count: int) -> list[ChatTurn]:
    """Oldest first, and without their documents, which may be large."""
    return list(turns.defer("base", "proposal").prefetch_related("attachments").reverse()[:count])[::-1]


def start_turn(
    agent: Agent,
    user: User,
    message: str,
    files: Iterable[StoredFile] = (),
    evidence: Evidence | None = None,
    *,
    reply: str = "",
) -> ChatTurn:
    """Returns at once, while the model answers. With `reply`, that is the answer and no model is asked."""
    turn = ChatTurn(agent=agent, author=user, message=message, base=agent.draft, activity="Thinking…")
    turn.evidence = evidence and {name: storable(value) for name, value in asdict(evidence).items()}
    if reply:
        turn.status, turn.log = Status.DONE, [("text", reply)]
    busy = Conflict("The chat is still answering your last message. Wait for it, or stop it.")
    turns = turns_of(agent, user)
    try:
        with transaction.atomic():
            if turns.filter(status=Status.RUNNING).exists():
                raise busy
            turn.save()
            turn.attachments.add(*files)
    except IntegrityError:
        raise busy from None
    if not reply:
        # A message about an open proposal goes on from it.
        pending = turns.filter(decision=Decision.OPEN).last()
        start = pending and offer(pending.base, pending.proposal, agent.draft).document
        if pending and not start:
            turns.filter(pk=pending.pk).update(decision=Decision.DISCARDED)
        arguments = (turn, start or agent.draft, latest(turns.filter(pk__lte=turn.pk), _TURNS_REMEMBERED))
        transaction.on_commit(threading.Thread(target=_follow, args=arguments, name="chat", daemon=True).start)
    return turn


@transaction.atomic
def open_proposal(turn: ChatTurn) -> None:
    """Makes this turn's proposal the one that waits for a decision."""
    turns = ChatTurn.objects.filter(agent=turn.agent_id, author=turn.author_id)
    turns.filter(decision=Decision.OPEN).update(decision=Decision.REPLACED)
    turns.filter(pk=turn.pk).update(decision=Decision.OPEN)


def _messages(turns: list[ChatTurn]) -> list[Json]:
    """The conversation as the model is told it. The draft stands for the earlier tool calls."""
    messages, outcome = [], ""
    for turn in turns:
        names = ", ".join(file.name for file in turn.attachments.all())
        parts = [outcome, turn.message, names and f"Attached: {names}"]
        if turn.evidence:
            parts.append(as_evidence(f"{turn.evidence['title']}\n{turn.evidence['text']}"))
        said = [words for kind, words in turn.log if kind == "text" and turn.status == Status.DONE]
        messages.append({"role": "user", "content": "\n\n".join(filter(None, parts))})
        messages.append({"role": "assistant", "content": said[-1] if said else f"(No reply: {turn.status}.)"})
        outcome = f"(Your last proposal {_OUTCOMES[turn.decision]}.)" if turn.decision in _OUTCOMES else ""
    return messages[:-1]


def _answer(work: Work, user: User, turns: list[ChatTurn]) -> None:
    try:
        from designer.chat.builder import answer

        *history, last = _messages(turns)
        attached = [str(file.pk) for turn in reversed(turns) for file in turn.attachments.all()]
        answer(work, last["content"], user, history, attached)
    except Exception:
        logger.exception("The chat failed.")
        work.error = "Something went wrong in Branchline; its log has the details. The draft is unchanged."
    finally:
        connection.close()


@awaited()
def _follow(turn: ChatTurn, start: AgentJson, turns: list[ChatTurn]) -> None:
    """Saves the answer as it grows, from a second thread so that neither a slow file nor the database holds it up."""
    work = Work(start)
    answering = threading.Thread(target=_answer, args=(work, turn.author, turns), daemon=True)
    answering.start()
    held = ChatTurn.objects.filter(pk=turn.pk, status=Status.RUNNING)
    saved: dict[str, Any] = {"status": Status.RUNNING, "proposal": start}
    saved_at = time.monotonic()
    while saved["status"] == Status.RUNNING:
        answering.join(TICK_SECONDS)
        try:
            if not held.filter(stop_requested=False).exists():
                work.stop.set()
                answering.join(1)
            progress = _progress(work, finished=not answering.is_alive())
            news = {name: value for name, value in progress.items() if value != saved.get(name)}
            if "proposal" in news:
                changes = describe_changes(turn.base, news["proposal"], turn.author)
                news["changes"] = [change.words for change in changes]
            if news or time.monotonic() - saved_at > _HEARTBEAT_SECONDS:
                with transaction.atomic():
                    if held.update(**news, alive_at=now()) and "proposal" in news:
                        open_proposal(turn)
                saved, saved_at = progress, time.monotonic()
        except OperationalError:
            logger.warning("The chat's progress could not be saved. Trying again.", exc_info=True)
            time.sleep(_HEARTBEAT_SECONDS)
        except Exception:
            work.stop.set()  # nothing more is paid for that can't be saved
            raise
        finally:
            connection.close()


def _progress(work: Work, *, finished: bool) -> dict[str, Any]:
    ended = Status.FAILED if work.error else Status.DONE
    return {
        "status": Status.STOPPED if work.stop.is_set() else ended if finished else Status.RUNNING,
        "proposal": work.document,
        "log": list(work.log),
        "typing": work.typing,
        "activity": work.activity,
        "error": work.error,
        "model_name": work.model.name if work.model else "",
        "tokens": work.prompt_tokens + work.completion_tokens,
        "cost": work.cost,
    }
