"""Fix with chat: an evaluation's failing rows, brought into the conversation about its agent."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from designer.chat.turns import Evidence, chat_url, start_turn
from designer.errors import UserError
from designer.fields import dump_json
from designer.web.access import editable_agent
from designer.web.http import Request, go_to
from designer.wording import clipped
from evaluations.evidence import failing_evidence
from evaluations.pages.access import visible_evaluation
from runs.pages.fixing import drift

_EVALUATORS, _ROWS = 4, 20
_ROOM = 8_000  # characters of rows in all, so that the evidence fits a small context beside the draft
_MESSAGE = (
    "These rows fail the evaluation. Find what they have in common and improve the agent in general, "
    "without naming single rows in it. Tell me if an expected value looks wrong."
)


@require_POST
def fix_with_chat(request: Request, evaluation_id: UUID) -> HttpResponse:
    evaluation = visible_evaluation(request, evaluation_id)
    if not evaluation.set.agent_id:
        raise UserError("This set scores finished files and has no agent to fix.")
    agent = editable_agent(request, evaluation.set.agent_id)
    if not (failing := failing_evidence(evaluation, _ROWS)):
        raise UserError("This evaluation run has no failing rows to learn from.")
    lines = drift(evaluation.revision, agent) if evaluation.revision else []
    shown = failing[:_EVALUATORS]
    lines += [line for result in shown for line in _findings(result, _ROOM // len(shown))]
    lines += [_score(result) for result in failing[_EVALUATORS:]]
    title = "Evaluation: {passed:,} of {total:,} passed".format(**failing[0])
    if evaluation.results.count() > 1:
        title += f" {failing[0]['evaluator']}"
    start_turn(agent, request.user, _MESSAGE, evidence=Evidence(title, evaluation.get_absolute_url(), "\n".join(lines)))
    return go_to(request, chat_url(agent))


def _score(result: dict[str, Any]) -> str:
    return f"{result['evaluator']}: {result['passed']:,} of {result['total']:,} passed."


def _findings(result: dict[str, Any], room: int) -> Iterator[str]:
    yield _score(result)
    for each in result["mix_ups"][:5]:
        yield clipped("{column}: expected “{expected}” but got “{actual}” in {rows:,} of the rows.".format(**each), 200)
    rows = []
    for row in result["rows"]:
        parts = [
            f"{name} {clipped(dump_json(row[name]), 500)}" for name in ("input", "expected", "actual") if row[name]
        ]
        rows.append(f"- {row['status']}: {', '.join(parts)}. {row['reason'] or ''}".strip())
    while len(rows) > 1 and sum(map(len, rows)) > room:
        del rows[len(rows) // 2]
    yield f"{len(rows)} of the {result['total'] - result['passed']:,} that did not pass:"
    yield from rows
