"""A backup of SQLite and a folder, restored into real PostgreSQL and S3 servers, and a backup of those."""

import io
import json
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from datetime import date

import openpyxl
import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection

from designer.files.s3 import SharedS3Storage
from designer.files.store import local_path, store
from designer.files.stored_documents import read_document
from designer.models import Agent, Connection, Identity, StoredFile
from designer.operations.backups import back_up, stored_names
from designer.project.services import file_storage
from runs.models import Schedule
from tests.support import services
from tests.support.engine import example, run_agent, tickets_csv, triage, upload
from tests.support.server import BRANCHLINE, environment

pytestmark = [
    pytest.mark.services,
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="It backs up SQLite."),
]
ODD = "a\0b \ud83d \\N \\. \t\r\n 日本語 😀 '\""
EVERY_RECORD = """
from django.apps import apps
lines = []
for model in apps.get_models(include_auto_created=True):
    lines += sorted(ascii([model.__name__, *row]) for row in model._base_manager.values_list())
"""
# One process does it all, since starting one takes longer than the work.
READ_AND_RESUME = """
import json
from django.core.management import call_command
print(json.dumps(lines))
for arguments in {!r}:
    call_command("resume", *arguments)
"""


class Target:
    def __init__(self, home, database, storage):
        self.home, self.database = home, database
        self.env = {"BRANCHLINE_DATABASE_URL": database, "BRANCHLINE_STORAGE_URL": storage}
        self.store = SharedS3Storage(**file_storage(storage, home)["OPTIONS"])

    def command(self, *arguments):
        command = [*BRANCHLINE, *map(str, arguments)]
        return subprocess.run(command, env=environment(self.home, self.env), capture_output=True, text=True)

    def sql(self, statement):
        import psycopg

        with psycopg.connect(self.database, autocommit=True) as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def rows(self):
        tables = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return sorted(self.sql(" UNION ALL ".join(f"SELECT '{name}', t::text FROM {name} t" for (name,) in tables)))

    def files(self):
        prefix = f"{self.store.location}/"
        found = self.store.bucket.objects.filter(Prefix=prefix)
        return {each.key.removeprefix(prefix): each.get()["Body"].read() for each in found}


@pytest.fixture(scope="module")
def servers():
    with services.postgres() as database, services.s3() as storage:
        yield database.url, storage.url


@pytest.fixture
def target(servers, tmp_path, settings):
    settings.STORAGES = settings.STORAGES | {"default": file_storage("", tmp_path / "old")}
    return empty_target(servers, tmp_path / tmp_path.name)


def empty_target(servers, home):
    (database, storage), name = servers, home.name
    Target(home, database, storage).sql(f"CREATE DATABASE {name}")
    return Target(home, database.removesuffix("postgres") + name, storage.replace("/files?", f"/{name}?"))


def workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "message", "due"], ["T-1", "K100001", date(2026, 3, 4)]):
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def test_everything_arrives_and_unfinished_runs_go_on_without_paying_again(user, simulator, servers, target, tmp_path):
    model = simulator()
    inhouse = Connection(name="inhouse", provider="other", base_url=model.url, requests_at_once=1)
    inhouse.set_key("sk-test-key")
    inhouse.save()
    inhouse.offered.create(name="sim", prompt_price=0.1, completion_price=1 / 3)
    tickets = upload(user, "tickets.csv", tickets_csv(30) + "=1+1,K100031\n")
    slow = triage(rows_per_request=1, model="inhouse:sim")
    stopped = run_agent(user, slow, {"tickets": tickets}, max_tokens=5_000)
    answered = stopped.rows.filter(error=None).count()
    waiting = run_agent(user, example("review"), {"clause": f"K100002 {ODD.replace(chr(0xD83D), '')}"})
    run_agent(user, triage(), {"tickets": upload(user, "book.xlsx", workbook())})
    run_agent(user, triage(), {"tickets": upload(user, "formula.csv", "id,message\n=1+1,K100032\n")})
    read_document(store(b"Some words.", "notes.txt", owner=user, kind="document", metadata={"odd": ODD}))
    Schedule.objects.create(owner=user, agent=stopped.agent, task="a.task", cron="0 9 * * 1", zone="UTC")
    Identity.objects.create(user=user, issuer="https://login.example.com", subject="248289761001")
    call_command("token", stdout=io.StringIO())
    deleted = Connection.objects.create(name="deleted", provider="other").pk
    Connection.objects.filter(pk=deleted).delete()
    assert (stopped.status, waiting.status) == ("stopped", "waiting") and 0 < answered < 31
    assert StoredFile.objects.exclude(unguarded=None).exists()
    assert any("originals" in file.metadata for file in StoredFile.objects.all())

    back_up(tmp_path / "backup.zip")
    done = target.command("restore", tmp_path / "backup.zip")
    assert done.returncode == 0, done.stderr
    assert " 4  runs_run\n" in done.stdout

    assert target.files() == {name: default_storage.open(name).read() for name in stored_names()}
    assert target.sql("SELECT nextval('designer_connection_id_seq')") == [(deleted + 1,)]

    second = empty_target(servers, tmp_path / "second")
    for each, command in ((target, "backup"), (second, "restore")):
        done = each.command(command, tmp_path / "second.zip")
        assert done.returncode == 0, done.stderr
    assert (second.rows(), second.files()) == (target.rows(), target.files())

    second.env |= model.env
    since = len(model.requests())
    options = {stopped: ["--max-tokens", "1000000"], waiting: ["--answer", "reader=Legal"]}
    resumes = [[str(run.pk), *own, "--out", str(tmp_path), "--json"] for run, own in options.items()]
    done = second.command("shell", "-v0", "-c", EVERY_RECORD + READ_AND_RESUME.format(resumes))
    assert done.returncode == 0, done.stderr
    records, batch, review = json_values(done.stdout)
    exec(EVERY_RECORD, here := {})
    assert records == here["lines"]
    assert batch["outputs"][0]["data"]["rows"] == 31 and review["steps"]["memo"] == "completed"
    assert batch["usage"]["requests"] - stopped.request_count == 31 - answered
    asked = model.requests()[since:]
    assert len(asked) == 31 - answered + review["usage"]["requests"] - waiting.request_count
    assert "put the buyer at risk" not in json.dumps(asked)

    again = target.command("restore", tmp_path / "backup.zip")
    assert again.returncode == 2 and "a database here already" in again.stderr


def json_values(text):
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield value


def changed(backup, statement):
    """A copy of the backup, with a change to its database."""
    copy = backup.with_name("changed.zip")
    with zipfile.ZipFile(backup) as source, zipfile.ZipFile(copy, "w") as archive:
        file = source.extract("database", backup.parent)
        with closing(sqlite3.connect(file)) as database:
            database.executescript(statement)
        for name in source.namelist():
            archive.write(file, name) if name == "database" else archive.writestr(name, source.read(name))
    return copy


def test_a_failure_leaves_nothing_and_the_next_try_says_what_it_had_to_adjust(user, target, tmp_path):
    store(b"Sound", "a.txt", owner=user, kind="document")
    rotten = store(b"Rotten", "b.txt", owner=user, kind="document")
    local_path(rotten.sha256).write_bytes(b"Rott3n")
    Agent.objects.filter(pk=Agent.objects.create_from(triage(), user).pk).update(name="a\0" + "é" * 300)
    back_up(backup := tmp_path / "backup.zip")

    target.store.save("ab/another", io.BytesIO(b"Another installation's"))
    refused = target.command("restore", backup)
    assert refused.returncode == 2 and "it holds ab/another" in refused.stderr
    target.store.delete("ab/another")

    key = (target.home / "secret-key").read_text()
    failed = target.command("restore", changed(backup, "UPDATE designer_storedfile SET owner_id = 999"))
    assert failed.returncode == 1 and "Nothing was restored" in failed.stderr and "999" in failed.stderr
    assert target.sql("SELECT * FROM pg_tables WHERE schemaname = 'public'") == [] and target.files() == {}
    assert (target.home / "secret-key").read_text() == key

    (target.home / "restoring").mkdir()  # with the next line, what a killed restore leaves
    (target.home / "examples-installed").touch()
    done = target.command("restore", backup)
    assert done.returncode == 3 and f"{rotten.sha256} was already damaged" in done.stdout
    assert "designer_agent.name was widened" in done.stdout and "a NUL character in 1 row" in done.stdout
    assert target.sql("SELECT name FROM designer_agent") == [("a\ufffd" + "é" * 300,)]
    assert len(target.files()) == 2 and not (target.home / "restoring").exists()
