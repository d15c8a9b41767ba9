from typing import Literal

from designer.definition.base import ModelStep, setting


class InformationAnalysis(ModelStep):
    title = "Information analysis"
    purpose = "Read every page of long documents and answer with checked citations."
    icon = "book-open-text"
    is_tool = True
    formats = frozenset({"text"})

    type: Literal["information_analysis"]
    intent: str = setting(
        "", "Intent", "What to find out or write, and in what form.", needed=True, references=True, editor="prompt"
    )
    document_ids: list[str] = setting([], "Documents", "The files to read.", references=True, editor="documents")
    text: str = setting("", "Text", "Text to read in place of documents.", references=True, editor="prompt")

    @property
    def assignment(self) -> str:
        return self.intent

    def missing(self) -> list[str]:
        return super().missing() + ([] if self.document_ids or self.text.strip() else ["document_ids"])

    def optional_arguments(self) -> list[str]:
        return ["text"] if "document_ids" in self.missing() else []

    def gives(self) -> list[str]:
        return ["text", "response", "sources", "sources_used", "execution_id", "evidence", "coverage"]

    def asks(self) -> list[str]:
        return [self.intent]
