"""The model's own process: it fetches the model, serves it on loopback, and ends when nobody is using it."""

import json
import os
import secrets
import sys
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any

import psutil
from filelock import Timeout

from designer.errors import UserError
from designer.llm.local.catalog import DEMO, SLOTS, Source, find_source, may_fall_back
from designer.llm.local.download import failure_reason, obtain
from designer.llm.local.folder import Folder, lock
from designer.llm.target import number_from_environment
from designer.llm.types import Json

IDLE_SECONDS = 60  # stays loaded between one run and the next, while the process that started it lives


def main(folder: Folder, name: str, parent: int) -> None:
    presence = lock(folder.server_lock)
    try:
        presence.acquire(timeout=1)
    except Timeout:
        return  # another process started one first

    def tell(**state: Any) -> None:
        folder.write_state(state | {"pid": os.getpid()})

    def progress(message: str, done: int | None = None, total: int | None = None) -> None:
        tell(message=message, done=done, total=total)

    tell()
    watcher = threading.Thread(target=_exit_when_unused, args=(folder, parent), daemon=True)
    watcher.start()
    try:
        source, replaced = find_source(name), ""
        try:
            path = obtain(source, progress)
        except UserError as error:
            if not may_fall_back(source):
                raise
            replaced = f"{source.label} could not be downloaded ({failure_reason(error)}). "
            source, path = DEMO, obtain(DEMO, lambda message, done, total: progress(replaced + message, done, total))
        progress(f"Starting {source.label}")
        _server, ready = _serve(source, path)
    except (UserError, OSError) as error:
        tell(error=str(error) if isinstance(error, UserError) else f"The local model could not be set up: {error}")
        return
    tell(**ready, replaced=replaced)
    watcher.join()


def _serve(source: Source, path: Path) -> tuple[object, Json]:
    try:
        import xllamacpp
    except ImportError as error:
        fix = "On Debian or Ubuntu, install libgomp1. Or connect a model on the Settings page."
        raise UserError(f"The local model’s runtime could not be loaded ({error}). {fix}") from None

    key = secrets.token_urlsafe(24)
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui, params.cors_origins, params.cache_ram_mib = False, "localhost", 0
    params.n_parallel, params.n_ctx = SLOTS, SLOTS * source.model().context_tokens
    params.n_predict = source.model().max_output_tokens
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        fix = "The file may be damaged, or too large for this machine’s memory."
        raise UserError(f"The local model {path} could not be loaded. {fix}") from None
    question = urllib.request.Request(f"{server.listening_address}/props", headers={"Authorization": f"Bearer {key}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(question, timeout=60) as answer:
        properties = json.load(answer)
    return server, {
        "url": f"{server.listening_address}/v1",
        "key": key,
        "source": source.name,
        "context_tokens": properties["default_generation_settings"]["n_ctx"],
        "tools": bool(properties.get("chat_template_caps", {}).get("supports_tools")),
    }


def _threads() -> int:
    """More threads than free cores is several times slower, so one core is left for everything else."""
    cores = psutil.cpu_count(logical=False) or 2
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    return number_from_environment("BRANCHLINE_LOCAL_THREADS") or max(1, min(cores - 1, 8))


def _exit_when_unused(folder: Folder, parent: int) -> None:
    used_at = time.monotonic()
    while True:
        time.sleep(0.25)
        if folder.has_users():
            used_at = time.monotonic()
        elif not _is_running(parent) or "url" not in folder.read_state() or time.monotonic() > used_at + IDLE_SECONDS:
            os._exit(0)  # the server's threads and a download in progress offer no other way to stop


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    main(Folder(Path(sys.argv[1])), sys.argv[2], int(sys.argv[3]))
