from designer.models import Agent
from tests.support.agents import calls, last_told, says
from tests.support.columns import RISK, routed


def test_a_caution_that_the_model_causes_is_put_to_it_once_and_then_to_the_user(signed_in, user, simulator):
    model = simulator(script=[calls("set_step", id="read", fields=[RISK | {"choices": ["low"]}]), says("Done.")])
    saved = Agent.objects.create_from(routed(RISK), user)
    body = {"message": "Drop the choice high."}
    reply = signed_in.post(f"/api/v1/agents/{saved.pk}/chat", body, content_type="application/json").json()
    assert "“high” is not a choice of “risk”" in last_told(model)
    assert model.stats()["requests"] == 3
    assert (reply["problems"], reply["cautions"][0]["where"]) == ([], "steps.fork.paths[0].when.right")
