import pytest

from designer.definition.parsing import Invalid
from tests.support.agents import agent, branch, last_told, question, rule, saves, says, writer
from tests.support.engine import content_of, resume, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)


def reviewed(**settings):
    return agent(writer(), question(answer="approval", review="write", **settings), outputs=[("write", "file")])


def test_a_question_shows_the_files_that_it_refers_to(user):
    document = agent(question(prompt="Is {{rates}} current?", answer="boolean"), inputs={"rates": "file"})
    run = run_agent(user, document, {"rates": upload(user, "rates.csv", "a\n1\n")})
    [asked] = run.questions
    assert (run.status, asked["prompt"], asked["files"][0]["name"]) == ("waiting", "Is rates.csv current?", "rates.csv")
    assert resume(run, answers={"ask": "no"}).outputs[0]["text"] == "false"


def test_a_draft_that_is_sent_back_is_redone_with_the_comment(user, simulator):
    model = simulator(script=[saves("a.md", "A long draft"), says("First"), saves("a.md", "Short"), says("Second")])
    run = resume(run_agent(user, reviewed()), answers={"ask": "Make it shorter"})

    [asked] = run.questions
    assert (asked["draft"], asked["comments"]) == ("Second\n\nSaved a.md.", ["Make it shorter"])
    told = model.requests()[2]["messages"][-1]["content"]
    assert "A long draft" in told and "Make it shorter" in told

    resume(run, answers={"ask": "approve"})
    assert (run.status, len(model.requests())) == ("completed", 4)
    assert [content_of(file) for file in run.outputs[0]["files"]] == [b"Short"]


def test_after_the_last_round_only_a_verdict_will_do(user, simulator):
    model = simulator(script=[saves(), says("Done")] * 3)
    run = run_agent(user, reviewed(max_rounds=2), answers={"ask": ["Again", "Once more", "And again"]})
    assert (run.status, run.questions[0]["choices"], len(model.requests())) == ("waiting", ["approve", "reject"], 6)
    assert "Saved memo.docx" in last_told(model)
    with pytest.raises(Invalid, match="can't be sent back any more"):
        resume(run, answers={"ask": "Yet again"})


def test_a_rejection_goes_on_as_the_answer(user, simulator):
    simulator()
    route = branch("route", ("yes", rule("{{ask}}", "==", "approve")), "no")
    steps = writer(), question(answer="approval", review="write"), route, writer("send"), writer("drop")
    edges = [("write", "ask"), ("ask", "route"), ("route", "send", "yes"), ("route", "drop", "no")]
    document = agent(*steps, edges=edges, outputs=[("send", "text"), ("drop", "text")])
    assert [output["step"] for output in run_agent(user, document, answers={"ask": "Reject"}).outputs] == ["drop"]
