import io

import pytest

from runs.journal.events import ModelStatus, Progress, StepStarted
from runs.terminal.progress import showing_progress

STARTED = StepStarted(span="a", step_type="batch_transform", name="Read each review", inputs={})


class Terminal(io.StringIO):
    def isatty(self):
        return True


def status(message, done=None, total=None):
    return ModelStatus(message=message, done=done, total=total).for_step("read")


@pytest.fixture
def shown(monkeypatch):
    def show(term, *events):
        monkeypatch.setenv("TERM", term)
        monkeypatch.setattr("sys.stderr", terminal := Terminal())
        with showing_progress() as listener:
            for event in (STARTED.for_step("read"), *events):
                listener(event)
        return terminal.getvalue()

    return show


@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_any_terminal_shows_how_far_a_download_has_come(shown, term):
    assert "200 of 700 MB" in shown(term, status("Downloading a model", 200e6, 700e6))


def test_embedding_leaves_neither_its_bar_nor_the_downloads(shown):
    download = [status("Downloading a model", done, 700e6) for done in (0, 700e6)]
    reading = [Progress(done=done, total=90, details={"doing": "Reading"}).for_step("read") for done in (30, 90)]
    assert "30 of 90" in shown("xterm", *download, reading[0])
    last = shown("xterm", *download, *reading).rpartition("Read each review")[2]
    assert "of 90" not in last and "MB" not in last


def test_a_finished_download_leaves_no_bar_behind(shown):
    after = shown("xterm", status("Downloading a model", 700e6, 700e6), status("Starting it")).partition("Starting it")[
        2
    ]
    assert "Read each review" in after and "MB" not in after
