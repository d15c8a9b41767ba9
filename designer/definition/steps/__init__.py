"""The step types. The palette, the panel, the API schema and the chat all derive from this list."""

from typing import Annotated, get_args

from pydantic import Field

from designer.definition.base import Step
from designer.definition.steps.agent import AgentStep
from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.steps.branch import Branch
from designer.definition.steps.information_analysis import InformationAnalysis
from designer.definition.steps.question import QuestionStep
from designer.definition.steps.rag_search import RagSearch
from designer.definition.steps.table import TableStep
from designer.definition.steps.write_file import WriteFile

_Steps = AgentStep | BatchTransform | InformationAnalysis | RagSearch | TableStep | WriteFile | Branch | QuestionStep
AnyStep = Annotated[_Steps, Field(discriminator="type")]
STEP_TYPES: dict[str, type[Step]] = {
    get_args(kind.model_fields["type"].annotation)[0]: kind for kind in get_args(_Steps)
}
