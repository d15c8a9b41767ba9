import asyncio
from urllib.parse import parse_qs, urlsplit

import pytest

from designer.errors import UserError
from designer.llm.client import connect
from designer.llm.search import require_search
from designer.llm.types import ModelError, RequestFailed, SearchHit
from tests.support.asking import Recorder, target
from tests.support.endpoint import DROP, Raw, error


def search(where, query="tea", observer=None):
    async def main():
        async with connect(where) as client:
            return await client.search(query, observer)

    return asyncio.run(main())


@pytest.fixture
def searxng(endpoint, monkeypatch):
    def start(*replies):
        server = endpoint(*replies)
        monkeypatch.setenv("BRANCHLINE_SEARCH_URL", server.url + "/")
        return server

    return start


def test_with_no_way_to_search_it_says_how_to_set_one_up(endpoint):
    with pytest.raises(UserError, match="BRANCHLINE_SEARCH_URL"):
        require_search(target(endpoint(DROP)))


def test_searxng_gets_the_query_as_plain_words_and_no_key(searxng):
    results = [{"url": "javascript:alert(1)"}, {"url": "https://example.org/a", "title": "Tea", "content": "A drink."}]
    server = searxng(error(500, "Oops"), Raw(200, {"results": results}))
    assert search(target(server, "openai"), "!!g tea & :fr cake") == [
        SearchHit("Tea", "https://example.org/a", "A drink.")
    ]
    path, headers = server.calls[-1]
    assert (urlsplit(path).path, parse_qs(urlsplit(path).query)) == (
        "/v1/search",
        {"q": ["g tea & fr cake"], "format": ["json"]},
    )
    assert "authorization" not in headers


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (Raw(403, "Forbidden"), ModelError, "search.formats"),
        (Raw(200, "<html>"), ModelError, "BRANCHLINE_SEARCH_URL"),
        (Raw(200, {"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}), RequestFailed, "CAPTCHA"),
    ],
)
def test_a_searxng_that_cannot_search_is_not_taken_for_no_results(searxng, reply, kind, words):
    with pytest.raises(kind, match=words):
        search(target(searxng(reply)))


def test_the_endpoints_own_search_stores_nothing_and_is_counted(endpoint):
    text = "Tea is a drink. (a)\nCake is food. (b)"
    notes = [
        {"type": "url_citation", "url": "https://example.org/a", "title": "A", "start_index": 16, "end_index": 19},
        {"type": "url_citation", "url": "https://example.org/b", "title": "B", "start_index": 34, "end_index": 37},
    ]
    output = [{"type": "web_search_call"}, {"type": "message", "content": [{"text": text, "annotations": notes}]}]
    server = endpoint(Raw(200, {"error": None, "output": output, "usage": {"input_tokens": 800, "output_tokens": 40}}))
    seen = Recorder()
    hits = search(target(server, "openai"), observer=seen)
    assert [(hit.title, hit.text) for hit in hits] == [("A", "Tea is a drink. (a)"), ("B", "Cake is food. (b)")]
    assert (server.calls[0][0], server.bodies[0]["store"]) == ("/v1/responses", False)
    assert (seen.sends, seen.attempts[0].reply.prompt_tokens) == (1, 800)


def test_a_model_that_cannot_search_says_so(endpoint):
    with pytest.raises(ModelError, match="Choose a model that can search"):
        search(target(endpoint(error(400, "Tool 'web_search' is not supported with sim.")), "openai"))
