from collections.abc import Container
from typing import Literal

from designer.definition.base import ModelStep, setting


class RagSearch(ModelStep):
    title = "Document search"
    purpose = "Find the passages that answer one precise question."
    icon = "search"
    is_tool = True
    formats = frozenset({"text"})

    type: Literal["rag_search"]
    query: str = setting("", "Question", "The fact to look for.", needed=True, references=True, editor="prompt")
    document_ids: list[str] = setting(
        [], "Documents", "The files to search. Empty searches all your uploads.", references=True, editor="documents"
    )
    top_k: int = setting(5, "Passages", "How many passages to keep.", advanced=True, ge=1, le=100)
    include_agent_files: bool = setting(
        False,
        "Include files that agents made",
        "With no documents chosen, also search what agents delivered. An answer may then cite an earlier answer.",
        advanced=True,
    )

    @property
    def assignment(self) -> str:
        return self.query

    def searches_all_documents(self, never_empty: Container[str]) -> bool:
        """With no documents chosen it searches them all, and a reference may turn out to be empty."""
        return all(not each.strip() or ("{{" in each and each not in never_empty) for each in self.document_ids)

    def optional_arguments(self) -> list[str]:
        return [] if self.document_ids else ["document_ids"]

    def gives(self) -> list[str]:
        return ["text", "response", "sources", "sources_used", "execution_id", "passages", "evidence"]

    def asks(self) -> list[str]:
        return [self.query]
