import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.urls import reverse
from django.utils.timezone import now

from designer.models import Agent, StoredFile
from runs.engine.start import inputs_of
from runs.models import Firing, Run, Trigger, WatchedFile
from runs.triggers import folders
from runs.triggers.disk import name_fitting_both
from runs.triggers.folders import look_at_folders
from runs.triggers.saving import Chosen, save_trigger
from runs.upkeep.mail import send_due_mail
from tests.support.engine import content_of
from tests.support.triggers import add_trigger, ask_for, publish

SETTINGS = {"path": "inbox", "input": "file", "inputs": {"region": "North"}}
ROWS = "a,b\n1,2\n"


@pytest.fixture(autouse=True)
def _time_passes_only_when_told(settings):
    settings.WATCH_QUIET_SECONDS = 3_600


@pytest.fixture
def inbox(root, signed_in, saved):
    add_trigger(signed_in, saved, "folder", **SETTINGS)
    return root / "inbox"


def look_later():
    WatchedFile.objects.update(due_at=now())
    look_at_folders()


def taken():
    """The names of all runs' files, once the folder has been seen and has then been quiet."""
    look_at_folders()
    look_later()
    return [inputs_of(run)["file"].name for run in Run.objects.order_by("created_at")]


def test_a_file_is_taken_once_and_stays(inbox, user):
    (inbox / "résumé 1.csv").write_text(ROWS)
    assert taken() == taken() == ["résumé 1.csv"] and (inbox / "résumé 1.csv").exists()
    run = Run.objects.get()
    assert (run.owner, run.origin, run.inputs["region"], Firing.objects.get().run) == (user, "folder", "North", run)


def test_a_growing_file_waits_whatever_its_date(inbox):
    for text in ("a,b\n", "a,b\n1,", ROWS):
        (inbox / "a.csv").write_text(text)
        os.utime(inbox / "a.csv", (1, 1))
        look_later()
        assert not Run.objects.exists()
    look_later()
    assert content_of({"id": Run.objects.get().files.get().pk}).decode() == ROWS


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shows who is writing a file.")
def test_a_file_that_its_writer_holds_open_waits(inbox):
    with (inbox / "a.csv").open("w") as file:
        print(ROWS, file=file, flush=True)
        assert taken() == []
    assert taken() == ["a.csv"]


def test_a_file_that_changes_while_it_is_copied_is_taken_whole(inbox, monkeypatch):
    (inbox / "a.csv").write_text("a,b\n")
    with monkeypatch.context() as patch:
        patch.setattr(
            shutil, "copyfileobj", lambda old, new: (new.write(old.read()), (inbox / "a.csv").write_text(ROWS))
        )
        assert taken() == []
    assert taken() == ["a.csv"] and StoredFile.objects.get().size == len(ROWS)


def test_unfinished_hidden_and_empty_files_links_and_subfolders_are_not_taken(inbox, tmp_path):
    (inbox / "sub").mkdir()
    for name in (".a.csv", "~$a.xlsx", "a.csv.part", "a.CRDOWNLOAD", "Thumbs.db", "sub/a.csv", "../../out.csv"):
        (inbox / name).write_text(ROWS)
    (inbox / "link.csv").symlink_to(tmp_path / "out.csv")
    (inbox / "empty.csv").touch()
    assert taken() == [] and "empty" in Firing.objects.get().note
    (inbox / "a.csv.part").rename(inbox / "a.csv")
    (inbox / "empty.csv").write_text("a\n1\n")
    assert sorted(taken()) == ["a.csv", "empty.csv"]


def test_only_new_content_or_a_new_file_is_taken_again(inbox, signed_in):
    (inbox / "a.csv").write_text(ROWS)
    taken()
    os.utime(inbox / "a.csv", (1, 1))
    assert taken() == ["a.csv"] and "same name and content" in Firing.objects.first().note
    (inbox / "a.csv").rename(inbox / "old.csv")
    (inbox / "a.csv").write_text("a,b\n3,4\n")
    assert taken() == ["a.csv", "a.csv"] and "another name" in Firing.objects.all()[1].note
    (inbox / "b.csv").write_text(ROWS)
    assert taken()[2:] == ["b.csv"]

    trigger, passed = Trigger.objects.get(), Firing.objects.get(what="old.csv").watched
    assert signed_in.get(reverse("trigger-history", args=[trigger.pk])).text.count("Take it anyway") == 1
    for _ in ("pressed", "and pressed again"):
        signed_in.post(reverse("trigger-retry", args=[trigger.pk]), {"file": passed.key})
        assert taken()[3:] == ["old.csv"]


def test_a_drive_that_goes_and_comes_back_is_reported_and_starts_nothing_twice(inbox, root, mail_on, mailoutbox):
    (inbox / "a.csv").write_text(ROWS)
    taken()
    inbox.rename(root / "away")
    taken(), taken(), send_due_mail()
    assert "There is no folder “inbox”" in Trigger.objects.get().last_error
    assert (len(mailoutbox), Firing.objects.exclude(error=None).count()) == (1, 1)
    inbox.mkdir()
    taken()
    (root / "away").rename(inbox)
    assert taken() == ["a.csv"] and Trigger.objects.get().last_error is None


def test_a_worker_that_dies_after_starting_the_run_starts_no_second(inbox, monkeypatch):
    (inbox / "a.csv").write_text(ROWS)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(folders, "_conclude", lambda *arguments, **line: sys.exit())
        taken()
    assert taken() == ["a.csv"] and Firing.objects.get().run and StoredFile.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_workers_that_look_together_take_each_file_once(inbox, monkeypatch):
    monkeypatch.setattr(folders, "MOST_RUNS_AT_ONCE", 100)
    monkeypatch.setattr(folders, "CLAIM", -folders.CLAIM)  # as if each took too long, so that they do overlap
    names = [f"{number}.csv" for number in range(6)]
    for name in names:
        (inbox / name).write_text(f"a\n{name}\n")
    look_at_folders()

    def work(_):
        look_later()
        connection.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert sorted(taken()) == sorted(line.what for line in Firing.objects.all()) == names


def test_many_files_go_a_few_at_a_time_and_oldest_first(inbox):
    for number in range(6):
        (inbox / f"{number}.csv").write_text(ROWS)
        os.utime(inbox / f"{number}.csv", (9 - number, 9 - number))
    assert taken() == ["5.csv", "4.csv", "3.csv", "2.csv"]
    Run.objects.update(status="completed")
    assert taken()[4:] == ["1.csv", "0.csv"]


@pytest.mark.parametrize(("existing", "expected"), [(False, ["new.CSV"]), (True, ["new.CSV", "old.csv"])])
def test_what_is_there_already_is_taken_only_if_asked_for(root, signed_in, saved, existing, expected):
    (root / "inbox" / "old.csv").write_text(ROWS)
    add_trigger(signed_in, saved, "folder", **SETTINGS, existing=existing, pattern="*.xlsx, *.csv")
    for name in ("new.CSV", "notes.txt"):
        (root / "inbox" / name).write_text("a\n1\n")
    assert sorted(taken()) == expected


def test_a_new_pattern_keeps_the_files_that_arrived_unseen_under_the_old_one(root, signed_in, saved):
    add_trigger(signed_in, saved, "folder", **SETTINGS, pattern="*.csv")
    for name in ("arrived.csv", "old.txt"):
        (root / "inbox" / name).write_text(f"a\n{name}\n")
    save_trigger(Trigger.objects.get(), Chosen(**SETTINGS, pattern="*.csv; *.txt"))
    (root / "inbox" / "new.txt").write_text(ROWS)
    assert sorted(taken()) == ["arrived.csv", "new.txt"]


def test_a_second_trigger_for_the_same_files_is_refused(root, signed_in, saved):
    add_trigger(signed_in, saved, "folder", **SETTINGS, pattern="*.csv")
    for pattern in ("*.CSV", "*.xlsx, *.csv", "sales-*.csv", "*", ""):
        assert "run its files twice" in ask_for(signed_in, saved, "folder", **SETTINGS, pattern=pattern).text
    add_trigger(signed_in, saved, "folder", **SETTINGS, pattern="*.xlsx")


@pytest.mark.parametrize("change", ["archived", "paused", "another input"])
def test_files_wait_while_no_run_can_start(inbox, saved, user, change):
    before = saved.revision.definition
    {
        "archived": lambda: Agent.objects.update(archived_at=now()),
        "paused": lambda: Trigger.objects.update(paused=True),
        "another input": lambda: publish(saved, user, inputs=[*before["inputs"], {"name": "more", "type": "text"}]),
    }[change]()
    (inbox / "a.csv").write_text(ROWS)
    assert taken() == [] and bool(Trigger.objects.get().last_error) == (change != "paused")
    Agent.objects.update(archived_at=None), Trigger.objects.update(paused=False), publish(saved, user, **before)
    assert taken() == ["a.csv"] and Trigger.objects.get().last_error is None


def test_a_refused_file_holds_up_no_other_and_can_be_tried_again(inbox, signed_in, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_FILE_BYTES", "10")
    (inbox / "big.csv").write_text(ROWS * 2)
    (inbox / "small.csv").write_text(ROWS)
    assert taken() == taken() == ["small.csv"]
    assert "big.csv is over the limit" in Firing.objects.exclude(error=None).get().error
    trigger = Trigger.objects.get()
    assert "1 file in the folder was refused" in signed_in.get(trigger.get_absolute_url()).text
    monkeypatch.delenv("BRANCHLINE_MAX_FILE_BYTES")
    signed_in.post(reverse("trigger-retry", args=[trigger.pk]))
    assert taken() == ["small.csv", "big.csv"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"path": ".."}, "outside the folder"),
        ({"path": "link"}, "outside the folder"),
        ({"path": "inbx"}, "There is no folder"),
        ({"path": "a\0"}, "There is no folder"),
        ({"path": ""}, "Name the folder"),
        ({"path": "./inbox/"}, "watches that folder already"),
        ({"pattern": ".csv"}, "Write *.csv"),
        ({"pattern": "*.csv *.xlsx"}, "Put a comma"),
        ({"pattern": "sub/*.csv"}, "the subfolder as the folder"),
        ({"input": "region"}, "no input “region” that takes a file"),
        ({"inputs": {}}, "“region” is missing"),
        ({"inputs": {"region": "North", "regoin": "South"}}, "no input “regoin”"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_reason(inbox, root, signed_in, saved, tmp_path, change, reason):
    (root / "link").symlink_to(tmp_path)
    response = ask_for(signed_in, saved, "folder", **SETTINGS | change)
    assert (response.status_code, Trigger.objects.count()) == (422, 1) and reason in response.json()["detail"]


def test_nothing_is_watched_without_a_root_or_in_the_data_folder(signed_in, saved, settings):
    assert "BRANCHLINE_WATCH_ROOT" in ask_for(signed_in, saved, "folder", **SETTINGS).text
    settings.WATCH_ROOT = str(settings.HOME)
    assert "own data folder" in ask_for(signed_in, saved, "folder", **SETTINGS | {"path": "."}).text


@pytest.mark.parametrize(
    ("one", "other", "name"),
    [
        ("sales*", "*.csv", "sales.csv"),
        ("*.xlsx, q[1-4]*", "*-north.csv", "q1-north.csv"),
        ("a?c*", "*b*d", "abcd"),
        ("sales*.csv", "returns*.csv", ""),
        ("*.csv", "*.xlsx", ""),
        ("[!a]*", "a*", ""),
    ],
)
def test_a_name_that_fits_two_patterns_is_found(one, other, name):
    assert name_fitting_both(one, other) == name_fitting_both(other, one) == name


def test_patterns_that_partly_overlap_are_told_of_before_and_after(root, signed_in, saved):
    for name, pattern in (("Sales", "sales*"), ("Tables", "*.csv")):
        add_trigger(signed_in, saved, "folder", **SETTINGS, name=name, pattern=pattern)
    assert "such as sales.csv also fits “Tables”" in signed_in.get(reverse("agent-schedules", args=[saved.pk])).text
    for name in ("Sales May.csv", "other.csv"):
        (root / "inbox" / name).write_text(ROWS + name + ",3\n")
    assert len(taken()) == 3
    assert [line.what for line in Firing.objects.filter(note__contains="also fits")] == ["Sales May.csv"] * 2
