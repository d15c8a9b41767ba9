import asyncio
import errno
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
import pytest

from designer import heavy, limits
from designer.formats.documents import Document, NothingRead


def count_to(total):
    print("a library that prints")
    for done in range(total):
        heavy.report(done, total)
    return os.getpid()


def read_nothing():
    raise NothingRead(Document("pdf", []), "a.pdf")


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def hoard():
    kept = b"x" * 200 * 2**20
    time.sleep(60)
    return len(kept)


def start_a_sleeper(note):
    sleeper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    Path(note).write_text(f"{os.getpid()} {sleeper.pid} {tempfile.mkdtemp()}")
    heavy.report()
    sleeper.wait()


def wait_until_ended(pids):
    for _ in range(200):
        living = [each for each in psutil.process_iter(["status"]) if str(each.pid) in pids]
        if all(each.info["status"] == psutil.STATUS_ZOMBIE for each in living):
            return
        time.sleep(0.05)
    pytest.fail(f"Still running: {living}")


@pytest.mark.parametrize("small", [True, False])
def test_the_result_and_the_progress_come_back(small):
    seen = []
    pid = asyncio.run(heavy.run(count_to, 2, what="Counting", small=small, progress=lambda *step: seen.append(step)))
    assert (pid == os.getpid()) == small
    assert seen == [(0, 2), (1, 2)]


def test_errors_keep_their_kind_and_their_details():
    with pytest.raises(NothingRead, match=r"^a\.pdf holds no text\.$") as caught:
        heavy.call(read_nothing, what="Reading a.pdf")
    assert caught.value.document.file_type == "pdf"
    with pytest.raises(OSError, match="No space") as full:
        heavy.call(fill_the_disk, what="Writing")
    assert full.value.errno == errno.ENOSPC


def test_a_crash_is_an_error_of_the_task():
    with pytest.raises(heavy.Crashed, match=r"Reading a\.pdf crashed"):
        heavy.call(os._exit, 9, what="Reading a.pdf")


def test_too_much_memory_names_the_limit(monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_TASK_MEGABYTES", "150")
    with pytest.raises(limits.OverLimit, match=r"The join is over the limit of 150 MB.*BRANCHLINE_MAX_TASK_MEGABYTES"):
        heavy.call(hoard, what="The join")


def test_too_long_without_progress_names_the_limit(monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_TASK_SECONDS", "0")
    with pytest.raises(limits.OverLimit, match="BRANCHLINE_MAX_TASK_SECONDS"):
        heavy.call(time.sleep, 60, what="The query")


def test_cancelling_ends_the_child_with_its_children_and_temporary_files(tmp_path):
    async def start_and_cancel():
        work = heavy.run(start_a_sleeper, tmp_path / "note", what="Sleeping", progress=lambda *_: task.cancel())
        task = asyncio.create_task(work)
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(start_and_cancel())
    *pids, folder = (tmp_path / "note").read_text().split(maxsplit=2)
    wait_until_ended(pids)
    assert not Path(folder).exists()


def test_one_run_leaves_room_for_anothers_work(monkeypatch):
    monkeypatch.setattr(heavy, "_AT_ONCE", 2)
    monkeypatch.setattr(heavy, "_turns", threading.Semaphore(2))

    async def beside_a_greedy_run():
        with heavy.cancelled_when(lambda: False):
            greedy = [asyncio.create_task(heavy.run(time.sleep, 600, what="Scanning")) for _ in range(3)]
        await asyncio.sleep(0.2)
        try:
            return await asyncio.wait_for(heavy.run(abs, -1, what="Counting"), 60)
        finally:
            for task in greedy:
                task.cancel()

    assert asyncio.run(beside_a_greedy_run()) == 1


def test_the_child_ends_when_its_parent_is_killed(tmp_path):
    script = (
        f"import os; from designer import heavy; from {__name__} import start_a_sleeper;"
        f"heavy.listener.set(lambda *_: os._exit(1)); heavy.call(start_a_sleeper, {str(tmp_path / 'note')!r}, what='')"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, check=False)
    wait_until_ended((tmp_path / "note").read_text().split()[:2])
