"""The step types. The palette, the panel, the API schema and the chat all derive from this list."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, get_args

from pydantic import Field

from designer.definition.base import Step
from designer.definition.steps.agent import AgentStep
from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.steps.branch import Branch
from designer.definition.steps.http import Http
from designer.definition.steps.information_analysis import InformationAnalysis
from designer.definition.steps.mcp import Mcp
from designer.definition.steps.question import QuestionStep
from designer.definition.steps.rag_search import RagSearch
from designer.definition.steps.run_agent import RunAgent
from designer.definition.steps.send_email import SendEmail
from designer.definition.steps.table import TableStep
from designer.definition.steps.write_file import WriteFile

STEP_TYPES: dict[str, type[Step]] = {}


def register(kind: type[Step]) -> None:
    """Call it before `designer.definition.document` is imported, which is when the document's schema is built."""
    STEP_TYPES[get_args(kind.model_fields["type"].annotation)[0]] = kind


def any_step() -> Any:
    """The annotation that reads a step of any registered type."""
    return Annotated[reduce(or_, STEP_TYPES.values()), Field(discriminator="type")]


register(AgentStep)
register(BatchTransform)
register(InformationAnalysis)
register(RagSearch)
register(TableStep)
register(WriteFile)
register(Mcp)
register(Branch)
register(QuestionStep)
register(RunAgent)
register(Http)
register(SendEmail)
