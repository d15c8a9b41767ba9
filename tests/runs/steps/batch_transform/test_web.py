import pytest

from designer.definition.parsing import Invalid
from tests.support.batch import right_answer, table_of
from tests.support.endpoint import Raw, running_endpoint
from tests.support.engine import resume, tickets_csv


@pytest.fixture
def searxng(monkeypatch):
    results = [{"url": f"https://example.org/{n}", "title": "Acme", "content": "r2 says K100003."} for n in range(2)]
    with running_endpoint(Raw(200, {"results": results})) as server:
        monkeypatch.setenv("BRANCHLINE_SEARCH_URL", server.url)
        yield server


def test_each_row_is_searched_and_lists_its_sources(simulator, searxng, batch):
    model = simulator()
    run = batch("company,sources\nAcme,a\nGlobex,b\n", web_search=True, use_columns=["company"])
    header, first, _ = table_of(run)
    assert header == ["company", "sources", "category", "ref", "sources_2"]
    assert first[2:] == [*right_answer(3), "https://example.org/0; https://example.org/1"]
    assert sorted("Acme" in path for path, _ in searxng.calls) == [False, True]
    resume(run, redo=["triage"])
    assert (len(searxng.calls), model.stats()["requests"]) == (2, 2)
    batch("company,sources\nAcme,a\n", web_search=True, use_columns=["company"])
    assert (len(searxng.calls), model.stats()["requests"]) == (3, 3)  # the web may have changed since


def test_nothing_is_searched_unless_it_is_on(simulator, searxng, batch):
    simulator()
    assert table_of(batch(tickets_csv(2)))[0] == ["id", "message", "category", "ref"]
    assert searxng.calls == []


def test_with_no_search_the_run_is_refused(simulator, batch):
    model = simulator()
    with pytest.raises(Invalid, match="BRANCHLINE_SEARCH_URL"):
        batch(tickets_csv(1), web_search=True)
    assert model.stats()["requests"] == 0
