import json
from pathlib import Path

import pytest

from designer.models import Agent


@pytest.fixture
def triage(user):
    document = json.loads((Path(__file__).parents[2] / "agents" / "triage.json").read_text())
    document["steps"][0]["position"] = {"x": 40, "y": 80}
    return Agent.objects.create_from(document, user)
