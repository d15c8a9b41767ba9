from collections.abc import Container
from typing import Any

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString, mark_safe

from designer.files.store import visible_files
from designer.formats.citations import Citation, citations_in, split_citations
from runs.journal.events import StepFinished
from runs.journal.trace import read_all
from runs.models import Run
from runs.pages.sources import source_rows
from runs.shapes import AskedQuestion

register = template.Library()
register.filter(source_rows)

# Browsers and servers limit an address's length, and a link only has to find the quote's place.
_LONGEST_LINKED_QUOTE = 600


@register.simple_tag(takes_context=True)
def openable_sources(context: template.RequestContext, data: dict[str, Any]) -> Container[str]:
    """A search shows the run's other readers passages of documents that they may not open."""
    return visible_files([source["id"] for source in data.get("sources") or []], context["request"].user)


@register.simple_tag
def sources_behind(run: Run, question: AskedQuestion) -> list[dict[str, Any]]:
    """The named values of the steps that hold the quotes for a question's citations."""
    text = f"{question['prompt']}\n{question.get('draft', '')}"
    if not (wanted := {cited.id for cited in citations_in(text)}):
        return []
    results = [event.data.values for event in reversed(read_all(run.events.all(), StepFinished))]
    results = [data for data in results if "sources_used" in data]
    word_for_word = [data for data in results if data.get("response") and data["response"] in text]
    found = []
    for data in word_for_word + [data | {"quotes_by_citation": []} for data in results]:
        if ids := wanted & {source["id"] for source in data["sources"]}:
            found.append(data)
            wanted -= ids
    return found


@register.filter
def linked_part(quote: str) -> str:
    if len(quote) <= _LONGEST_LINKED_QUOTE:
        return quote
    return quote[:_LONGEST_LINKED_QUOTE].rpartition(" ")[0] or quote[:_LONGEST_LINKED_QUOTE]


@register.filter
def with_citations(text: str) -> SafeString:
    """Text as it is, except that each citation is the numbered link that it is in an answer."""
    parts = split_citations(text)
    return format_html_join("", "{}", ((part if isinstance(part, str) else _link(part),) for part in parts))


def _link(cited: Citation) -> SafeString:
    from designer.formats.markdown import citation_html

    return mark_safe(citation_html(cited))
