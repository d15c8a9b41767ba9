"""Web search, through SearXNG or the endpoint's own Responses API."""

import asyncio
import json
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from designer.errors import UserError
from designer.llm.completions import count
from designer.llm.dialects import Dialect
from designer.llm.faults import Fault
from designer.llm.target import Target, searxng_url
from designer.llm.tokens import estimate_tokens
from designer.llm.types import Json, Reply, SearchHit

if TYPE_CHECKING:
    import aiohttp

MOST_HITS = 6
PAGE_TOKENS = 20_000  # our allowance for the pages that an endpoint's own search reads, which no setting caps
SEARCH_REPLY_TOKENS = 4_000  # a few paragraphs, and some thinking about what to search for
_INSTRUCTIONS = "Search the web for this. Report what the pages say in a few short paragraphs, citing each page."


def require_search(target: Target) -> None:
    if not target.can_search:
        raise UserError(
            f"Web search is on, but {target.model.name} can’t search the web here. Set BRANCHLINE_SEARCH_URL to a "
            "SearXNG instance that allows the json format, use a model from OpenAI, or turn web search off."
        )
    if searxng_url() and not _is_web_address(searxng_url()):
        raise UserError("BRANCHLINE_SEARCH_URL must be a web address, such as http://localhost:8888.")


class SearXNG:
    def __init__(self, url: str) -> None:
        self._url = url.partition("?")[0].rstrip("/").removesuffix("/search") + "/search"
        self._at_once = asyncio.Semaphore(4)  # the engines behind it block an instance that sends queries too fast
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def search(self, query: str) -> list[SearchHit]:
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(30), trust_env=True)
        # A word that starts with one of these would choose an engine, a language or a redirect.
        words = re.sub(r"(?<!\S)[!:<]+", "", query).encode(errors="replace").decode()[:400].strip()
        if not words:
            return []
        try:
            async with self._at_once, self._session.get(self._url, params={"q": words, "format": "json"}) as response:
                return _read_results(response.status, await response.read())
        except aiohttp.ClientConnectorError:
            raise Fault("unreachable", "Could not connect to SearXNG. Check BRANCHLINE_SEARCH_URL.") from None
        except (aiohttp.ClientError, TimeoutError):
            raise Fault("outage", "SearXNG did not answer.") from None


def _read_results(status: int, body: bytes) -> list[SearchHit]:
    if status == 403:
        raise Fault("fatal", "SearXNG refuses to answer in JSON. Add json under search.formats in its settings.yml.")
    if status == 429:
        raise Fault("rate_limit", "SearXNG’s limiter refused the search. Set server.limiter to false in settings.yml.")
    if status >= 500:
        raise Fault("error", f"SearXNG had an error (HTTP {status}).")
    try:
        page = json.loads(body)
        hits = [
            SearchHit(str(result.get("title") or ""), result["url"], str(result.get("content") or "")[:1000])
            for result in page["results"]
            if _is_web_address(result.get("url"))
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        message = f"BRANCHLINE_SEARCH_URL gave no search results (HTTP {status}). Set it to a SearXNG instance."
        raise Fault("fatal", message) from None
    if not hits and (silent := page.get("unresponsive_engines")):
        raise Fault("error", f"SearXNG found nothing, and some of its engines did not answer: {str(silent)[:200]}.")
    return hits[:MOST_HITS]


def search_body(model: str, query: str, cap: int, dialect: Dialect) -> Json:
    thinks = dialect.thinks in ("by_default", "always")
    return ({"reasoning": {"effort": "low"}} if thinks else {}) | {
        "model": model,
        "max_output_tokens": cap,
        "instructions": _INSTRUCTIONS,
        "input": query,
        "tools": [{"type": "web_search"}],
        "tool_choice": "required",
        "store": False,
    }


def read_search(response: Json, query: str, seconds: float) -> tuple[Reply, list[SearchHit]]:
    """The API gives no page text, so each cited page comes with the paragraphs that cite it."""
    texts: list[str] = []
    hits: dict[str, SearchHit] = {}
    for part in (part for item in response["output"] if item.get("type") == "message" for part in item["content"]):
        texts.append(text := part.get("text") or "")
        for note in part.get("annotations") or ():
            if note.get("type") != "url_citation" or not _is_web_address(url := note.get("url")):
                continue
            start = text[: note.get("start_index") or 0].rstrip().rfind("\n") + 1
            paragraph = text[start : note.get("end_index")].strip()
            earlier = f"{hits[url].text}\n" if url in hits and hits[url].text not in paragraph else ""
            hits[url] = SearchHit(note.get("title") or "", url, earlier + paragraph)
    text, usage = "\n".join(texts), response.get("usage")
    details = usage.get("input_tokens_details") if usage else None
    reply = Reply(
        text,
        {"role": "assistant", "content": text},
        prompt_tokens=count(usage, "input_tokens") or estimate_tokens(query),
        completion_tokens=count(usage, "output_tokens") or estimate_tokens(text),
        seconds=seconds,
        cache_read_tokens=count(details, "cached_tokens"),
        cache_write_tokens=count(details, "cache_write_tokens"),
    )
    return reply, list(hits.values())[:MOST_HITS]


def _is_web_address(url: Any) -> bool:
    try:
        return isinstance(url, str) and urlsplit(url).scheme in ("http", "https") and bool(urlsplit(url).hostname)
    except ValueError:
        return False
