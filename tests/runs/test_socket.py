import asyncio
import json
from contextlib import asynccontextmanager
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from asgiref.testing import ApplicationCommunicator
from channels.layers import get_channel_layer
from channels.routing import URLRouter

from designer.accounts.tokens import create_token
from designer.models import Agent
from runs.journal.events import NewEvent
from runs.journal.trace import append_events
from runs.live import poller
from runs.models import Run
from runs.routing import websocket_urlpatterns

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def run(user):
    agent = Agent.objects.create_from({"name": "Any"}, user)
    return Run.objects.create(owner=user, agent=agent, revision=agent.revision, status="running")


@sync_to_async
def add_events(run, count):
    append_events(run.pk, *(NewEvent("note", {"message": "a\ud800\0b"}) for _ in range(count)))


@asynccontextmanager
async def socket(run, user, after=0, app=None):
    scope = {
        "type": "websocket",
        "path": f"/ws/runs/{run.pk}",
        "query_string": f"after={after}".encode(),
        "user": user,
        "headers": [(b"authorization", f"Bearer {await sync_to_async(create_token)(user)}".encode())],
        "extensions": {"websocket.http.response": {}},
    }
    client = ApplicationCommunicator(app or URLRouter(websocket_urlpatterns), scope)
    await client.send_input({"type": "websocket.connect"})
    client.handshake = await client.receive_output(10)
    yield client
    await client.send_input({"type": "websocket.disconnect", "code": 1000})
    await client.wait(10)


async def seqs(client, count):
    return [json.loads((await client.receive_output(10))["text"])["seq"] for _ in range(count)]


def test_each_socket_catches_up_and_then_gets_every_event_once_in_order(run, user):
    async def scenario():
        await add_events(run, 1_200)
        async with socket(run, user) as early, socket(run, user, after=1_198) as late:
            await add_events(run, 3)
            assert await seqs(early, 1_203) == list(range(1, 1_204))
            assert await seqs(late, 5) == list(range(1_199, 1_204))
            assert await early.receive_nothing() and await late.receive_nothing()
        assert not poller._followers

    async_to_sync(scenario)()


def test_more_cursors_than_fit_in_one_query_each_get_their_own_events(run):
    async_to_sync(add_events)(run, 210)
    gone = uuid4()
    news, _ = poller._read([(gone, 0), *((run.pk, after) for after in range(212))])
    assert news.pop((gone, 0)) is None
    assert {after: [json.loads(text)["seq"] for text in texts] for (_, after), texts in news.items()} == {
        after: list(range(after + 1, 211)) for after in range(212)
    }
    assert json.loads(news[run.pk, 209][0]) == run.events.get(seq=210).to_json()


def test_a_slow_client_loses_nothing_and_holds_nobody_up(run, user):
    async def scenario():
        reading = asyncio.Event()

        async def slow_network(scope, receive, send):
            async def held(message):
                if message["type"] == "websocket.send":
                    await reading.wait()
                await send(message)

            await URLRouter(websocket_urlpatterns)(scope, receive, held)

        async with socket(run, user, app=slow_network) as slow, socket(run, user) as quick:
            for seq in range(1, 11):
                await add_events(run, 1)
                assert await seqs(quick, 1) == [seq]
            reading.set()
            assert await seqs(slow, 10) == list(range(1, 11))
            assert await slow.receive_nothing()

    async_to_sync(scenario)()


def test_a_channel_layer_that_loses_and_repeats_messages_changes_nothing(run, user, monkeypatch):
    layer, copies = get_channel_layer(), iter([0, 2, 2])
    send = layer.send

    async def unreliable(channel, message):
        for _ in range(next(copies, 1)):
            await send(channel, message)

    monkeypatch.setattr(layer, "send", unreliable)
    monkeypatch.setattr(poller, "_RESEND_SECONDS", 0.05)

    async def scenario():
        async with socket(run, user) as client:
            for expected in ([1, 2], [3, 4]):
                await add_events(run, 2)
                assert await seqs(client, 2) == expected
            assert await client.receive_nothing()

    async_to_sync(scenario)()


def test_refusals_and_a_deleted_run(run, user, stranger):
    async def scenario():
        for who, after, status in [(stranger, 0, 404), (user, "-1", 400), (user, "9" * 30, 400)]:
            async with socket(run, who, after) as client:
                assert client.handshake["status"] == status
        async with socket(run, user) as client:
            await Run.objects.filter(pk=run.pk).adelete()
            assert (await client.receive_output(10))["code"] == 4404

    async_to_sync(scenario)()


def test_a_socket_closes_when_its_token_is_revoked(run, user, monkeypatch):
    monkeypatch.setattr("runs.live.consumer.RECHECK_SECONDS", -1)

    async def scenario():
        async with socket(run, user) as client:
            await add_events(run, 1)
            assert await seqs(client, 1) == [1]
            await user.api_tokens.all().adelete()
            await add_events(run, 1)
            assert (await client.receive_output(10))["type"] == "websocket.close"

    async_to_sync(scenario)()
