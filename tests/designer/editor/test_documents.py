"""Renaming, describing changes and merging: the editor's pure functions."""

from copy import deepcopy

import pytest

from designer.definition.checker import check
from designer.editor.changes import describe_changes
from designer.editor.merging import merge
from designer.editor.renaming import rename
from designer.errors import UserError
from tests.support.engine import example

EXAMPLES = ["review", "agent-with-tool", "analysis", "triage"]


def changed(document, *edits):
    """A copy in which each `(*place, value)` is set."""
    copy = deepcopy(document)
    for *place, key, value in edits:
        holder = copy
        for part in place:
            holder = holder[part]
        holder[key] = value
    return copy


def words(before, after):
    return [change.words for change in describe_changes(before, after)]


@pytest.mark.parametrize("name", EXAMPLES)
def test_any_rename_keeps_an_agent_sound_and_can_be_undone(name):
    document = example(name)
    for old in [item["name"] for item in document["inputs"]] + [step["id"] for step in document["steps"]]:
        renamed = rename(document, {old: "new-name"})
        assert check(renamed) == []
        assert words(document, renamed) == [f"Renamed “{old}” to “new-name”, with its references."]
        assert rename(renamed, {"new-name": old}) == document == example(name)


def test_a_rename_touches_references_and_nothing_else():
    document = changed(
        example("review"),
        ("steps", 3, "prompt", "reader {{ reader }} {{reader.text}} {{reader_2}} {reader}"),
        ("steps", 2, "choices", ["{{reader}}"]),
        ("steps", 2, "review", "assess"),
    )
    steps = rename(document, {"reader": "assess", "assess": "reader"})["steps"]
    assert steps[3]["prompt"] == "reader {{assess}} {{assess.text}} {{reader_2}} {reader}"
    assert (steps[2]["choices"], steps[2]["review"]) == (["{{reader}}"], "reader")


def test_a_field_is_renamed_with_its_references():
    steps = rename(example("review"), {"assess.risky": "assess.needs a lawyer"})["steps"]
    assert steps[0]["fields"][0]["name"] == "needs a lawyer"
    assert steps[1]["paths"][0]["when"]["left"] == "{{assess.needs a lawyer}}"


def test_a_misshapen_step_still_follows_a_rename():
    document = changed(example("review"), ("steps", 0, "max_turns", "many"))
    assert rename(document, {"clause": "term"})["steps"][0]["prompt"].endswith("{{term}}")


@pytest.mark.parametrize(("new", "reason"), [("clause", "already in use"), ("a b", "can't be used"), ("", "can't be")])
def test_a_bad_new_name_is_refused(new, reason):
    with pytest.raises(UserError, match=reason):
        rename(example("review"), {"memo": new})


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("name", "Review"), "Changed Name of the agent from “Clause review” to “Review”."),
        (("budget", {"max_tokens": 9}), "Changed Most tokens a run of the budget from empty to “9”."),
        (("inputs", 0, "required", False), "Changed Required of the input “clause” from “yes” to “no”."),
        (("steps", 0, "prompt", "Is it fair?"), "Changed Prompt of the Agent step “Assess”."),
        (("steps", 0, "fields", []), "Removed “risky” in Fields of the Agent step “Assess”."),
        (
            ("steps", 1, "paths", 0, "when", "right", False),
            "Changed Rule of “issues” in Paths of the Branch step “Route” "
            "from “{{assess.risky}} is yes” to “{{assess.risky}} is no”.",
        ),
        (("edges", example("review")["edges"][:3]), "Disconnected “Route” from “All clear” on the path “clean”."),
        (("outputs", 0, "format", "text"), "Changed Format of the output “Memo” from “file” to “text”."),
        (("steps", 0, "position", {"x": 1, "y": 2}), "Rearranged the canvas. The agent does the same."),
    ],
)
def test_a_change_is_one_sentence(edit, expected):
    assert words(example("review"), changed(example("review"), edit)) == [expected]


def test_long_texts_come_beside_the_sentence():
    before = example("triage")
    (change,) = describe_changes(before, changed(before, ("steps", 0, "task", "Sort them.")))
    assert (change.before, change.after) == (before["steps"][0]["task"], "Sort them.")
    assert describe_changes(before, before) == []


def test_an_added_step_comes_with_its_settings():
    before = example("triage")
    step = {"id": "note", "type": "agent", "prompt": "Sum it up.", "max_turns": 2}
    (change,) = describe_changes(before, before | {"steps": [*before["steps"], step]})
    assert (change.words, change.after) == ("Added the Agent step “Note”.", "Prompt: Sum it up.\nMost turns: 2")


def test_two_tabs_changes_are_combined():
    base = example("review")
    extra = {"id": "extra", "type": "agent"}
    mine = changed(base, ("steps", 0, "prompt", "Mine"), ("steps", 1, "position", {"x": 1, "y": 1}))
    mine["steps"].append(extra)
    theirs = changed(base, ("steps", 0, "instructions", "Theirs"), ("steps", 1, "position", {"x": 2, "y": 2}))
    del theirs["outputs"][1]
    expected = changed(mine, ("steps", 0, "instructions", "Theirs"), ("outputs", theirs["outputs"]))
    assert merge(base, mine, theirs) == expected


def test_clashing_changes_are_not_combined():
    base = example("review")
    mine = changed(base, ("steps", 4, "prompt", "Mine"))
    assert merge(base, mine, changed(base, ("steps", 4, "prompt", "Theirs"))) is None
    assert merge(base, mine, changed(base, ("steps", base["steps"][:4]))) is None
