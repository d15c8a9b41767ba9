"""A batch that learns, in whole runs. Its draws are truly random, so these rows leave chance no room."""

import random
from collections import Counter

import pytest

from designer.definition.checker import check
from runs.engine.whole_job import start_whole_job
from runs.models import SavedAnswer
from runs.report import run_json
from runs.steps.batch_transform.learning import proving
from runs.steps.learning import teaching
from runs.terminal.running import _in_words
from tests.runs.inspecting.test_grid import batch_url, correct, settle
from tests.support.agents import agent
from tests.support.batch import new_cells, notes, table_of
from tests.support.calling import call, saved, start_on_worker, work
from tests.support.engine import events, finish, resume, run_agent, upload
from tests.support.learning import COLUMNS, as_csv, learner, message, messages, models_answer
from tests.support.run_page import parsed, words

pytestmark = pytest.mark.django_db(transaction=True)
ROWS = 500


@pytest.fixture
def learn(user):
    def run(texts, options=None, **settings):
        inputs = {"tickets": upload(user, "tickets.csv", as_csv(texts))}
        return run_agent(user, learner(**settings), inputs, **(options or {}))

    return run


def figures(run):
    return run.outputs[0]["data"]["learned"]


def learned_numbers(run):
    return [number for number, row in enumerate(new_cells(run), 1) if row[-1] == "learned"]


def agreement(run, texts):
    return sum(row[:2] == models_answer(text) for row, text in zip(new_cells(run), texts, strict=True)) / len(texts)


def test_it_asks_about_some_rows_and_says_who_answered_each(simulator, simulated_embeddings, learn, signed_in):
    model, texts = simulator(), messages(ROWS)
    run = learn(texts := texts + texts[:50] * 2)
    by = Counter(row[-1] for row in new_cells(run))
    assert (run.status, table_of(run)[0][-1], run.notices) == ("completed", "answered_by", [])
    assert (figures(run)["rows"], figures(run)["asked"]) == (by["learned"], by["model"])
    assert by["learned"] > 100 and agreement(run, texts) >= figures(run)["agreement"] >= 0.95
    by_model = {text for text, row in zip(texts, new_cells(run), strict=True) if row[-1] == "model"}
    assert (model.stats()["markers"], model.stats()["markers_repeated"]) == (len(by_model), 0)

    page = words(parsed(signed_in.get(f"/runs/{run.pk}")).find_class("learning")[0])
    assert f"{by['learned']} of 600 rows were learned" in page and "agreement, not truth" in page
    said = "\n".join(_in_words(run, run_json(run)))
    assert said.count("With 95% confidence") == 1 and f"resume {run.pk} --ask-learned" in said
    (account,) = run_json(run)["learning"]
    assert sum(label["learned"] for label in account["labels"] if label["column"] == "urgent") == by["learned"]

    # The same file again is free. Without learning, it pays for exactly the learned rows, as the account foretold.
    again = learn(texts)
    assert (again.request_count, new_cells(again)) == (0, new_cells(run))
    plain = learn(texts, learn=None)
    assert (model.stats()["markers"], model.stats()["markers_repeated"]) == (ROWS, 0)
    assert account["saved_tokens"] == pytest.approx(plain.prompt_tokens + plain.completion_tokens, rel=0.15)
    correct(signed_in, run, "triage", {1: "other"})
    assert new_cells(run)[1:] == new_cells(again)[1:]


def test_labels_that_cannot_be_learned_are_all_asked(simulator, learn):
    simulator()
    dice = random.Random(0)
    texts = [
        f"{message(dice.randrange(10), dice).partition(' K')[0]} K{dice.randrange(10**8, 10**9)}" for _ in range(ROWS)
    ]
    run = learn(texts)
    assert figures(run) == {"rows": 0, "asked": ROWS, "audited": 0, "agreement": 1}
    assert new_cells(run) == [[*models_answer(text), "model"] for text in texts]
    assert "too hard to predict" in run.outputs[0]["text"] and "from spelling alone" in run.notices[0]


@pytest.mark.parametrize("count", [0, 30])
def test_a_small_file_is_simply_asked_and_keeps_its_own_answered_by(simulator, user, count):
    simulator()
    content = as_csv(messages(count)).replace("id,", "answered_by,", 1)
    run = run_agent(user, learner(), {"tickets": upload(user, "tickets.csv", content)})
    assert table_of(run)[0] == ["answered_by", "message", "category", "urgent", "answered_by_2"]
    assert [(row[0], row[-1]) for row in table_of(run)[1:]] == [(str(n + 1), "model") for n in range(count)]
    assert figures(run)["rows"] == 0 and "Nothing was learned" in run.outputs[0]["text"]


def test_a_resume_goes_on_with_the_same_audit(simulator, learn, monkeypatch):
    model, texts, rounds, ask = simulator(), messages(ROWS), [], proving.Sheet.ask
    next_round = proving.Audit.next_round

    def noted(*arguments):
        rounds.append(next_round(*arguments))
        return rounds[-1]

    async def crash_in_the_audit(sheet, items, **options):
        await ask(sheet, items[:20] if rounds else items, **options)
        if rounds:
            raise OSError

    monkeypatch.setattr(proving.Audit, "next_round", noted)
    with monkeypatch.context() as patch:
        patch.setattr(proving.Sheet, "ask", crash_in_the_audit)
        run = learn(texts)
    assert run.status == "failed" and "learning" not in run_json(run)
    assert resume(run).status == "completed" and notes(run).count("Fitted a classifier") == 1
    assert figures(run)["audited"] == sum(len(each.drawn) for each in rounds)
    assert model.stats()["markers_repeated"] == 0 and agreement(run, texts) >= 0.95


def test_a_budget_stops_it_and_nothing_is_paid_twice(simulator, learn):
    model, texts = simulator(), messages(ROWS + 100)
    run = learn(texts, {"max_tokens": 5_000})
    assert run.status == "stopped" and {row.answer[0][-1] for row in run.rows.all()} == {"model"}
    assert figures(resume(run, max_tokens=10**6))["rows"] and model.stats()["markers_repeated"] == 0


def test_failed_rows_count_against_the_agreement(simulator, learn):
    simulator(poison="POISON")
    texts = messages(ROWS)
    few = learn([*texts, *["POISON"] * 20])
    assert few.status == "completed_with_warnings" and figures(few)["rows"] + figures(few)["asked"] == ROWS
    assert 0.95 <= figures(few)["agreement"] <= ROWS / 520
    many = learn([*messages(ROWS), *["POISON"] * 100])
    assert figures(many)["rows"] == 0 and "too many rows had failed" in many.outputs[0]["text"]


def test_corrections_ask_again_and_asking_after_all(simulator, learn, signed_in):
    model, texts = simulator(), messages(ROWS)
    run = learn(texts)
    before, paid, (fixed, asked, refused, *_) = new_cells(run), run.request_count, learned_numbers(run)
    other = "other" if before[fixed - 1][0] != "other" else "billing"
    SavedAnswer.objects.all().delete()
    correct(signed_in, run, "triage", {fixed: other})
    before[fixed - 1][0] = other
    assert (new_cells(run), run.request_count) == (before, paid)
    drawer = parsed(signed_in.get(batch_url(run, f"rows/{asked}")))
    assert "learned from the model's answers" in words(drawer) and not drawer.xpath("//select[@name='cell-0-2']")

    # Another simulator is another model, which must not disturb the rows that were not chosen.
    simulator(poison=texts[refused - 1].split()[-1])
    count = figures(run)["rows"]
    signed_in.post(batch_url(run, "ask-again"), {"rows": f"{asked},{refused}"})
    before[asked - 1] = [*models_answer(texts[asked - 1]), "model"]
    assert (new_cells(settle(run)), figures(run)["rows"]) == (before, count - 1)
    assert "it stays as it was" in run.warnings[0]

    model = simulator()
    assert signed_in.post(f"/runs/{run.pk}/ask-learned").status_code == 302
    wanted = [[*models_answer(text), "model"] for text in texts]
    wanted[fixed - 1][0] = other
    assert (new_cells(settle(run)), figures(run)["rows"]) == (wanted, 0)
    assert signed_in.post(f"/runs/{run.pk}/ask-learned").status_code == 400
    paid = model.stats()["requests"]
    correct(signed_in, run, "triage", {asked: other})
    assert model.stats()["requests"] == paid and not learned_numbers(run)


def test_a_few_changed_rows_are_asked_and_the_others_keep_their_proof(simulator, learn):
    model, texts = simulator(), messages(ROWS + 200)
    run = learn(texts)
    paid, (changed, repeated, *others) = model.stats()["markers"], learned_numbers(run)
    edited = [*texts, texts[repeated - 1]]
    edited[changed - 1] = messages(1)[0]
    again = learn(edited[::-1])
    assert model.stats()["markers"] == paid + 2 and agreement(again, edited[::-1]) >= 0.95
    assert sorted(len(edited) + 1 - number for number in learned_numbers(again)) == others
    assert figures(again)["audited"] == figures(run)["audited"]
    # A shorter file has room for fewer differences than that audit allowed.
    assert "Reused the labels" not in notes(learn(texts[:ROWS]))


def test_guesses_are_audited_even_if_duplicates_leave_room_for_all_to_be_wrong(simulator, learn):
    simulator()
    texts = messages(ROWS)
    run = learn(texts + texts[:1] * 400, learn={"agreement": 0.6})
    assert figures(run)["rows"] and figures(run)["audited"] >= 50


def test_an_agreement_that_lets_no_row_differ_says_so(simulator, learn):
    simulator()
    assert "lets none of 300 rows differ" in learn(messages(300), learn={"agreement": 0.999}).outputs[0]["text"]


def test_the_run_that_called_it_says_that_rows_were_learned(simulator, user, signed_in, no_worker):
    simulator()
    step = call(saved(user, learner()), inputs={"tickets": "{{tickets}}"})
    caller = agent(step, inputs={"tickets": "file"}, outputs=[("call", "file")])
    run = work(start_on_worker(user, caller, {"tickets": upload(user, "tickets.csv", as_csv(messages(ROWS)))}))
    assert run.status == "completed" and "“Child” learned some rows of “triage”" in run.notices[-1]
    account = parsed(signed_in.get(f"/runs/{run.children.get().pk}")).find_class("learning")[0]
    assert "turn learning off" in words(account) and not account.xpath(".//button")


def test_asking_after_all_warns_of_a_later_batchs_corrections(simulator, user, signed_in):
    simulator()
    document = learner(columns=COLUMNS[:1])
    later = {"id": "later", "source": "{{triage.table}}", "columns": COLUMNS[1:], "use_columns": [], "learn": None}
    document["steps"].append(document["steps"][0] | later)
    document["edges"] = [{"from": "triage", "to": "later"}]
    run = run_agent(user, document, {"tickets": upload(user, "tickets.csv", as_csv(messages(ROWS)))})
    correct(signed_in, run, "later", {1: "false"})
    (button,) = parsed(signed_in.get(f"/runs/{run.pk}")).find_class("learning")[0].xpath(".//button")
    assert "Later steps have 1 correction." in button.get("hx-confirm")


def test_rows_outside_the_pool_are_guessed_too(simulator, simulated_embeddings, learn, monkeypatch):
    simulator()
    monkeypatch.setattr(teaching, "POOL", 500)
    run = learn(texts := messages(900))
    assert figures(run)["rows"] > 450 and agreement(run, texts) >= 0.95


def test_it_learns_with_examples(simulator, simulated_embeddings, learn, user):
    model, texts = simulator(), messages(ROWS)
    rows = (f"{text.partition(' K')[0]},{','.join(models_answer(text))}\n" for text in messages(60))
    run = learn(texts, examples=upload(user, "checked.csv", "message,category,urgent\n" + "".join(rows)).id)
    assert figures(run)["rows"] and agreement(run, texts) >= 0.95
    assert all("Checked examples" in str(request) for request in model.requests() if "messages" in request)


def test_a_rehearsal_offers_it_and_its_estimate_promises_no_saving(simulator, learn, signed_in, monkeypatch):
    model, texts = simulator(), messages(ROWS + 100)
    assert "learning" not in learn(texts, {"rehearse": True}, learn=None).estimate["steps"][0]
    monkeypatch.setattr("runs.steps.batch_transform.rehearsal._WORTH_LEARNING", 400)
    plain = learn(texts, {"rehearse": True}, learn=None)
    assert "could learn" in words(parsed(signed_in.get(f"/runs/{plain.pk}")).find_class("learning-offer")[0])
    signed_in.post(f"/runs/{plain.pk}/turn-on-learning?step=triage")
    plain.agent.refresh_from_db()
    assert plain.agent.draft["steps"][0]["learn"] == {"agreement": 0.95}

    rehearsal = learn(texts, {"rehearse": True})
    assert rehearsal.estimate["remaining_tokens"] == plain.estimate["remaining_tokens"]
    assert "will learn" in "\n".join(_in_words(rehearsal, run_json(rehearsal)))
    whole = finish(start_whole_job(rehearsal, rehearsal.owner, origin="command", on_worker=False))
    assert figures(whole)["rows"] and model.stats()["markers_repeated"] == 0
    assert len(events(whole, "batch.learned")) == 1


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"columns": [*COLUMNS, {"name": "summary"}]}, "Move “summary” to another batch"),
        ({"rows": "many"}, "one output row"),
        ({"web_search": True}, "Turn off web grounding"),
        ({"learn": {"agreement": 95}}, "For 95%, write 0.95"),
        ({"source": ["{{tickets}}", "{{tickets}}"], "use_columns": []}, "not for documents"),
    ],
)
def test_what_cannot_be_learned_is_refused_beforehand(settings, said):
    assert said in " ".join(problem.message for problem in check(learner(**settings)))


def test_a_row_that_was_taught_goes_to_the_model(simulator, simulated_embeddings, learn):
    simulator()
    texts = messages(ROWS)
    taught = [{"cells": [text.upper()], "answer": [models_answer(text)]} for text in texts[:25]]
    run = learn(texts, examples={"sent": ["message"], "filled": ["category", "urgent"], "taught": taught})
    assert min(learned_numbers(run)) > 25 and figures(run)["rows"] == len(learned_numbers(run))
