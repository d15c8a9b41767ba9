"""Heavy work in a child process, so that one person's file can't stall or kill the others' runs. No Django here.

    rows = await heavy.run(count_rows, path, what="Counting the rows of a.csv", small=size < 2**20)

The function must be importable. Its arguments and its result are pickled, so pass paths and not large contents. What
it raises is raised here. It may call `report`, and its temporary files are removed however it ends.
"""

import asyncio
import logging
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from designer import limits
from designer.errors import UserError

if TYPE_CHECKING:
    import psutil

logger = logging.getLogger(__name__)
T = TypeVar("T")
Listener = Callable[[int, int], None]
Message = tuple[str, Any]

listener: ContextVar[Listener] = ContextVar("listener", default=lambda done, total: None)
_reasons_to_end: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("reasons_to_end", default=())
_AT_ONCE = max(4, os.cpu_count() or 1)
_turns = threading.Semaphore(_AT_ONCE)
_own_turns: ContextVar[threading.Semaphore | None] = ContextVar("own_turns", default=None)
_POLL_SECONDS = 0.05
_CENSUS_SECONDS = 1  # finding a process's children means reading the whole process table


class Crashed(UserError):
    pass


class Cancelled(BaseException):
    """Nobody waits for the result any more."""


async def run(
    function: Callable[..., T], /, *arguments: Any, what: str, small: bool = False, progress: Listener | None = None
) -> T:
    """`call` for a runner. Cancelling it ends the child, and `progress` is called on the event loop."""
    loop = asyncio.get_running_loop()

    def tell(done: int, total: int) -> None:
        if progress:
            loop.call_soon_threadsafe(progress, done, total)

    def work() -> T:
        listener.set(tell)
        return call(function, *arguments, what=what, small=small)

    return await cancellable(asyncio.to_thread(work))


async def cancellable(in_a_thread: Awaitable[T]) -> T:
    """Await a thread that may `call`. Cancelling this ends that call too."""
    left = threading.Event()
    try:
        with cancelled_when(left.is_set):
            return await in_a_thread
    except Cancelled:
        return await asyncio.Future()  # whoever ended the work cancels this task in its own time
    finally:
        left.set()


def call(function: Callable[..., T], /, *arguments: Any, what: str, small: bool = False) -> T:
    """`what` begins the message of a crash or an overrun. `small` work isn't worth a process, and has no limits."""
    if small:
        return function(*arguments)
    with _taking_a_turn(), tempfile.TemporaryDirectory(prefix="branchline-", ignore_cleanup_errors=True) as folder:
        _check_wanted()
        Path(folder, "task").write_bytes(pickle.dumps((function, arguments)))
        with _child(Path(folder)) as (process, messages):
            kind, value = _watch(process, messages, what)
        if kind == "ended":
            logger.error("%s crashed: %s", what, Path(folder, "log").read_text(errors="replace")[-2_000:])
            raise Crashed(f"{what} crashed. The data may be damaged, or the machine may have run out of memory.")
    if kind == "raised":
        raise limits.TASK_MEGABYTES.exceeded(what) if isinstance(value, MemoryError) else value
    return value  # type: ignore[no-any-return]


def report(done: int = 0, total: int = 0) -> None:
    """Tell whoever waits how far the work is, or with zeros only that it goes on. The time limit starts again."""
    _check_wanted()
    listener.get()(done, total)


def reporting(items: Sequence[T]) -> Iterator[T]:
    """Each counts as done when the next is asked for."""
    for done, item in enumerate(items):
        report(done, len(items))
        yield item


@contextmanager
def cancelled_when(reason: Callable[[], bool]) -> Iterator[None]:
    """For the work of the tasks and threads that start in the block, and so have a copy of its context.

    The outermost such block, a run, gets half of the children at most, so that its scans leave room for others.
    """
    token = _reasons_to_end.set((*_reasons_to_end.get(), reason))
    share = _own_turns.set(_own_turns.get() or threading.Semaphore(_AT_ONCE // 2))
    try:
        yield
    finally:
        _own_turns.reset(share)
        _reasons_to_end.reset(token)


@contextmanager
def taking(turn: threading.Semaphore) -> Iterator[None]:
    """Like `with turn`, but the wait can be cancelled."""
    while not turn.acquire(timeout=_POLL_SECONDS):
        _check_wanted()
    try:
        yield
    finally:
        turn.release()


@contextmanager
def _taking_a_turn() -> Iterator[None]:
    with taking(_own_turns.get() or threading.Semaphore()), taking(_turns):
        yield


def _check_wanted() -> None:
    if any(reason() for reason in _reasons_to_end.get()):
        raise Cancelled


@contextmanager
def _child(folder: Path) -> Iterator[tuple["psutil.Process", "queue.SimpleQueue[Message]"]]:
    import psutil

    command = [sys.executable, "-P", "-c", f"import {__name__} as heavy; heavy._serve()", str(folder / "task")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(folder)}
    pipe = subprocess.PIPE
    messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
    with (
        (folder / "log").open("wb") as log,
        # A session of its own, so that Ctrl-C reaches only the parent, and one signal ends all that it has started.
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=log, env=environment, start_new_session=True
        ) as child,
    ):
        reader = threading.Thread(target=_receive, args=(child.stdout, messages), name="heavy", daemon=True)
        reader.start()
        try:
            yield psutil.Process(child.pid), messages
        finally:
            _kill_family(child.pid)
            reader.join()


def _receive(stream: IO[bytes], messages: "queue.SimpleQueue[Message]") -> None:
    try:
        while True:
            messages.put(pickle.load(stream))
    except (EOFError, pickle.UnpicklingError):
        messages.put(("ended", None))
    except Exception as error:
        messages.put(("raised", error))


def _watch(process: "psutil.Process", messages: "queue.SimpleQueue[Message]", what: str) -> Message:
    """Memory is measured, since a cap on address space refuses what libraries reserve and never touch."""
    import psutil

    heard = counted = time.monotonic()
    family = [process]
    while True:
        _check_wanted()
        with suppress(queue.Empty):
            kind, value = messages.get(timeout=_POLL_SECONDS)
            if kind != "progress":
                return kind, value
            heard = time.monotonic()
            report(*value)
        limits.TASK_SECONDS.check(int(time.monotonic() - heard), what)
        if time.monotonic() - counted > _CENSUS_SECONDS:
            counted = time.monotonic()
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
        used = 0
        for member in family:
            with suppress(psutil.Error):
                used += member.memory_info().rss
        limits.TASK_MEGABYTES.check(used >> 20, what)


def _kill_family(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter if all have ended
            os.killpg(pid, signal.SIGKILL)


def _serve() -> None:
    """The child's whole life. The parent ends it once it has the outcome."""
    channel, sending = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # what a library prints must not get among the messages

    def send(kind: str, value: Any) -> None:
        message = pickle.dumps((kind, value))
        with sending:
            channel.write(message)
            channel.flush()

    def end_with_parent() -> None:
        os.read(0, 1)
        shutil.rmtree(Path(sys.argv[1]).parent, ignore_errors=True)
        _kill_family(os.getpid())

    threading.Thread(target=end_with_parent, daemon=True).start()
    with suppress(OSError):  # a Linux machine that runs out of memory then picks this process, and not the worker
        Path("/proc/self/oom_score_adj").write_text("1000")
    listener.set(lambda done, total: send("progress", (done, total)))
    try:
        function, arguments = pickle.loads(Path(sys.argv[1]).read_bytes())
        send("returned", function(*arguments))
    except Exception as error:
        if not isinstance(error, UserError):
            error.add_note(f"In the child process:\n{traceback.format_exc()}")
        send("raised", error)
