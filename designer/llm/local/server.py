"""Find the local model's process, or start it. Every run that uses the same data folder shares it."""

import asyncio
import hashlib
import importlib.util
import os
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

import designer
from designer.home import data_folder
from designer.llm.dialects import Dialect
from designer.llm.local.catalog import find_source
from designer.llm.local.folder import Folder, is_held, lock
from designer.llm.presets import SLOW_SERVER_SECONDS, Preset
from designer.llm.target import Target
from designer.llm.types import Json, ModelError, Observer

MOST_STARTS = 4


class LocalServer:
    """One run's reference to the process, which keeps running while any reference exists."""

    def __init__(self, target: Target) -> None:
        self._source = find_source(target.model.name)
        name = hashlib.sha256(f"{self._source.name} {target.model.context_tokens}".encode()).hexdigest()[:12]
        self._folder = Folder(data_folder() / "local-model" / name)
        self._folder.path.mkdir(parents=True, exist_ok=True)
        self._hold = lock(self._folder.path / f"user-{uuid.uuid4().hex}.lock")
        self._hold.acquire(timeout=5)
        self._one_at_a_time = asyncio.Lock()
        self._starts = 0

    def release(self) -> None:
        self._hold.release()
        with suppress(OSError):
            Path(self._hold.lock_file).unlink()

    async def start(self, observer: Observer) -> Target:
        """Waits until the model answers. Called again after a fault, it replaces a process that has died."""
        async with self._one_at_a_time:
            child, shown = None, None
            while True:
                ended = child is None or child.poll() is not None
                running, state = is_held(self._folder.server_lock), self._folder.read_state()
                # Otherwise it is stale, from an earlier process.
                if running and psutil.pid_exists(state.get("pid", -1)):
                    if "url" in state:
                        return self._target(state)
                    if "message" in state and state != shown:
                        observer.on_status(state["message"], state["done"], state["total"])
                        shown = state
                elif ended and not running:
                    if child and "error" in state:
                        raise ModelError(state["error"])
                    child = self._spawn()
                await asyncio.sleep(0.1)

    def _spawn(self) -> subprocess.Popen[bytes]:
        if not importlib.util.find_spec("xllamacpp"):  # checked first, to spare the download
            raise ModelError(
                "The local model can’t run here: its runtime is not installed, and has no build for ARM Windows. "
                "Connect a model on the Settings page."
            )
        self._starts += 1
        if self._starts > MOST_STARTS:
            raise ModelError(
                f"The local model keeps stopping, perhaps for lack of memory; its log is {self._folder.log}. "
                "Set BRANCHLINE_LOCAL_MODEL to a smaller one, or connect a model on the Settings page."
            )
        arguments = [str(self._folder.path), self._source.name, str(os.getpid())]
        with self._folder.log.open("wb") as log:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "designer.llm.local.host", *arguments],
                env=os.environ | {"PYTHONPATH": str(Path(designer.__file__).parents[1])},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C in one terminal must not kill it while another terminal's run uses it
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        threading.Thread(target=child.wait, daemon=True).start()  # leaves no zombie
        return child

    def _target(self, state: Json) -> Target:
        self._source = find_source(state["source"])  # a restart keeps to the model that the run began with
        model = self._source.model()
        context = min(model.context_tokens, state["context_tokens"])
        model = replace(model, context_tokens=context, notice=state.get("replaced", "") + model.notice)
        native = state["tools"] and not model.small
        dialect = Dialect(tools="without_schema" if native else "through_schema", steering="template")
        preset = Preset("Local", patience=SLOW_SERVER_SECONDS, dialect=dialect)
        return Target(model, state["url"], state["key"], preset)
