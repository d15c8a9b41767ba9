"""A step type describes itself, and nothing outside its own modules knows it by name."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from designer.definition.steps import STEP_TYPES
from runs.steps.contract.runner import runner_of

ROOT = Path(__file__).parents[3]
_TYPES = "|".join(STEP_TYPES)
_KNOWING_A_TYPE = re.compile(
    rf"""(?<!block)(\.type|\.group|_type|\(["']type["']\)|\[["']type["']\])\s*(==|!=|===|!==|in|not\ in)
        \s*[(\[{{]?["']({_TYPES})["']
    | kinds\.({_TYPES})\b
    | designer\.definition\.steps\.\w
    | (get|has)attr\((self\.)?_?(steps?|tool|question|runner_of|readers|[\w.]*steps_by_id)\b[^,]*,\ ["']""",
    re.VERBOSE,
)


def test_a_step_type_in_one_new_file_works_everywhere():
    tests = Path(__file__).with_name("with_a_new_type.py")
    # On SQLite in a folder of its own, so that it leaves this process's test database alone.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("TEST_BRANCHLINE_", "PYTEST_"))}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.support.new_step_type", str(tests)]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", STEP_TYPES)
def test_each_type_has_a_runner_for_its_settings(name):
    assert runner_of(STEP_TYPES[name](id="it", type=name)).settings is STEP_TYPES[name]


def _is_a_types_own(path):
    own = ("designer/definition/steps/", *(f"runs/steps/{name}{end}" for name in STEP_TYPES for end in ("/", ".py")))
    return path.as_posix().startswith(own)


def test_nothing_else_branches_on_a_steps_type_or_on_the_name_of_a_setting():
    folders = ("designer", "runs", "evaluations", "templates", "static")
    paths = (path.relative_to(ROOT) for folder in folders for path in (ROOT / folder).rglob("*"))
    found = [
        f"{path}: {hit[0]}"
        for path in paths
        if path.suffix in (".py", ".html", ".js") and not {"vendor", "migrations"} & set(path.parts)
        if not _is_a_types_own(path)
        for hit in _KNOWING_A_TYPE.finditer((ROOT / path).read_text())
    ]
    assert found == [], "Let the settings class say it: see “Adding a step type” in docs/development.md"
