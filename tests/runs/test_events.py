import ast
import re
import sqlite3
from pathlib import Path

import pytest
from django.db import OperationalError

from runs.engine.perform import explain
from runs.journal import events
from runs.journal.events import EVENT_TYPES, names_of, read_event

ROOT = Path(__file__).parents[2]
FAMILIES = "|".join({name.partition(".")[0] for name in EVENT_TYPES if "." in name})
NAME = rf"(?:{FAMILIES})\.[a-z]+"
ONE_WORD = {name for name in EVENT_TYPES if "." not in name}


def files(pattern, *folders):
    return [path for folder in folders for path in (ROOT / folder).rglob(pattern) if "vendor" not in path.parts]


def names_spelt_in(source):
    """“note” and “progress” are ordinary words too, so they count only where they are given or compared as a type."""
    strings = {node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)}
    as_types = re.findall(r"""(?:\btype(?:__in)? ?(?:==?|!=|in) ?[\[(]?|NewEvent\(|emit(?:ted)?\()"(\w+)\"""", source)
    return strings & (EVENT_TYPES.keys() - ONE_WORD) | ONE_WORD.intersection(as_types)


def test_no_other_python_module_spells_the_name_of_an_event():
    paths = [path for path in files("*.py", "designer", "runs", "evaluations") if "migrations" not in path.parts]
    found = {path: names for path in paths if (names := names_spelt_in(path.read_text()))}
    # The schema of a callback is a Literal, which can't be made from the classes.
    assert found.pop(ROOT / "runs/triggers/api.py") == {events.RunFinished.type, events.RunWaiting.type}
    assert found == {Path(events.__file__): set(EVENT_TYPES)}


def test_the_api_page_lists_exactly_these_types():
    section = (ROOT / "docs/api.md").read_text().partition("\n## Events\n")[2].partition("\n## ")[0]
    first_cells = " ".join(line.split("|")[1] for line in section.splitlines() if line.startswith("| `"))
    assert sorted(re.findall(r"`([\w.]+)`", first_cells)) == sorted(EVENT_TYPES)


@pytest.mark.parametrize(
    ("pattern", "folder", "use"),
    [("*.js", "static", rf'"({NAME})"'), ("*.html", "templates", rf'(?:kind|type) [=!]= "({NAME})"')],
)
def test_scripts_and_templates_use_only_types_that_exist(pattern, folder, use):
    used = {name for path in files(pattern, folder) for name in re.findall(use, path.read_text())}
    assert "run.finished" in used
    assert used - EVENT_TYPES.keys() == set()


SPAN = {"span": "a1", "parent": None}
REQUEST = {"request": "r", "model": "m", "attempt": 1, "rows": 0, "seconds": 0.5, "prompt_tokens": 9}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("step.started", SPAN | {"step_type": "agent", "name": "Write", "inputs": {}}),
        ("step.finished", SPAN | {"status": "completed", "result": {"text": "Hi"}, "reused": False}),
        ("step.finished", SPAN | {"status": "failed", "error": "No."}),
        ("step.waiting", SPAN | {"status": "waiting"}),
        ("step.skipped", {"parent": None, "name": "Write"}),
        ("stage.started", {"parent": "a1", "span": "b2", "name": "Turn 1", "tool": "cut", "arguments": {}}),
        ("model.request", {"parent": "a1"} | REQUEST | {"completion_tokens": 2, "cost": None, "error": None}),
        ("note", {"parent": "a1", "message": "Reused 3 rows.", "reused": 3, "details": "a key like any other"}),
        ("progress", {"parent": "a1", "done": 0, "total": 3, "failed": 0}),
        ("file.saved", {"parent": "a1", "id": "f", "name": "a.csv", "size": 3}),
        ("run.finished", {"run": "r", "status": "completed", "error": None, "outputs": []}),
    ],
)
def test_a_stored_event_is_written_again_key_for_key(name, data):
    written = read_event(name, data).for_run()
    assert (written.type, list(written.data.items())) == (name, list(data.items()))


def test_unknown_types_and_fields_are_passed_over():
    assert read_event("run.teleported", {}) is None
    assert read_event("run.resumed", {"attempt": 2, "worker": "b"}) == events.RunResumed(attempt=2)


def test_a_family_stands_for_its_types():
    assert names_of(events.Ended, events.Note) == ("step.finished", "tool.finished", "note")


def test_a_full_database_is_known_by_its_code():
    database = sqlite3.connect(":memory:")
    database.executescript("PRAGMA max_page_count = 2; CREATE TABLE t (a)")
    with pytest.raises(sqlite3.OperationalError) as full:
        database.execute("INSERT INTO t VALUES (zeroblob(100000))")
    database.close()
    wrapped = OperationalError("in other words")
    wrapped.__cause__ = full.value
    assert explain(wrapped).startswith("The disk is full")
