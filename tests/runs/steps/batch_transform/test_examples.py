import json

import pytest

from designer.chat.edits import apply_edit
from designer.definition.checked_rows import without_taught
from designer.definition.checker import check
from designer.definition.parsing import Invalid
from designer.editor.changes import describe_changes
from designer.editor.following import follow
from designer.llm.types import Model
from runs.engine.context import RunContext
from runs.models import Run
from runs.steps.likeness import WordSpace, gist, wording
from tests.support.agents import agent, calls, says, writer
from tests.support.batch import notes
from tests.support.calling import call, saved, start_on_worker, work
from tests.support.engine import resume, run_agent, upload
from tests.support.evaluations import run_eval, write_set
from tests.support.topics import TOPICS, labelled, message, shown_examples, sorter, table

pytestmark = pytest.mark.django_db(transaction=True)

CHECKED = table("text,category", labelled(6))
ROWS = table("text", [[message("billing", 20)], [message("billing", 21)], [message("returns", 22)]])
TAUGHT = {"sent": ["text"], "filled": ["category"], "taught": [{"cells": ["{{where}} is r2"], "answer": [["other"]]}]}


@pytest.fixture
def sort(user):
    def run(source=ROWS, checked=CHECKED, options=None, **settings):
        files = {"rows": upload(user, "rows.csv", source), "checked": upload(user, "checked.csv", checked)}
        return run_agent(user, sorter(examples="{{checked}}", **settings), files, **(options or {}))

    return run


def chats(model):
    return [request for request in model.requests() if "messages" in request]


@pytest.mark.parametrize("by", ["meaning", "shared words"])
def test_a_pack_shows_its_rows_nearest_examples_once(sort, simulator, request, by):
    model = simulator()
    if by == "meaning":
        request.getfixturevalue("simulated_embeddings")
    run = sort()

    [sent] = chats(model)
    shown = shown_examples(sent)
    assert run.status == "completed" and 6 <= len(shown) == len(set(shown)) <= 9
    assert {json.loads(line.partition(" => ")[2])["category"] for line in shown} == {"billing", "returns"}
    assert f"nearest 3 of 30 examples, by {by}" in notes(run)
    assert any("by shared words" in notice for notice in run.notices) == (by != "meaning")


def test_answers_are_reused_until_the_examples_change(user, sort, simulator):
    model = simulator()
    plain = lambda: run_agent(user, sorter(), {"rows": upload(user, "rows.csv", ROWS)})  # noqa: E731
    plain()
    for checked, requests in ((CHECKED, 2), (CHECKED, 2), (CHECKED.replace(",billing", ",other", 1), 3)):
        sort(checked=checked)
        assert len(chats(model)) == requests
    assert plain().request_count == 0


def test_a_column_that_is_not_sent_is_in_no_request(sort, simulator, simulated_embeddings):
    model = simulator()
    checked = table("name,text,category,remark", [("SECRET", *row, "SECRET") for row in labelled(6)])
    run = sort(table("name,text", [("SECRET", "late parcel")]), checked, use_columns=["text"])
    assert run.status == "completed" and shown_examples(chats(model)[0])
    assert "SECRET" not in model.log.read_text()


@pytest.mark.parametrize(
    ("checked", "told"),
    [
        ("text\nHello\n", "checked.csv have no column “category”"),
        ("words,category\nHello,other\n", "have no column “text”"),
        ("text,category\nHello,other\nPay,sales\n", "Row 2 of checked.csv can't be an example: category is “sales”"),
    ],
)
def test_a_table_that_cannot_serve_is_refused_before_the_run(sort, simulator, checked, told):
    simulator()
    with pytest.raises(Invalid, match=told):
        sort(checked=checked)


def test_empty_and_contradictory_rows_are_left_out_and_named(sort, simulator):
    model = simulator()
    run = sort(checked="text,category\nPay,billing\nHi,\n,other\nPAY ,other\nLate,Delivery\nlate,delivery\n")
    assert shown_examples(chats(model)[0]) == ['- "Late" => {"category":"delivery"}']
    assert run.notices == [
        "2 rows of checked.csv were left out of the examples, because a cell that is needed is empty: 2, 3.",
        "2 rows of checked.csv were left out of the examples, because the same row has different answers: 1, 4.",
    ]
    assert "no row that can be an example" in str(sort(checked="text,category\nHi,\n").warnings)


def test_examples_have_the_types_and_the_shape_of_an_answer(sort, simulator):
    model = simulator()
    columns = [{"name": "text"}, {"name": "price", "type": "number"}, {"name": "new", "type": "boolean"}]
    sort(
        checked="text;text_2;price;new\nBoth;Tea;1,5;TRUE\nBoth;Jam;2,25;false\nNone;;;\n", columns=columns, rows="many"
    )
    assert shown_examples(chats(model)[0]) == [
        '- "Both" => [{"text":"Tea","price":1.5,"new":true},{"text":"Jam","price":2.25,"new":false}]',
        '- "None" => []',
    ]


def test_long_examples_are_cut_and_a_rehearsal_counts_them(sort, simulator):
    model = simulator()
    checked = table("text,category", [(f"{text} {'and so on ' * 900}", topic) for text, topic in labelled(6)])
    rows = table("text", [[text] for text, _ in labelled(60)])
    estimate = sort(rows, checked, {"rehearse": True}).estimate
    assert max(len(line) for sent in chats(model) for line in shown_examples(sent)) < 900
    whole = sort(rows, checked, {"fresh": True})
    assert estimate["tokens"] == pytest.approx(whole.prompt_tokens + whole.completion_tokens, rel=0.3)


def test_a_run_that_began_by_words_resumes_by_words(sort, simulator, request):
    model = simulator()
    run = sort(options={"max_tokens": 10})
    assert run.status == "stopped"
    request.getfixturevalue("simulated_embeddings")
    assert resume(run, max_tokens=100_000).status == "completed"
    assert shown_examples(chats(model)[0]) and not model.stats().get("embedded")


@pytest.mark.parametrize("later", ["env:another-embedder", "off"])
def test_a_resume_with_another_embedding_model_pays_for_no_row_again(
    sort, simulator, simulated_embeddings, monkeypatch, later
):
    model = simulator()
    rows = table("text", [[message("billing", number)] for number in range(20, 28)])
    run = sort(rows, options={"max_tokens": 3_000}, rows_per_request=1)
    assert run.status == "stopped" and chats(model)
    monkeypatch.setenv("BRANCHLINE_EMBEDDING_MODEL", later)
    run = resume(run, max_tokens=100_000)
    assert (run.status, len(chats(model))) == ("completed", 8)
    assert "was answered by" not in str(run.notices)


def test_a_small_model_is_offered_the_nearest_choices_and_those_with_no_example(sort, simulator, monkeypatch):
    async def small(self):
        return Model(**vars((await self._client()).model) | {"small": True})

    monkeypatch.setattr(RunContext, "model", small)
    model = simulator()
    run = sort(columns=[{"name": "category", "type": "choice", "choices": [*TOPICS, "legal"]}])
    offered = {
        sent["messages"][-1]["content"].split()[2]: sent["response_format"]["json_schema"]["schema"]["$defs"]["r"]
        for sent in chats(model)
    }
    assert {word: row["properties"]["category"]["enum"] for word, row in offered.items()} == {
        "invoice": ["billing", "legal"],
        "refund": ["returns", "legal"],
    }
    assert [each["role"] for each in chats(model)[0]["messages"]] == ["system", *["user", "assistant"] * 5, "user"]
    assert "was offered only" in str(run.notices)


def assert_no_own_answer(model, texts):
    for sent in chats(model):
        rows = sent["messages"][-1]["content"].partition("\nRows:\n")[2].lower()
        shown = " ".join(shown_examples(sent)).lower()
        assert shown and not [text for text in texts if text in rows and text in shown]


@pytest.mark.parametrize("each", [3, 6], ids=["all shown", "nearest shown"])
def test_an_evaluation_shows_no_row_its_own_answer(user, simulator, tmp_path, each):
    model, rows = simulator(), labelled(each)
    case = {"name": "A", "inputs": {"rows": "@all.csv", "checked": "@all.csv"}, "expected": {"sort file": "@all.csv"}}
    copies = [(f"{text.upper()}!", topic) for text, topic in rows[:5]]
    content = table("id,text,category", [(f"T-{n}", *row) for n, row in enumerate([*rows, *copies])])
    document = sorter(examples="{{checked}}", rows_per_request=8 if each == 6 else 12)
    evaluator = {"type": "csv_exact_match", "columns": ["category"], "line_by_line": True}
    _, report = run_eval(write_set(tmp_path, [case], [evaluator], agent=document, files={"all.csv": content}))

    assert report["results"][0]["total"] == len(rows) + 5
    assert_no_own_answer(model, [text for text, _ in rows])
    assert "No row was shown its own answer" in str(report["results"][0]["notes"])


def test_nor_does_an_agent_that_it_calls_or_an_answer_saved_by_another_run(user, simulator, no_worker):
    model, rows = simulator(), labelled(6)
    child = saved(user, sorter(examples=upload(user, "checked.csv", CHECKED).id))
    parent = agent(call(child, inputs={"rows": "{{rows}}"}), inputs={"rows": "file"}, outputs=[("call", "file")])
    given = {"rows": upload(user, "rows.csv", table("text", [row[:1] for row in rows[:4]]))}
    work(start_on_worker(user, parent, given))
    assert rows[0][0] in str(shown_examples(chats(model)[0]))

    model.log.write_text("")
    work(start_on_worker(user, parent, given, Run.Origin.EVALUATION))
    assert len(chats(model)) == 1
    assert_no_own_answer(model, [text for text, _ in rows])


def test_nor_is_it_shown_when_another_cell_of_the_row_has_changed(user, simulator, no_worker):
    model, rows = simulator(), labelled(6)
    checked = table("state,text,category", [("Closed by the help desk", *row) for row in rows])
    now = table("state,text", [("Opened again", rows[0][0]), ("Closed by the help desk", "An invoice")])
    document = sorter(examples=upload(user, "checked.csv", checked).id)
    work(start_on_worker(user, document, {"rows": upload(user, "rows.csv", now)}, Run.Origin.EVALUATION))
    assert len(chats(model)) == 1
    assert_no_own_answer(model, [rows[0][0]])


def taught(sent, cells, answer="delivery"):
    return {"sent": sent.split(","), "filled": ["category"], "taught": [{"cells": cells, "answer": [[answer]]}]}


@pytest.mark.parametrize(
    ("examples", "rows", "is_shown"),
    [
        (taught("sku", ["AB-1"]), "sku,name\nAB-1,Kettle\n", False),
        (taught("id,state,text", ["T-1", "open", "Late"]), "id,state,text\nT-1,closed,Late\n", False),
        (taught("id,state,text", ["T-1", "open", "Late"]), "id,state,text\nT-2,open,Broken\n", True),
    ],
)
def test_nor_when_it_is_known_by_its_id(user, simulator, no_worker, examples, rows, is_shown):
    model, given = simulator(), {"rows": upload(user, "rows.csv", rows)}
    work(start_on_worker(user, sorter(examples=examples), given, Run.Origin.EVALUATION))
    assert bool(shown_examples(chats(model)[0])) == is_shown


def test_a_tool_shows_its_examples_and_its_agent_is_not_offered_them(user, simulator):
    model = simulator(script=[calls("sort", source="rows"), says({"r1": {"category": "other"}}), says("Done.")])
    tool = sorter(examples="{{checked}}")["steps"][0] | {"tool_of": "write", "source": ""}
    files = {"rows": upload(user, "rows.csv", "text\nHi\n"), "checked": upload(user, "checked.csv", CHECKED)}
    run = run_agent(user, agent(writer(), tool, inputs=dict.fromkeys(files, "file")), files)
    first, batch, _ = chats(model)
    assert run.status == "completed" and shown_examples(batch)
    assert "rows.csv" in str(first) and "checked.csv" not in str(first)


@pytest.mark.parametrize(
    ("examples", "told", "is_shown"),
    [
        (taught("id,message", ["T-1", "Late"]), "left out 1 taught row. Their words are under “id”, “message”", False),
        (taught("state,message", ["open", "Late"]), "taught with “message”, which rows.csv lacks", True),
        (taught("text", ["Late"], "legal"), "category is “legal”, which is not one of delivery, other.", False),
        (taught("text", ["Late"], ""), "They hold no answer for “category”", False),
    ],
)
def test_taught_rows_that_do_not_fit_this_run_are_warned_of(user, simulator, examples, told, is_shown):
    model, origin = simulator(), {"table": upload(user, "teams.csv", "team\ndelivery\nother\n").id, "column": "team"}
    document = sorter(examples=examples, columns=[{"name": "category", "type": "choice", "choices_from": origin}])
    run = run_agent(user, document, {"rows": upload(user, "rows.csv", "id,state,text\nT-2,open,Hi\n")})
    [warning] = run.warnings
    assert told in warning and bool(shown_examples(chats(model)[0])) == is_shown


def test_a_taught_value_of_another_type_and_a_second_table_are_refused_before_the_run(user, simulator):
    simulator()
    rows, tables = upload(user, "rows.csv", ROWS), [upload(user, name, CHECKED) for name in ("a.csv", "b.csv")]
    with pytest.raises(Invalid, match="“other”, which is not a number"):
        run_agent(user, sorter(examples=TAUGHT, columns=[{"name": "category", "type": "number"}]), {"rows": rows})
    document = sorter(examples="{{checked}}")
    document["inputs"][1]["type"] = "files"
    with pytest.raises(Invalid, match="one table of examples, and was given 2"):
        run_agent(user, document, {"rows": rows, "checked": tables})


def test_a_taught_list_follows_its_reworded_choices():
    before, after = (
        sorter(
            examples=taught("text", ["Hi"], "late; lost; rude"),
            columns=[{"name": "category", "type": "multi_choice", "choices": choices}],
        )
        for choices in (["late", "lost", "rude"], ["very late", "lost", "rude staff"])
    )
    document = follow(before, after).document
    assert document["steps"][0]["examples"]["taught"][0]["answer"] == [["very late; lost; rude staff"]]
    assert not check(document) and len(check(after)) == 1


def test_taught_rows_stay_text_and_win_over_the_table(user, simulator):
    model = simulator()
    file = upload(user, "checked.csv", "text,category\n{{WHERE}} is r2,billing\nPay,billing\n")
    run = run_agent(user, sorter(examples=TAUGHT | {"table": file.id}), {"rows": upload(user, "rows.csv", ROWS)})
    assert run.status == "completed"
    assert shown_examples(chats(model)[0]) == [
        '- "{{where}} is r\\u0032" => {"category":"other"}',
        '- "Pay" => {"category":"billing"}',
    ]


def test_taught_rows_follow_a_renamed_column_and_a_reworded_choice():
    before = sorter(examples=TAUGHT | {"taught": TAUGHT["taught"] * 600})
    choices = [*list(TOPICS)[:4], "other things"]
    after = sorter(
        examples=before["steps"][0]["examples"], columns=[{"name": "team", "type": "choice", "choices": choices}]
    )
    examples = follow(before, after).document["steps"][0]["examples"]
    assert (examples["filled"], {row["answer"][0][0] for row in examples["taught"]}) == (["team"], {"other things"})


def test_the_checker_names_a_taught_label_that_is_gone_and_refuses_documents():
    [gone] = check(sorter(examples=TAUGHT, columns=[{"name": "category", "type": "choice", "choices": ["a", "b"]}]))
    assert gone.place[2:5] == ("examples", "taught", 0) and "“other”, which is no longer a choice" in gone.message
    [documents] = check(sorter(examples=TAUGHT) | {"inputs": [{"name": "rows", "type": "files"}]})
    assert "not for documents" in documents.message
    assert "don't match the columns" in check(sorter(examples=TAUGHT | {"sent": []}))[0].message


def test_the_chat_neither_sees_nor_loses_taught_rows():
    document = sorter(examples=TAUGHT)
    seen = without_taught(document["steps"][0])
    assert "where" not in str(seen)
    assert apply_edit(document, "set_step", seen | {"task": "Label."}).document["steps"][0]["examples"] == TAUGHT
    assert list(map(str, describe_changes(sorter(), document))) == [
        "Added 1 taught row to Examples of the Batch transform step “Sort”."
    ]


def test_rows_are_compared_by_their_words_in_any_script():
    assert gist(["T-12", "2024-01-02 10:00", " Card\nlost ", "12.50", "订单12没有到"]) == "Card lost\n订单12没有到"
    assert wording(["T-1", "Where's my card?"]) == wording(["T-2", "wheres  MY card"]) != wording(["T-1", "My card"])
    assert wording(["1", "2"]) != wording(["1", "3"])
    known = ["我的银行卡丢了", "快递还没有到", "Rechnungen doppelt", ""]
    space = WordSpace(known)
    likeness = space.vectors(["快递没有到吗", "die Rechnung", "银行卡丢了怎么办"]) @ space.vectors(known).T
    assert likeness.argmax(axis=1).tolist() == [1, 2, 0]
