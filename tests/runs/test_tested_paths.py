import pytest

from designer.definition.parsing import parse
from runs.models import Run
from runs.pages.debug.tested import path_tests
from tests.support.engine import run_agent

pytestmark = pytest.mark.django_db(transaction=True)


def sorter(limit=10, small="Small", large="Large"):
    paths = [{"name": "large", "when": {"left": "{{n}}", "op": ">", "right": limit}}, {"name": "small"}]
    notes = {"large": large, "small": small}
    return {
        "format": 1,
        "name": "Sorter",
        "inputs": [{"name": "n", "type": "number"}],
        "steps": [
            {"id": "route", "type": "branch", "paths": paths},
            *({"id": key, "type": "write_file", "file_name": "a.txt", "content": note} for key, note in notes.items()),
        ],
        "edges": [{"from": "route", "to": key, "path": key} for key in notes],
        "outputs": [{"name": key, "format": "file", "from": key} for key in notes],
    }


def verdicts(document):
    return [path.verdict for path in path_tests(parse(document), Run.objects.all())]


def test_a_path_is_tested_until_its_rule_or_its_steps_change(user):
    assert verdicts(sorter()) == ["untested", "untested"]
    run_agent(user, sorter(), {"n": 50})
    assert verdicts(sorter()) == ["tested", "untested"]
    last = run_agent(user, sorter(), {"n": 1})

    moved = sorter()
    moved["steps"][1] |= {"position": {"x": 8, "y": 8}, "name": "Big one"}
    assert verdicts(moved) == ["tested", "tested"]
    assert verdicts(sorter(small="Tiny")) == ["tested", "changed"]
    assert verdicts(sorter(limit=20)) == ["changed", "changed"]
    Run.objects.filter(pk=last.pk).update(status=Run.Status.FAILED)
    assert verdicts(sorter()) == ["tested", "failed"]
