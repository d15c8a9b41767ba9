"""Stop, Stop now, a signal and a kill, each while slow replies are on their way."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from runs.engine.control import stop_run
from runs.models import Run
from tests.support.agents import agent, writer
from tests.support.browser import assert_accessible
from tests.support.editor import Editor
from tests.support.engine import events, example, finish, queue_agent, resume, tickets_csv, triage, upload
from tests.support.run_page import parsed, words
from tests.support.server import BRANCHLINE, environment, wait_until

in_process = pytest.mark.django_db(transaction=True)
with_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")


def start_slow_run(user, model):
    run = queue_agent(user, triage(), {"tickets": upload(user, "t.csv", tickets_csv(50))})
    thread = threading.Thread(target=finish, args=[Run.objects.get(pk=run.pk)], daemon=True)
    thread.start()
    wait_until(lambda: model.stats()["requests"] == 2)
    return run, thread


def part_of_page(client, run, name):
    return words(parsed(client.get(f"/runs/{run.pk}")).get_element_by_id(name))


@in_process
def test_stop_waits_for_replies_however_slow_and_says_how_many(signed_in, user, simulator):
    model = simulator(latency=12)
    run, thread = start_slow_run(user, model)
    stop_run(run)
    said = wait_until(lambda: part_of_page(signed_in, run, "stopping"))
    assert said.startswith("Waiting for 2 replies that are on their way") and "may still bill up to about" in said
    thread.join()
    run.refresh_from_db()
    assert (run.rows.count(), run.prompt_tokens) == (50, model.stats()["prompt_tokens"])
    assert (resume(run).status, model.stats()["requests"], run.possibly_billed) == ("completed", 2, None)


@in_process
def test_stop_now_gives_the_replies_up_and_shows_them_as_possibly_billed(signed_in, user, simulator, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_PRICES", "1,4")
    run, thread = start_slow_run(user, simulator(latency=600))
    signed_in.post(f"/runs/{run.pk}/stop?now")
    thread.join(30)
    run.refresh_from_db()
    assert (run.status, run.in_flight, run.possibly_billed["requests"]) == ("stopped", None, 2)
    assert run.possibly_billed["cost"] > 0
    assert [event["data"]["possibly_billed"] for event in events(run, "model.request")] == [True, True]
    assert "2 requests were cut off" in part_of_page(signed_in, run, "possibly-billed")
    simulator()
    assert (resume(run).status, run.possibly_billed["requests"]) == ("completed", 2)


@in_process
def test_reused_rows_count_as_progress_while_the_first_reply_is_slow(user, simulator):
    model = simulator(latency=2)
    for rows in (25, 50):
        run = finish(queue_agent(user, triage(), {"tickets": upload(user, "t.csv", tickets_csv(rows))}))
    before_the_reply = run.events.filter(type="progress", seq__lt=events(run, "model.request")[0]["seq"])
    assert (before_the_reply.latest("seq").data["done"], model.stats()["requests"]) == (25, 2)


def start_on_server(server, model):
    run_id = server.start_run(server.create_agent("triage"), tickets=("t.csv", tickets_csv(50)))
    wait_until(lambda: server.api("GET", f"/runs/{run_id}").json().get("in_flight", {}).get("requests") == 2)
    wait_until(lambda: model.stats()["requests"] == 2)
    return run_id


@with_signals
def test_serve_waits_for_the_replies_and_the_run_goes_on_after_a_restart(simulator, serve):
    model = simulator(latency=6)
    server = serve()
    run_id = start_on_server(server, model)
    for process in (server.process, *server.children()):  # as systemd does, which is still only one signal
        process.terminate()
    assert server.process.wait(60) == 0
    assert "Waiting up to 60 s for 2 replies that are on their way" in server.log and "Giving up" not in server.log
    run = server.start().wait_for_run(run_id)
    assert (run["status"], model.stats()["requests"], "possibly_billed" in run) == ("completed", 2, False)
    assert run["usage"]["prompt_tokens"] == model.stats()["prompt_tokens"]


@with_signals
@pytest.mark.parametrize("ending", ["second signal", "time limit", "kill"])
def test_requests_that_serve_cut_off_are_possibly_billed(simulator, serve, ending):
    model = simulator(latency=600)
    server = serve({"BRANCHLINE_MAX_SHUTDOWN_SECONDS": "1" if ending == "time limit" else "600"})
    run_id = start_on_server(server, model)
    if ending == "kill":
        server.stop(kill=True)
    else:
        server.process.terminate()
        wait_until(lambda: "Waiting up to" in server.log)
        if ending == "second signal":
            wait_until(lambda: server.process.send_signal(signal.SIGINT) or "Giving up" in server.log)
        assert server.process.wait(30) == 0 and "Giving up 2 replies" in server.log
    server.env |= simulator().env
    run = server.start().wait_for_run(run_id)
    assert (run["status"], run["possibly_billed"]["requests"], "in_flight" in run) == ("completed", 2, False)


@with_signals
def test_a_command_says_what_it_waits_for_and_a_second_interrupt_ends_it(tmp_path, migrated_home, simulator):
    model = simulator(latency=600)
    (tmp_path / "agent.json").write_text(json.dumps(example("triage")))
    (tmp_path / "t.csv").write_text(tickets_csv(50))
    command, log = [*BRANCHLINE, "run", "agent.json", "--input", "tickets=@t.csv"], tmp_path / "log"
    with log.open("w") as said:
        process = subprocess.Popen(command, cwd=tmp_path, env=environment(migrated_home), stdout=said, stderr=said)
    try:
        wait_until(lambda: model.stats()["requests"] == 2)
        process.send_signal(signal.SIGINT)
        wait_until(lambda: "Waiting up to 60 s for 2 replies" in log.read_text())
        wait_until(lambda: process.send_signal(signal.SIGINT) or "Giving up" in log.read_text())
        assert process.wait(30) == 1
    finally:
        process.kill()
    assert "2 requests were cut off before their replies came, and may have been billed" in log.read_text()


@pytest.mark.browser
def test_the_page_and_the_debug_dock_offer_stop_now_while_they_wait(simulator, serve, open_page):
    model = simulator(latency=600)
    server = serve()
    page = open_page(server)
    page.goto(f"{server.url}/runs/{start_on_server(server, model)}")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator("#stopping")).to_contain_text("Waiting for 2 replies")
    assert_accessible(page)
    page.get_by_role("button", name="Stop now").click()
    expect(page.locator("#possibly-billed")).to_contain_text("2 requests were cut off")

    editor = Editor(page).open(server.create_agent(agent(writer())))
    editor.press("Debug")
    editor.press("Run the draft")
    wait_until(lambda: page.wait_for_timeout(50) or model.stats()["requests"] == 3)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Stop", exact=True).click()
    page.get_by_role("button", name="Stop now").click()
    expect(page.locator("#debug-run")).to_contain_text("Stopped")


@with_signals
def test_serve_waits_for_the_chat_too(simulator, serve):
    model = simulator(latency=7, script=[{"text": "Worth the wait."}])
    server = serve()
    path = f"/agents/{server.create_agent('triage')}/chat"
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(server.api, "POST", path, json={"message": "Hello"})
        wait_until(lambda: model.stats()["requests"])
        server.process.terminate()
        assert asking.result().json()["reply"] == "Worth the wait."
    assert server.process.wait(30) == 0 and "Waiting for the chat to finish 1 answer" in server.log
