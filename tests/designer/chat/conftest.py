import pytest

from designer.models import Agent
from tests.support.engine import example


@pytest.fixture
def triage(user):
    document = example("triage")
    document["steps"][0]["position"] = {"x": 40, "y": 80}
    return Agent.objects.create_from(document, user)
