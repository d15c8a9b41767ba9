"""The manual against the product: its links work, and it names every variable, command and folder."""

import re
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from designer.project.cli import HELP

ROOT = Path(__file__).parents[1]
APPS = ("designer", "runs", "evaluations")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DJANGOS_FOLDERS = ("models", "migrations", "management", "templatetags")


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", read(page))


def links(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page.resolve(), anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def variables_in(text):
    return set(re.findall(r"\bBRANCHLINE_[A-Z_]*[A-Z]\b", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    broken = [(path, at) for path, at in links(page) if not path.exists() or (at and at not in anchors(path))]
    assert broken == []
    named = re.findall(r"`((?:designer|runs|evaluations|static|templates|tests)/[\w./-]*)`", prose(page))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_page_is_linked_from_another():
    linked = {path for page in PAGES for path, _ in links(page) if path != page.resolve()}
    assert [page.name for page in PAGES[1:] if page.resolve() not in linked] == []


def test_the_settings_page_names_exactly_the_variables_that_are_read():
    source = "\n".join(read(file) for app in APPS for file in (ROOT / app).rglob("*.py"))
    callers_own = {"BRANCHLINE_TOKEN"}  # only the curl line on an agent's page uses it
    assert variables_in(read("docs/settings.md")) == variables_in(source) - callers_own


def test_every_command_is_in_the_help_and_the_manual():
    ours = {name for name, app in get_commands().items() if app in APPS}
    assert set(re.findall(r"(?m)^  (\w+) ", HELP)) == ours
    assert [name for name in ours if not re.search(rf"`{name}\b", read("docs/command-line.md"))] == []


def test_every_option_in_a_commands_help_is_in_the_manual():
    manual = "\n".join(map(read, PAGES))
    for name, app in get_commands().items():
        if app in APPS:
            usage = load_command_class(app, name).create_parser("branchline", name).format_usage()
            assert [option for option in re.findall(r"--[\w-]+", usage) if option not in manual] == [], name


def test_the_architecture_names_every_folder():
    packages = [file.parent for app in APPS for file in (ROOT / app).glob("*/__init__.py")]
    folders = [f"`{each.parent.name}/{each.name}/`" for each in packages if each.name not in DJANGOS_FOLDERS]
    assert [folder for folder in folders if folder not in read("docs/architecture.md")] == []
