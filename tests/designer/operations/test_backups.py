import json
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import connection

from designer.errors import UserError
from designer.files.library import discard
from designer.files.store import local_path, store
from designer.llm.embeddings.store import opened
from designer.operations import backups, databases
from designer.operations.restoring import restore
from tests.support.agents import agent, question
from tests.support.run_page import new_tickets
from tests.support.server import BRANCHLINE, Server, environment, prepare_home

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="It opens the database's file.")


def branchline(home, *arguments, env=None):
    command = [*BRANCHLINE, *map(str, arguments)]
    return subprocess.run(command, env=environment(home, env), capture_output=True, text=True)


def test_a_running_servers_backup_restores_whole_into_an_empty_folder(server, shared_simulator, tmp_path):
    done = server.wait_for_run(server.start_run(server.create_agent("triage"), tickets=new_tickets(5)))
    asking = server.create_agent(agent(question(), inputs={"note": "text"}))
    waiting = server.wait_for_run(server.start_run(asking, note="Hello"))
    assert server.command("backup", tmp_path).returncode == 0
    (archive,), home = tmp_path.glob("branchline-*.zip"), tmp_path / "restored"

    restored = branchline(home, "restore", archive)
    assert restored.returncode == 0, restored.stderr
    assert (home / "secret-key").read_text() == (server.home / "secret-key").read_text()
    again = branchline(home, "restore", archive)
    assert again.returncode == 2 and "Nothing was restored" in again.stderr

    copy = Server(home, server.token, shared_simulator.env).start()
    try:
        file = done["outputs"][0]["files"][0]["id"]
        for path in ("/agents", f"/runs/{done['run']}", f"/runs/{done['run']}/events", f"/files/{file}"):
            assert copy.api("GET", path).content == server.api("GET", path).content
        copy.api("POST", f"/runs/{waiting['run']}/answer", json={"step": "ask", "value": "Yes"})
        assert copy.wait_for_run(waiting["run"])["status"] == "completed"
    finally:
        copy.stop()


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_embeddings_are_restored_as_they_stand_while_in_use(user, tmp_path, settings, monkeypatch, caplog):
    settings.HOME, place = tmp_path / "old", "vectors/1/model.sqlite3"
    with opened(settings.HOME / place) as vectors:
        vectors.save(ids := vectors.register(["Paid for"], "run"), [b"vector"])
        (settings.HOME / "vectors/1/damaged.sqlite3").write_text("Not a database")
        backups.back_up(tmp_path / "backup.zip")
    assert "damaged.sqlite3" in caplog.text

    settings.HOME = tmp_path / "new"
    settings.HOME.mkdir()
    monkeypatch.setattr(databases, "has_tables", lambda: False)
    monkeypatch.setattr(databases, "load", lambda source: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        restore(tmp_path / "backup.zip")
    assert not list(settings.HOME.iterdir())
    monkeypatch.setattr(databases, "load", lambda source: None)
    restore(tmp_path / "backup.zip")
    with opened(settings.HOME / place) as vectors:
        assert vectors.read(ids) == [b"vector"]


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_a_file_deleted_during_a_backup_leaves_no_hole_and_a_lost_one_is_named(user, tmp_path, monkeypatch):
    kept, deleted, lost = (store(text, "a.txt", owner=user, kind="document") for text in (b"kept", b"gone", b"lost"))
    local_path(lost.sha256).unlink()
    dump, to_delete = databases.dump, [deleted]

    def dump_then_delete(target):
        contents = dump(target)
        while to_delete:
            discard(to_delete.pop())
        return contents

    monkeypatch.setattr(databases, "dump", dump_then_delete)
    manifest = backups.back_up(tmp_path / "backup.zip")
    assert (manifest.blobs, manifest.missing) == ([kept.sha256], [lost.sha256])
    with (
        zipfile.ZipFile(tmp_path / "backup.zip") as zipped,
        closing(sqlite3.connect(zipped.extract("database", tmp_path))) as copy,
    ):
        assert copy.execute("SELECT count(*) FROM designer_storedfile").fetchone() == (2,)
    with pytest.raises(UserError, match="exists already"):
        backups.back_up(tmp_path / "backup.zip")


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_what_cannot_be_restored_is_refused_and_leaves_the_folder_empty(user, tmp_path, settings, monkeypatch):
    good, bad = tmp_path / "good.zip", tmp_path / "bad.zip"
    manifest = vars(backups.back_up(good))
    (home := tmp_path / "home").mkdir()
    settings.HOME = home
    monkeypatch.setattr(databases, "has_tables", lambda: False)

    def refused(path, reason):
        with pytest.raises(UserError, match=reason):
            restore(path)
        assert not list(home.iterdir())

    content = good.read_bytes()
    for damaged in (b"Not a zip", content[:-30], content[:200] + b"damage" + content[206:]):
        bad.write_bytes(damaged)
        refused(bad, "damaged")
    for change, reason in [
        ({"migrations": ["runs.9999_later"]}, "newer"),
        ({"database": "postgresql"}, "of PostgreSQL"),
    ]:
        with zipfile.ZipFile(bad, "w") as archive:
            archive.writestr("manifest.json", json.dumps(manifest | change))
        refused(bad, reason)
    settings.SECRET_KEY = "another"
    monkeypatch.setenv("BRANCHLINE_SECRET_KEY", "another")
    refused(good, "not the backup's")
    (home / "notes.txt").touch()
    with pytest.raises(UserError, match=r"holds notes\.txt"):
        restore(good)


def test_the_database_is_copied_before_it_is_upgraded(tmp_path):
    assert branchline(tmp_path, "migrate", "designer", "0001").returncode == 0
    assert not (tmp_path / "before-migration").exists()
    prepare_home(tmp_path)
    (copy,) = (tmp_path / "before-migration").iterdir()
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("SELECT name FROM django_migrations WHERE app = 'designer'").fetchall() == [
            ("0001_initial",)
        ]


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_only_the_last_copies_are_kept_and_a_retried_upgrade_makes_no_more(settings, tmp_path):
    settings.HOME = tmp_path
    for name in "abcddd":
        databases.copy_before_migrating([(SimpleNamespace(app_label="runs", name=name), False)])
    assert sorted(copy.stem[-1] for copy in (tmp_path / "before-migration").iterdir()) == ["b", "c", "d"]
