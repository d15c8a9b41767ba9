from designer.models import Agent


def ask_for(client, agent, kind, **settings):
    return client.post(f"/api/v1/agents/{agent.pk}/triggers", {"kind": kind} | settings, "application/json")


def add_trigger(client, agent, kind, **settings):
    response = ask_for(client, agent, kind, **settings)
    assert response.status_code == 201, response.text
    return response.json()


def publish(saved, author, **changes):
    saved = Agent.objects.get(pk=saved.pk)
    saved.publish(saved.revision.definition | changes, author)
