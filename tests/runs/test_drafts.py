"""A draft without an approval is never the run's result."""

import pytest

from designer.models import StoredFile
from runs.engine.control import stop_run
from runs.terminal.delivery import write_files
from tests.support.agents import agent, branch, question, rule, saves, says, writer
from tests.support.engine import resume, run_agent
from tests.support.run_page import parsed, words

pytestmark = pytest.mark.django_db(transaction=True)
APPROVAL = question(answer="approval", review="write")
MEMO = {"id": "memo", "type": "write_file", "file_name": "memo.md", "content": "{{write}}"}


def outputs_on_page(client, run):
    return words(parsed(client.get(f"/runs/{run.pk}")).get_element_by_id("outputs"))


def test_a_rejected_draft_is_not_delivered(signed_in, user, simulator, tmp_path):
    simulator(script=[saves("memo.md", "Too rude"), says("Done.")])
    run, out = run_agent(user, agent(writer(), APPROVAL, outputs=[("write", "file")])), tmp_path / "out"
    write_files(run, out)
    assert (run.warnings, run.outputs[0]["delivered"], (out / "memo.md").read_text()) == ([], False, "Too rude")

    write_files(resume(run, answers={"ask": "reject"}), out)
    assert (run.status, run.outputs[0]["files"], list(out.iterdir())) == ("completed_with_warnings", [], [])
    assert run.warnings == ["The output “write file” was not delivered: the reviewer rejected its draft."]
    assert "Rejected" in outputs_on_page(signed_in, run) and "memo.md" not in outputs_on_page(signed_in, run)
    assert not StoredFile.objects.filter(kind=StoredFile.Kind.DELIVERED).exists()


def test_a_draft_that_was_stopped_before_its_review_is_delivered_once_approved(signed_in, user, simulator):
    simulator(script=[says("A draft.")])
    stop_run(run := run_agent(user, agent(writer(), APPROVAL, outputs=[("write", "text")])))
    assert "Not reviewed" in outputs_on_page(signed_in, run) and "A draft." not in outputs_on_page(signed_in, run)
    assert (resume(run, answers={"ask": "approve"}).status, run.outputs[0]["delivered"]) == ("completed", True)


@pytest.mark.parametrize("later", [[APPROVAL, MEMO], [MEMO, APPROVAL]], ids=["after the review", "before it"])
def test_what_is_made_of_a_rejected_draft_is_not_delivered_either(user, simulator, later):
    simulator()
    document = agent(writer(), *later, outputs=[("memo", "file"), ("ask", "text")])
    run = run_agent(user, document, answers={"ask": "reject"})
    assert [output["delivered"] for output in run.outputs] == [False, True]


def test_a_path_for_rejections_may_deliver_the_draft(user, simulator):
    simulator()
    steps = writer(), APPROVAL, branch("route", ("yes", rule("{{ask}}", "==", "approve")), "no"), writer("send"), MEMO
    edges = [("write", "ask"), ("ask", "route"), ("route", "send", "yes"), ("route", "memo", "no")]
    document = agent(*steps, edges=edges, outputs=[("send", "text"), ("memo", "file")])
    run = run_agent(user, document, answers={"ask": "reject"})
    assert (run.status, run.outputs[0]["delivered"]) == ("completed", True)


def test_a_rejected_draft_that_the_first_release_stored_as_delivered_is_not_shown(signed_in, user, simulator):
    simulator(script=[says("A draft.")])
    run = run_agent(user, agent(writer(), APPROVAL, outputs=[("write", "text")]), answers={"ask": "reject"})
    del run.outputs[0]["draft"]
    run.outputs[0] |= {"delivered": True, "text": "A draft."}
    run.save()
    assert "Rejected" in outputs_on_page(signed_in, run) and "A draft." not in outputs_on_page(signed_in, run)
