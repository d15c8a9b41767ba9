import pytest

from designer.definition.parsing import Invalid
from runs.models import Correction
from runs.steps.master_list import MasterList
from tests.support.batch import keyed, new_cells, notes, table_of, user_prompts
from tests.support.engine import example, resume, run_agent, upload

NAMES = ["Acme, Inc.", "Globex Corporation", "Müller & Söhne", *(f"Filler {n} Trading" for n in range(600))]


@pytest.fixture
def look_up(user, transactional_db):
    def run(content, *more_columns, names=NAMES, **settings):
        agent = example("triage")
        agent["inputs"].append({"name": "master", "type": "file"})
        lookup = {"name": "supplier", "type": "lookup", "table": "{{master}}", "column": "name"} | settings
        agent["steps"][0]["columns"] = [lookup, *more_columns]
        master = upload(user, "master.csv", "code,name\n" + "".join(f'{n},"{name}"\n' for n, name in enumerate(names)))
        return run_agent(user, agent, {"tickets": upload(user, "bills.csv", content), "master": master})

    return run


def test_code_settles_exact_matches_and_the_model_sees_only_a_shortlist(simulator, look_up):
    model = simulator(script=[keyed({"supplier": "Globex Corporation"}, {"supplier": None})])
    run = look_up("id,vendor\n1, ACME inc\n2,Globx Corp\n3,Initech\n4,\n")
    assert table_of(run)[0] == ["id", "vendor", "supplier", "supplier_match"]
    assert new_cells(run) == [["Acme, Inc.", "exact"], ["Globex Corporation", "likely"], ["", "none"], ["", "none"]]
    [prompt] = user_prompts(model)
    assert "ACME" not in prompt and prompt.count("Filler") <= 20
    assert "looks up “vendor”" in notes(run)


@pytest.mark.parametrize("answer", ["Globex Ltd", "Filler 39 Trading"])
def test_only_a_candidate_is_accepted(simulator, look_up, answer):
    simulator(script=[keyed({"supplier": answer})])
    run = look_up("id,vendor\n1,Acme Inc\n2,Globx Corp\n")
    assert new_cells(run) == [["Acme, Inc.", "exact"], ["", ""]]
    assert "not one of its candidates" in table_of(run, 1)[1][-1]


def test_a_short_list_is_shown_whole_and_once_so_that_spelling_hides_nothing(simulator, look_up):
    names = ["International Business Machines", *(f"Big Blue Filler {n}" for n in range(40))]
    model = simulator(script=[keyed({"supplier": names[0]}, {"supplier": None})])
    run = look_up("id,vendor\n1,Big Blue\n2,Initech\n3,big blue filler 7\n", names=names)
    assert new_cells(run) == [[names[0], "likely"], ["", "none"], [names[8], "exact"]]
    assert run.notices == []
    [request] = model.requests()
    assert [str(request).count(name) for name in (names[0], names[-1])] == [1, 1]


def test_the_run_says_when_the_model_saw_only_part_of_a_list(simulator, look_up):
    simulator(script=[keyed({"supplier": None})])
    [notice] = look_up("id,vendor\n1,Big Blue\n").notices
    assert "603 names in master.csv are too many" in notice


def test_an_exact_match_stands_whatever_the_model_says(simulator, look_up):
    simulator(script=[keyed({"supplier": "Globex Corporation", "note": "paid"})])
    run = look_up("payer,payee\nGlobex Corporation,acme inc\n", {"name": "note"}, match="payee")
    assert new_cells(run) == [["Acme, Inc.", "exact", "paid"]]


def test_a_row_asked_alone_is_held_to_its_candidates(simulator, look_up):
    simulator()
    run = look_up("id,vendor\n1,Muller und Sohne\n2,Corporation Globex\n")
    assert new_cells(run) == [["Müller & Söhne", "likely"], ["Globex Corporation", "likely"]]


def test_a_master_list_without_the_column_is_refused(simulator, look_up):
    simulator()
    with pytest.raises(Invalid, match="has no column “title”"):
        look_up("id,vendor\n1,Acme\n", column="title")


def test_names_that_differ_only_in_punctuation_are_left_to_the_model():
    master = MasterList(["A-B Ltd", "AB Ltd", "C++", "C", "!!"])
    assert [master.exact(text) for text in ("ab ltd", "AB Ltd", "c++", "?")] == [None, "AB Ltd", "C++", None]


def test_a_name_is_found_inside_a_longer_text():
    master = MasterList([*NAMES, *(f"Payment for the order of spare parts {n}" for n in range(600))])
    [found] = master.shortlists(["Payment to Globex for the order of spare parts"])
    assert len(found.candidates) == 10 and "Globex Corporation" in found.candidates
    assert master.mentioned_in("This agreement binds Acme Inc and its heirs.").candidates[0] == "Acme, Inc."


def test_a_correction_changes_the_match_too(simulator, look_up, user):
    simulator(script=[keyed({"supplier": None})])
    run = look_up("id,vendor\n1,Acme Inc\n2,Globx Corp\n")
    for number, value in [(1, ""), (2, "Globex Corporation")]:
        batch = run.rows.first().batch
        Correction.objects.create(run=run, batch=batch, number=number, column=0, value=value, author=user)
    assert new_cells(resume(run, redo=["triage"])) == [["", "none"], ["Globex Corporation", "exact"]]


@pytest.mark.local_model
def test_a_shortlist_has_the_names_nearest_in_meaning(simulator, embedding_model, look_up):
    simulator(script=[keyed({"supplier": "Veterinary services"})])
    run = look_up("id,vendor\n1,Sick dog\n", names=[*NAMES, "Veterinary services"])
    assert new_cells(run) == [["Veterinary services", "likely"]]
    assert "in spelling and in meaning" in run.notices[0]


def test_a_saved_answer_stands_when_the_shortlist_would_change(simulator, look_up, request):
    model = simulator(script=[keyed({"supplier": "Globex Corporation"})])
    first = look_up("id,vendor\n1,Globx Corp\n")
    request.getfixturevalue("simulated_embeddings")
    assert new_cells(look_up("id,vendor\n1,Globx Corp\n")) == new_cells(first)
    assert model.stats()["requests"] == 1 and "embedded" not in model.stats()
