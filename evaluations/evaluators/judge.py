from typing import Any, Literal

from designer.definition.base import setting
from evaluations.evaluators.base import Evaluator

_TASK = (
    "You are checking another system's work. Each row holds what it was given, its answer, and perhaps a reference "
    "answer. Decide whether the answer meets this rubric:\n\n{{rubric}}"
)
_COLUMNS = [
    {"name": "reason", "description": "One sentence on why the answer does or does not meet the rubric"},
    {"name": "verdict", "type": "choice", "choices": ["pass", "fail"], "description": "Whether it meets the rubric"},
]
JUDGE_AGENT: dict[str, Any] = {
    "format": 1,
    "name": "Evaluation judge",
    "inputs": [{"name": "answers", "type": "file"}, {"name": "rubric"}],
    "steps": [{"id": "judge", "type": "batch_transform", "source": "{{answers}}", "task": _TASK, "columns": _COLUMNS}],
    "outputs": [{"name": "Verdicts", "format": "file", "from": "judge"}],
}


class Judge(Evaluator):
    """It has no `check`: its verdicts are the rows of a run of JUDGE_AGENT."""

    title = "Model as judge"
    purpose = "A model reads each answer against your rubric, and gives its reason."
    icon = "bot"

    type: Literal["model_judge"]
    rubric: str = setting("", "Rubric", "What a good answer does, and must not do.", needed=True, editor="prompt")
    model: str = setting("", "Judge's model", "MODEL or CONNECTION:MODEL. Leave it empty for the default.")

    @property
    def needs_expected(self) -> bool:
        return False
